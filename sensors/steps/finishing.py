"""The finishing solve: once the support is clear, a sensor solves for its amplitudes directly.

Iteration is slow, and at small n unstable, for a sensor with few measurements beyond the support size.
So is finding the last non-zeros: rounds on a few dozen measurements take them for noise, and settle.
A solution counts only if its residual is no larger than the noise explains; otherwise the rounds go on.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints, doubled, row_squares, squares
from sensors.compiled import in_threads, kernel
from sensors.likelihoods import NOISE_FLOOR
from sensors.measurements import Measurements
from sensors.operators.lazy import STORABLE
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import Pooled
from sensors.state import State

CROWDED = 0.6  # non-zeros to a measurement, above which the solve is faster than the remaining rounds
SMALL = 500_000  # entries of a matrix below which an exact solve always is
FEW = 20  # measurements, up to which it is with noise too
MISSED = 0.1  # non-zeros that may be expected outside the chosen columns
DEPENDENT = 1e-10  # the share of a column outside the others' span, below which it adds nothing
STANDS_OUT = 12  # times the noise, beyond the best of n by chance: a column that explains so much is missed
STUCK = 6  # times the noise, above which the residual of a settled sensor holds a missed non-zero
ADDED, SPARE = 4, 4  # the columns that it may add, and the measurements that must be left to check them


class Solve(NamedTuple):
    tried: Ints
    solved: Ints
    signals: Floats  # (solved, n)
    noise: Floats  # on them: the measurements' and rounding's, amplified by crowding
    news: bool = False  # they hold non-zeros that the belief lacked


class Finisher:
    def __init__(self, data: Measurements, prior: GaussianMixture, eager: bool = False) -> None:
        """`eager` is for sensors that are soon told the support, and then need only the values."""
        self.data, counts, noise = data, data.likelihood.counts, data.likelihood.noise
        self.noise = np.zeros(len(counts)) if noise is None else noise
        self.amplitude = prior.band_energy / np.maximum(prior.sparsity, 1e-300)
        self.gains = prior.gains
        self.band = np.repeat(data.groups.band, data.groups.sizes)
        entries = counts * data.operator.n
        most = (
            SMALL if data.ensemble.orthogonal_rows else STORABLE
        )  # a fast round costs far less than a solve
        # With noise, a sensor's own solve would waste what a mixture or other sensors say of its values.
        allowed = (
            prior.sparse & (entries <= most) & ((self.noise == 0) | (prior.gaussian and prior.rank == 0))
        )
        always = ((self.noise == 0) | (counts <= FEW) | eager) & (entries <= SMALL)
        self.worthwhile = np.where(allowed, np.where(always, -1, CROWDED * counts), np.inf)
        self.least = self.worthwhile.min()
        searches = prior.sparse & (entries <= SMALL) & (noise is not None)
        self.stuck = np.where(searches, STUCK * self.noise + data.floor(prior) * 1e6, np.inf)

    def attempts(self, state: State, pooled: Pooled, active: Ints) -> Iterator[Solve]:
        """For those of the active sensors that are ready for it."""
        stuck = (state.pseudo.residual > self.stuck) & ~state.progress.unconverged
        if not np.count_nonzero(stuck) and np.add.reduce(pooled.probabilities, (1, 2)).max() <= self.least:
            return
        for (probabilities, *_), sensors in pooled.apart(active):
            due = sensors[state.progress.updates[sensors] >= state.next_solve[sensors]]
            if solve := self._on_the_support(probabilities[0], due):
                yield solve
            for k in due[stuck[due] & state.running[due]].tolist():
                if solve := self._completed(k, probabilities[0].sum(axis=0)):
                    yield solve._replace(news=True)

    def _completed(self, sensor: int, probability: Floats) -> Solve | None:
        """Add to the likely columns the one that explains most of the residual, until noise explains it."""
        matrix, y = self.data.operator.matrix(sensor), self.data.likelihood.vectors[sensor]
        columns, solve = np.flatnonzero(probability > 0.5), None
        for _ in range(min(ADDED, len(y) - len(columns) - SPARE)):
            span = np.linalg.qr(doubled(matrix[:, columns]))[0]
            outside = matrix - span @ (span.conj().T @ matrix)
            gains = squares(y.conj() @ outside) / (
                row_squares(outside.T) + DEPENDENT * row_squares(matrix.T) + 1e-300
            )
            gains[columns] = -1.0  # their own is rounding over rounding
            columns = np.append(columns, gains.argmax())
            if len((solve := self.solve(np.array([sensor]), columns, np.ones(len(columns)))).solved):
                break
        return solve

    def _on_the_support(self, probabilities: Floats, active: Ints) -> Solve | None:
        if (support := probabilities.sum()) <= self.least:
            return None
        ranked = np.sort(probability := probabilities.sum(axis=0))
        needed = max(len(ranked) - int(np.searchsorted(np.cumsum(ranked), MISSED)), 1)
        ready = support > self.worthwhile[active]
        ready &= needed < self.data.likelihood.counts[active] + (needed - support < 1e-6)
        ready &= (self.noise[active] == 0) | (needed - support < 1)
        if not ready.any():
            return None
        columns = np.sort(np.argpartition(-probability, needed - 1)[:needed])
        # With noise, an unlikely column would only add its share of that.
        return self.solve(active[ready], columns, np.where(probability > 0.5, probability, 1e-12)[columns])

    def solve(self, sensors: Ints, columns: Ints, probability: Floats) -> Solve:
        likelihood, noise = self.data.likelihood, self.noise[sensors]
        variances = self.amplitude[sensors][:, self.band[columns]] * probability
        variances *= self.gains[np.ix_(sensors, columns)] if self.gains.size else 1
        ridge = np.divide(noise[:, None], np.maximum(variances, 1e-200), order="C")
        counts, matrices = (
            likelihood.counts[sensors],
            [self.data.operator.matrix(k) for k in sensors.tolist()],
        )
        n = self.data.operator.n
        signals, (left, missed) = (
            np.zeros((len(sensors), n), likelihood.values.dtype),
            np.empty((2, len(sensors))),
        )

        def solve(places: range) -> None:
            for j in places:
                left[j], missed[j] = _ridge(
                    matrices[j], columns, likelihood.vectors[sensors[j]], ridge[j], signals[j]
                )

        in_threads(solve, range(len(sensors)), int(counts.sum()) * len(columns) * 10)
        holds = likelihood.explains(sensors, left, counts - len(columns) + 1)
        crowding = counts / np.maximum(counts - len(columns), 1)
        holds &= (noise == 0) | (missed * crowding < (2 * np.log(n) + STANDS_OUT) * noise)
        noise = (
            noise + np.maximum(NOISE_FLOOR * likelihood.mean_square[sensors], 1e-100) * crowding
        ) * crowding
        return Solve(sensors, sensors[holds], signals[holds], noise[holds])


@kernel
def _ridge(matrix: Floats, columns: Ints, y: Floats, ridge: Floats, signal: Floats) -> tuple[float, float]:
    """Minimise |y - A x|^2 + sum(ridge x^2) over the columns, by Cholesky's method.

    Gives the first term, and the most of it that lies along any one column.
    """
    size = len(columns)
    chosen = np.empty((len(y), size), y.dtype)
    for a in range(len(y)):
        for j in range(size):
            chosen[a, j] = matrix[a, columns[j]]
    conjugate = np.conj(chosen)
    gram, x = conjugate.T @ chosen, y @ conjugate
    for j in range(size):
        gram[j, j] = gram[j, j] * (1 + 1e-13) + ridge[j] + 1e-200  # positive even for equal columns
    lower = np.linalg.cholesky(gram)
    for j in range(size):
        if lower[j, j].real ** 2 < DEPENDENT * gram[j, j].real:  # then a small residual proves nothing
            return np.inf, np.inf
        for i in range(j):
            x[j] -= lower[j, i] * x[i]
        x[j] /= lower[j, j]
    for j in range(size - 1, -1, -1):
        x[j] /= lower[j, j]
        signal[columns[j]] = x[j]
        for i in range(j):
            x[i] -= np.conj(lower[j, i]) * x[j]
    misfit, along, norms = y - chosen @ x, np.zeros_like(signal), np.zeros(len(signal))
    for a in range(len(y) if ridge.any() else 0):
        for i in range(len(along)):
            along[i] += misfit[a] * matrix[a, i].conjugate()
            norms[i] += (matrix[a, i] * matrix[a, i].conjugate()).real
    return float(np.vdot(misfit, misfit).real), float((np.abs(along) ** 2 / (norms + 1e-300)).max())
