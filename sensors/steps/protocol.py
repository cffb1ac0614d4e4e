"""What a linear step works on, and what it gives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.operators.protocol import Operator
from sensors.priors import Cells, GaussianMixture

NOISE_FLOOR = 1e-14  # of a measurement's mean square: pseudo-data are never taken to be cleaner than this


@dataclass(frozen=True, eq=False)
class Acquisition:
    """What the sensors of a group hold once they have measured."""

    operator: Operator
    measurements: Floats  # all sensors', end to end
    cells: Cells
    power: Floats  # (sensors, cells): the squared norm of a column
    noise: Floats | None  # (sensors,): the variance on a measurement, if it is known

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.operator.starts)

    @cached_property
    def mean_square(self) -> Floats:
        """Of each sensor's measurements."""
        return np.add.reduceat(np.square(self.measurements), self.operator.starts[:-1]) / self.counts

    def expected_square(self, prior: GaussianMixture) -> Floats:
        """The mean square that the prior expects of each sensor's measurements, without noise."""
        return (prior.band_energy[:, self.cells.band] * self.power) @ self.cells.sizes / self.counts

    def floor(self, prior: GaussianMixture) -> Floats:
        """The least noise variance that each sensor assumes."""
        scale = np.where(self.mean_square > 0, self.mean_square, self.expected_square(prior))
        return np.maximum(NOISE_FLOOR * scale, 1e-100)


class Step(Protocol):
    """Gives pseudo-data: the signal plus Gaussian noise of a known precision."""

    pseudo: Floats  # (sensors, n)
    precision: Floats  # (sensors, cells)
    variance: Floats  # (sensors,): the residual's mean square

    def update(self, mean: Floats, variance: Floats, active: Ints) -> None:
        """Renew the active sensors' pseudo-data from their estimates and each cell's summed variance."""

    def noise(self, variance: Floats) -> Floats:
        """The variance on each sensor's measurements, as the rounds have estimated it."""
