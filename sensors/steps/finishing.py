"""The finishing solve: once the support is clear, a sensor solves for its amplitudes directly.

Iteration is slow, and at small n unstable, for a sensor with few measurements beyond the support size.
A solution counts only if its residual is no larger than the noise explains; otherwise the rounds go on.
"""

import numpy as np
from scipy.special import chdtri

from sensors.arrays import Floats, Ints, Mask
from sensors.compiled import in_threads, kernel
from sensors.operators.lazy import STORABLE
from sensors.priors import GaussianMixture
from sensors.steps.protocol import NOISE_FLOOR, Acquisition

CROWDED = 0.6  # non-zeros to a measurement, above which the solve is faster than the remaining rounds
SMALL = 500_000  # entries of a matrix below which an exact solve always is
MISSED = 0.1  # non-zeros that may be expected outside the chosen columns
EXACT = 1e-13  # of a measurement's mean square: the most that float32 entries leave on each spare one


class Finisher:
    def __init__(self, data: Acquisition, prior: GaussianMixture) -> None:
        self.data = data
        self.noise = np.zeros(len(data.counts)) if data.noise is None else data.noise
        self.amplitude = prior.total_variances[:, :, 0]
        self.band = np.repeat(data.cells.band, data.cells.sizes)
        entries = data.counts * data.operator.n
        # With noise, a sensor's own solve would waste what correlated sensors know about its amplitudes.
        allowed = (entries <= STORABLE) & ((self.noise == 0) | (prior.rank == 0))
        always = (self.noise == 0) & (entries <= SMALL)
        self.worthwhile = np.where(allowed, np.where(always, -1, CROWDED * data.counts), np.inf)
        self.least = self.worthwhile.min()
        self.next_try = np.zeros(len(entries), dtype=np.int64)
        self.failures = np.zeros(len(entries), dtype=np.int64)

    def solve(self, probability: Floats, active: Ints, round: int, estimate: Floats) -> Ints:
        """Write the solutions that hold to `estimate`, and return their sensors."""
        support = probability.sum()
        if support <= self.least:
            return active[:0]
        ranked = np.sort(probability)
        needed = max(len(ranked) - int(np.searchsorted(np.cumsum(ranked), MISSED)), 1)
        certain = needed - support < 1e-6
        counts = self.data.counts[active]
        ready = (support > self.worthwhile[active]) & (round >= self.next_try[active])
        ready &= needed < counts + certain
        ready &= (self.noise[active] == 0) | (needed - support < 1)
        sensors = active[ready]
        if not len(sensors):
            return np.asarray(sensors)
        columns = np.sort(np.argpartition(-probability, needed - 1)[:needed])
        solutions, holds = self._fit(sensors, columns, probability[columns])
        self.failures[sensors] += 1
        self.next_try[sensors] = round + self.failures[sensors]
        estimate[sensors[holds]] = 0.0
        estimate[np.ix_(sensors[holds], columns)] = solutions[holds]
        return np.asarray(sensors[holds])

    def pseudo_variance(self, sensors: Ints, estimate: Floats) -> Floats:
        """The noise on these sensors' solutions: the measurements' and rounding's, amplified by crowding."""
        counts = self.data.counts[sensors]
        crowding = counts / np.maximum(counts - np.count_nonzero(estimate[sensors], axis=1), 1)
        rounding = NOISE_FLOOR * self.data.mean_square[sensors] * crowding
        return np.asarray((self.noise[sensors] + rounding) * crowding)

    def _fit(self, sensors: Ints, columns: Ints, probability: Floats) -> tuple[Floats, Mask]:
        data, noise = self.data, self.noise[sensors]
        counts, starts = data.counts[sensors], data.operator.starts[sensors]
        ridge = noise[:, None] / np.maximum(
            self.amplitude[sensors][:, self.band[columns]] * probability, 1e-200
        )
        matrix, first = data.operator.rows(sensors)
        solutions, squares = np.empty(ridge.shape), np.empty(len(sensors))
        in_threads(
            lambda share: _ridge(
                matrix, first, counts, columns, data.measurements, starts, ridge, share, solutions, squares
            ),
            np.arange(len(sensors)),
            counts.sum() * len(columns) * 10,
        )
        spare = counts - len(columns) + 1
        allowed = noise * chdtri(spare, 1e-6) + EXACT * data.mean_square[sensors] * spare
        return solutions, squares <= allowed


@kernel
def _ridge(
    matrix: Floats,
    first: Ints,
    counts: Ints,
    columns: Ints,
    y: Floats,
    starts: Ints,
    ridge: Floats,
    share: Ints,
    solutions: Floats,
    squares: Floats,
) -> None:
    """Minimise |y - A x|^2 + sum(ridge x^2) over the chosen columns, by Cholesky's method."""
    size = len(columns)
    for k in share:
        chosen = np.empty((counts[k], size))
        for a in range(counts[k]):
            for j in range(size):
                chosen[a, j] = matrix[first[k] + a, columns[j]]
        own = y[starts[k] : starts[k] + counts[k]]
        gram, x = chosen.T @ chosen, own @ chosen
        for j in range(size):
            gram[j, j] = gram[j, j] * (1 + 1e-13) + ridge[k, j] + 1e-200  # positive even for equal columns
        lower = np.linalg.cholesky(gram)
        for j in range(size):
            for i in range(j):
                x[j] -= lower[j, i] * x[i]
            x[j] /= lower[j, j]
        for j in range(size - 1, -1, -1):
            x[j] /= lower[j, j]
            for i in range(j):
                x[i] -= lower[j, i] * x[j]
        misfit = own - chosen @ x
        squares[k] = misfit @ misfit
        for j in range(size):
            solutions[k, j] = x[j]
