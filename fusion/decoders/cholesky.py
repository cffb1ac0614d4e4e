"""Ridge regression on a changing set S of unit columns, by forward and backward Cholesky updates.

With G = U'U + diag(ridge) and G[S, S] = R'R, a step costs O(n |S|) and keeps current all that the exact
change of cost for every next step needs.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fusion.decoders.systems import DEPENDENT, System
from sensors.arrays import Floats, Ints, row_squares
from sensors.compiled import kernel, serial_blas

BATCH = 32  # rows of U'U that one pass over the matrix computes


class Factor(NamedTuple):
    size: Ints  # (1,): the number of chosen columns
    chosen: Ints  # (capacity,)
    upper: Floats  # (capacity, capacity): R
    projections: Floats  # (capacity, n + 1): R'^-1 [G[S, :], (U'y)[S]]
    amplitudes: Floats  # (capacity,): the solution z on S
    inverse: Floats  # (capacity,): the diagonal of G[S, S]^-1
    correlations: Floats  # (n,): U'y - G z
    distances: Floats  # (n,): the diagonal of G, less what S explains of it


class ActiveSet:
    def __init__(self, system: System, diagonal: Floats, capacity: int) -> None:
        """`diagonal` is that of G."""
        self.system, self.diagonal, self.left = system, diagonal, system.energy  # the cost without penalties
        self.rows: dict[int, Floats] = {}  # of U'U, for columns that may soon be inserted
        self.factor = Factor(
            np.zeros(1, dtype=np.int64),
            np.empty(capacity, dtype=np.int64),
            np.empty((capacity, capacity)),
            np.empty((capacity, len(diagonal) + 1)),
            np.empty(capacity),
            np.empty(capacity),
            system.correlate(system.y),
            diagonal.copy(),
        )

    @property
    def chosen(self) -> Ints:
        return self.factor.chosen[: self.factor.size[0]]

    @property
    def amplitudes(self) -> Floats:
        amplitudes = np.zeros(len(self.diagonal))
        amplitudes[self.chosen] = self.factor.amplitudes[: self.factor.size[0]]
        return amplitudes

    def insert(self, column: int, scores: Floats) -> None:
        """The `scores` say which columns may be next, so that one pass over the matrix serves them too."""
        if column not in self.rows:
            scores = scores.copy()
            scores[list(self.rows)], scores[column] = -np.inf, np.inf
            new = np.argsort(-scores)[: min(BATCH, len(scores) // 64 + 1)]
            gram = self.system.correlate(self.system.columns(new).T)
            self.rows.update(zip(new.tolist(), gram, strict=True))
        self.left -= _insert(self.factor, column, self.rows.pop(column))

    def insert_all(self, columns: Ints) -> None:
        """Into an empty set, by one factorisation. Columns that depend on the others are left out."""
        factor, unit = self.factor, self.system.columns(columns)
        gram = unit.T @ unit
        np.fill_diagonal(gram, self.diagonal[columns])
        with serial_blas():
            upper, order, size, _ = lapack.dpstrf(gram, DEPENDENT)
            if not size:
                return
            upper, order = np.triu(upper[:size, :size]), order[:size] - 1
            inverse = lapack.dtrtri(upper)[0]
        chosen, rows = columns[order], factor.projections[:size]
        rows[:, :-1] = self.system.correlate(inverse.T @ unit.T[order])
        rows[:, chosen], rows[:, -1] = upper, factor.correlations[chosen] @ inverse
        factor.size[0], factor.chosen[:size], factor.upper[:size, :size] = size, chosen, upper
        factor.amplitudes[:size], factor.inverse[:size] = inverse @ rows[:, -1], row_squares(inverse)
        _account(rows, factor.correlations, factor.distances, -1.0)
        self.left -= float(rows[:, -1] @ rows[:, -1])

    def remove(self, place: int) -> None:
        """Drop `chosen[place]`."""
        self.left += _remove(self.factor, place)


@kernel
def _insert(factor: Factor, column: int, gram: Floats) -> float:
    """Add a column, whose row of U'U is `gram`, and give the fall in cost."""
    size, chosen, upper, projections, amplitudes, inverse, correlations, distances = factor
    k, n = size[0], len(gram)
    distance = distances[column]
    pivot, amplitude = np.sqrt(distance), correlations[column] / distance
    along = np.empty(k)
    for a in range(k):
        along[a] = upper[a, k] = projections[a, column]
    upper[k, k] = pivot
    row = projections[k]
    for i in range(n):
        row[i] = gram[i] / pivot
    for a in range(0, k, 2):  # not by BLAS, whose threads here would wait for those of NumPy's own
        first, second = projections[a], projections[min(a + 1, k - 1)]
        one, two = along[a] / pivot, along[a + 1] / pivot if a + 1 < k else 0.0
        for i in range(n):
            row[i] -= one * first[i] + two * second[i]
    row[column], row[n] = pivot, amplitude * pivot
    _account(projections[k : k + 1], correlations, distances, -1.0)
    _back_substitute(upper, along)
    for a in range(k):
        amplitudes[a] -= along[a] * amplitude
        inverse[a] += along[a] ** 2 / distance
    chosen[k], amplitudes[k], inverse[k], size[0] = column, amplitude, 1 / distance, k + 1
    return float(row[n] ** 2)


