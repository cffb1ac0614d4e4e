"""What a round needs from a denoiser."""

from typing import Protocol

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.messages import Belief


class Denoiser(Protocol):
    """Works on pseudo-data `z` (sensors, n) whose noise has `precision` (sensors, cells)."""

    def evidence(self, z: Floats, precision: Floats, each: bool) -> tuple[Floats, Floats]:
        """The `values` and `gains` of the evidence, along a first axis: of `each` sensor, or the sum."""

    def estimate(
        self, z: Floats, precision: Floats, belief: Belief, active: Ints, mean: Floats, variance: Floats
    ) -> None:
        """Write the active sensors' estimates to `mean`, and each cell's summed variance to `variance`.

        The variance of an entry is the estimate's derivative in `z` over the precision.
        """


def no_evidence(rows: int) -> tuple[Floats, Floats]:
    """Of sensors that decode alone."""
    return np.zeros((rows, 0, 1, 1)), np.zeros((rows, 0, 0, 0, 0))
