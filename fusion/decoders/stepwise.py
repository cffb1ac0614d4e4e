"""Adaptive pursuit's search for the support S of least |y - U z|^2 + sum(ridges z^2) + sum(costs[S])."""

import numpy as np

from fusion.decoders.cholesky import ActiveSet, Factor
from fusion.decoders.systems import DEPENDENT, System
from sensors.arrays import Floats, Ints
from sensors.compiled import kernel

WORTHWHILE = 1e-13  # of the measurements' energy; a smaller gain is rounding


class Search(ActiveSet):
    """`costs` must not be negative."""

    def __init__(self, system: System, ridges: Floats, costs: Floats, nonnegative: bool) -> None:
        m, n = system.matrix.shape
        super().__init__(system, 1 + ridges, min(n, m + np.count_nonzero(costs == 0)))
        self.costs, self.nonnegative = costs, nonnegative

    def begin(self, columns: Ints) -> None:
        self.insert_all(columns)
        if self.nonnegative:
            self._restore_signs(np.maximum(self.amplitudes, 0))

    def changes(self) -> Floats:
        """For each column, a bound on how the cost changes if it is inserted, or if chosen, removed."""
        return _changes(self.factor, self.diagonal, self.costs, self.nonnegative)

    def step(self) -> bool:
        """Make the best move, if any lowers the cost."""
        changes = self.changes()
        column = int(changes.argmin())
        if not changes[column] < -WORTHWHILE * self.system.energy:
            return False
        feasible, places = self.amplitudes, np.flatnonzero(self.chosen == column)
        if len(places):
            feasible[column] = 0.0
            self.remove(places[0])
        else:
            changes[self.chosen] = np.inf
            feasible[column] = self.factor.correlations[column] / self.diagonal[column]
            self.insert(column, -changes)
        if self.nonnegative:
            self._restore_signs(feasible)
        return True

    def _restore_signs(self, feasible: Floats) -> None:
        """Walk from a non-negative point to the solution, dropping each column that reaches zero."""
        while len(places := np.flatnonzero(self.factor.amplitudes[: len(self.chosen)] < 0)):
            direction, negative = self.amplitudes - feasible, self.chosen[places]
            reach = -feasible[negative] / direction[negative]
            feasible = np.maximum(feasible + reach.min() * direction, 0)
            self.remove(places[reach.argmin()])


@kernel
def _changes(factor: Factor, diagonal: Floats, costs: Floats, nonnegative: bool) -> Floats:
    """Exact with free signs. Otherwise the published bounds, which hold the other amplitudes still."""
    size, chosen, _, _, amplitudes, inverse, correlations, distances = factor
    changes = np.empty(len(costs))
    for i in range(len(costs)):
        if size[0] == len(chosen) or distances[i] <= DEPENDENT:
            changes[i] = np.inf
        elif nonnegative:
            changes[i] = costs[i] - max(correlations[i], 0.0) ** 2 / diagonal[i]
        else:
            changes[i] = costs[i] - correlations[i] ** 2 / distances[i]
    for a in range(size[0]):
        curvature = diagonal[chosen[a]] if nonnegative else 1 / inverse[a]
        changes[chosen[a]] = curvature * amplitudes[a] ** 2 - costs[chosen[a]]
    return changes
