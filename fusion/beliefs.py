"""From the sum of all evidence to the belief that goes back to the sensors."""

from typing import Protocol

from sensors.arrays import Floats
from sensors.denoisers.pooling import pool
from sensors.priors import Cells


class Combiner(Protocol):
    def combine(self, values: Floats, gains: Floats) -> tuple[Floats, Floats]: ...


class Posterior:
    """Bayes' rule. Of the prior, fusion needs only the components' weights."""

    def __init__(self, weights: Floats, cells: Cells) -> None:
        self.weights, self.cells = weights, cells

    def combine(self, values: Floats, gains: Floats) -> tuple[Floats, Floats]:
        return pool(values, gains, self.weights, self.cells)