@kernel
def _remove(factor: Factor, place: int) -> float:
    """Gives the rise in cost. Rotations make the rank-one update of the trailing block of R."""
    size, chosen, upper, projections, amplitudes, inverse, correlations, distances = factor
    k = size[0]
    pull = np.zeros(k)  # becomes this column of G[S, S]^-1
    pull[place] = 1.0
    for a in range(place, k):
        pull[a] /= upper[a, a]
        value, rest, row = pull[a], pull[a + 1 :], upper[a, a + 1 : k]
        for b in range(len(rest)):
            rest[b] -= value * row[b]
    _back_substitute(upper, pull)
    amplitude = amplitudes[place]
    for a in range(k - 1):
        old = a + (a >= place)
        chosen[a] = chosen[old]
        amplitudes[a] = amplitudes[old] - pull[old] * amplitude / pull[place]
        inverse[a] = inverse[old] - pull[old] ** 2 / pull[place]
    for a in range(k):
        row = upper[a, max(place, a - 1) : k]
        for b in range(len(row) - 1):
            row[b] = row[b + 1]
    for a in range(place, k - 1):
        length = np.hypot(upper[a, a], upper[a + 1, a])
        cosine, sine = upper[a, a] / length, upper[a + 1, a] / length
        _rotate(upper[a, a : k - 1], upper[a + 1, a : k - 1], cosine, sine)
        _rotate(projections[a], projections[a + 1], cosine, sine)
    _account(projections[k - 1 : k], correlations, distances, 1.0)
    size[0] = k - 1
    return float(projections[k - 1, -1] ** 2)


@kernel
def _account(rows: Floats, correlations: Floats, distances: Floats, sign: float) -> None:
    for a in range(len(rows)):
        row, weight = rows[a], sign * rows[a, -1]
        for i in range(len(correlations)):
            correlations[i] += weight * row[i]
            distances[i] += sign * row[i] ** 2


@kernel
def _back_substitute(upper: Floats, values: Floats) -> None:
    for a in range(len(values) - 1, -1, -1):
        total, rest, row = values[a], values[a + 1 :], upper[a, a + 1 :]
        for b in range(len(rest)):
            total -= row[b] * rest[b]
        values[a] = total / upper[a, a]


@kernel
def _rotate(first: Floats, second: Floats, cosine: float, sine: float) -> None:
    for i in range(len(first)):
        first[i], second[i] = cosine * first[i] + sine * second[i], cosine * second[i] - sine * first[i]
