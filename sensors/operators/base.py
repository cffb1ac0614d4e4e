"""What a round needs from the matrices of a group."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints


class Operator(ABC):
    """One matrix of n columns for each sensor. Vectors of measurements hold all sensors' end to end."""

    n: int
    starts: Ints  # (sensors + 1,): where each sensor's measurements begin

    @abstractmethod
    def forward(self, x: Floats) -> Floats:
        """A x for every sensor, from `x` (sensors, n)."""

    @abstractmethod
    def adjoint(self, residual: Floats) -> Floats:
        """A' r for every sensor: (sensors, n)."""

    def fused(self, x: Floats, target: Floats, active: Ints) -> tuple[Floats, Floats]:
        """`r = target - A x` and `A' r`, with a row for each active sensor.

        A fast path may do both in one pass, and use up `target`.
        """
        whole = np.zeros((len(self.starts) - 1, self.n), x.dtype)
        whole[active] = x
        residual = target - self.forward(whole)
        return residual, self.adjoint(residual)[active]

    @abstractmethod
    def matrix(self, sensor: int) -> Floats:
        """Its entries. The caller must not write to them."""

    def implicit(self, sensor: int) -> Any:
        """Its `LinearOperator`, if it is known only through its products."""
        return None
