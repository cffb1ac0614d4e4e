"""Large matrices, held in 16 bits for as long as the residual is too large to tell the difference.

A round is limited by the bytes that it reads, so this halves its time.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.operators.base import Operator
from sensors.operators.stored import Stored

RANGE = 8  # deviations that 16 bits span on either side, so rounding is 5e-9 of a measurement's power
FINE_FROM = 2e-6  # a residual's share of that power, below which rounding would add more than 0.01 dB


class SixteenBit(Operator):
    def __init__(self, codes: Stored, steps: Floats, make_fine: Callable[[], Stored]) -> None:
        """Sensor k's matrix is `steps[k]` times its `codes`."""
        self.codes, self.steps, self.make_fine = codes, steps[:, None], make_fine
        self.n, self.starts = codes.n, codes.starts
        self.first: Floats | None = None
        self.refined = False

    @cached_property
    def fine(self) -> Stored:
        return self.make_fine()

    def forward(self, x: Floats) -> Floats:
        return self.fine.forward(x)

    def adjoint(self, residual: Floats) -> Floats:
        return self.fine.adjoint(residual)

    def fused(self, x: Floats, target: Floats, active: Ints) -> tuple[Floats, Floats]:
        if self.first is None:
            self.first = self._energy(target)
            self.refined = not ((self.first > 1e-30) & (self.first < 1e30)).all()  # float32 sums need room
        if self.refined:
            return self.fine.fused(x, target, active)
        residual, sums = self.codes.fused((x * self.steps[active]).astype(np.float32), target, active)
        self.refined = bool((self._energy(residual) < FINE_FROM * self.first).any())
        return residual, sums * self.steps[active]

    def matrix(self, sensor: int) -> Floats:
        return self.fine.matrix(sensor)

    def _energy(self, residual: Floats) -> Floats:
        return np.add.reduceat(np.square(residual), self.starts[:-1])
