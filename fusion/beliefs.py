"""From the sum of all evidence to the belief that goes back to the sensors."""

from typing import Protocol

import numpy as np

from sensors.arrays import Floats
from sensors.denoisers.pooling import pool
from sensors.priors import Cells


class Combiner(Protocol):
    def combine(self, values: Floats, gains: Floats) -> tuple[Floats, Floats]: ...

    def knowledge(self) -> tuple[Floats | None, Floats | None]:
        """The prior's weights and the belief in the support, where there are any."""


class Posterior:
    """Bayes' rule. Of the prior, fusion needs only the components' weights, which it can `learn` by EM."""

    def __init__(self, weights: Floats, cells: Cells, learn: bool = False) -> None:
        self.weights, self.cells, self.learn = weights, cells, learn
        self.probabilities = np.zeros((weights.shape[1], cells.edges[-1]))

    def combine(self, values: Floats, gains: Floats) -> tuple[Floats, Floats]:
        values, gains = pool(values, gains, self.weights, self.cells)
        self.probabilities = values[:, 0]
        if self.learn:
            starts = self.cells.band_edges
            members = np.add.reduceat(self.probabilities, starts[:-1], axis=1).T
            # Half a position's weight stays on the old values: a weight of exactly 0 or 1 could never change.
            self.weights = np.ascontiguousarray(
                (members + 0.5 * self.weights) / (np.diff(starts)[:, None] + 0.5)
            )
        return values, gains

    def knowledge(self) -> tuple[Floats, Floats]:
        return self.weights, self.probabilities.sum(axis=0)


class Relay:
    """For thresholding, whose belief is the summed evidence itself, and for sensors that decode alone."""

    def combine(self, values: Floats, gains: Floats) -> tuple[Floats, Floats]:
        return values, gains

    def knowledge(self) -> tuple[None, None]:
        return None, None
