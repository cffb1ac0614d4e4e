"""Adaptive pursuit's search for the support S of least |y - U z|^2 + sum(ridges z^2) + sum(costs[S])."""

import numpy as np

from fusion.decoders.cholesky import Factor, empty_factor, insert, remove
from fusion.decoders.systems import DEPENDENT, System
from sensors.arrays import Floats, Ints
from sensors.compiled import kernel

BATCH = 16  # rows of U'U that one pass over the matrix computes
WORTHWHILE = 1e-13  # of the measurements' energy; a smaller gain is rounding


class Search:
    """`costs` must not be negative."""

    def __init__(self, system: System, ridges: Floats, costs: Floats, nonnegative: bool) -> None:
        m, n = system.matrix.shape
        self.system, self.costs, self.nonnegative = system, costs, nonnegative
        self.diagonal = 1 + ridges
        capacity = min(n, m + np.count_nonzero(costs == 0))
        self.factor = empty_factor(system.correlate(system.y), self.diagonal, capacity)
        self.rows: dict[int, Floats] = {}  # of U'U, for columns that may soon be inserted

    @property
    def chosen(self) -> Ints:
        return self.factor.chosen[: self.factor.size[0]]

    @property
    def amplitudes(self) -> Floats:
        amplitudes = np.zeros(len(self.costs))
        amplitudes[self.chosen] = self.factor.amplitudes[: self.factor.size[0]]
        return amplitudes

    def begin(self, columns: Ints) -> None:
        _insert_all(self.factor, columns, self._gram(columns))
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
            remove(self.factor, places[0])
        else:
            if column not in self.rows:
                changes[self.chosen] = np.inf
                likely = np.argsort(changes, kind="stable")[:BATCH]
                self.rows = dict(zip(likely.tolist(), self._gram(likely), strict=True))
            feasible[column] = self.factor.correlations[column] / self.diagonal[column]
            insert(self.factor, column, self.rows[column])
        if self.nonnegative:
            self._restore_signs(feasible)
        return True

    def _restore_signs(self, feasible: Floats) -> None:
        """Walk from a non-negative point to the solution, dropping each column that reaches zero."""
        while len(places := np.flatnonzero(self.factor.amplitudes[: len(self.chosen)] < 0)):
            direction, negative = self.amplitudes - feasible, self.chosen[places]
            reach = -feasible[negative] / direction[negative]
            feasible = np.maximum(feasible + reach.min() * direction, 0)
            remove(self.factor, places[reach.argmin()])

    def _gram(self, columns: Ints) -> Floats:
        return self.system.correlate(self.system.columns(columns).T)


@kernel
def _insert_all(factor: Factor, columns: Ints, gram: Floats) -> None:
    for a, column in enumerate(columns):
        if factor.distances[column] > DEPENDENT:
            insert(factor, column, gram[a])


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
