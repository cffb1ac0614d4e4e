"""Matrices whose rows are rows of the basis."""

import numpy as np

from sensors.arrays import Floats, Mask, edges_of
from sensors.operators.base import Operator


class Selection(Operator):
    def __init__(self, chosen: Mask, power: Floats) -> None:
        """`power` (sensors, n) is what a column's squared norm would be, were the rows spread over all."""
        counts, self.chosen, self.n = chosen.sum(axis=1), chosen, chosen.shape[1]
        self.starts, self.gains = edges_of(counts), np.sqrt(power * self.n / counts[:, None])[chosen]

    def forward(self, x: Floats) -> Floats:
        return np.asarray(x[self.chosen] * self.gains)

    def adjoint(self, residual: Floats) -> Floats:
        whole = np.zeros(self.chosen.shape)
        whole[self.chosen] = residual * self.gains
        return whole

    def matrix(self, sensor: int) -> Floats:
        gains = self.gains[self.starts[sensor] : self.starts[sensor + 1], None]
        return np.asarray(gains * (np.flatnonzero(self.chosen[sensor])[:, None] == np.arange(self.n)))
