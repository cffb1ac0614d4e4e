"""The linear estimate inside vector AMP, for one sensor.

With unit columns a, an extrinsic `variance` on each band's entries and `noise` on each measurement, the
misfit `e = y - A mean` has covariance `S = sum(variance a a') + noise I`. Both solvers find `u = S^-1 e`.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from sensors.arrays import Floats, Ints
from sensors.measurements import Measurements

DIRECT_ROWS = 1024  # of a fast operator, up to which a factorisation beats iterating
DIRECT_ENTRIES = 10_000_000  # of that operator's matrix


class Fit(NamedTuple):
    correlation: Floats  # A' u
    gain: Floats  # each band's mean of a' S^-1 a
    weighted: Floats  # u
    trace: float  # of S^-1, which is what u'u should be


class Direct:
    """Cholesky's method, on a weighted sum of the bands' Gram matrices."""

    def __init__(self, matrix: Floats, column_power: Floats, edges: Ints) -> None:
        self.operator = matrix.astype(np.float64)
        unit = self.operator / np.sqrt(np.where(column_power > 0, column_power, 1.0))
        bands = (unit[:, start:stop] for start, stop in pairwise(edges))
        self.grams = np.array([(band @ band.T).ravel() for band in bands])
        self.sizes = np.maximum(np.add.reduceat(column_power > 0, edges[:-1], dtype=float), 1)

    def solve(self, y: Floats, mean: Floats, variance: Floats, noise: float) -> Fit:
        m = len(y)
        covariance = variance @ self.grams
        covariance[:: m + 1] += noise + 1e-13 * covariance.max()
        factor, _ = lapack.dpotrf(covariance.reshape(m, m).T, lower=True, overwrite_a=True)
        weighted, _ = lapack.dpotrs(factor, y - self.operator @ mean, lower=True)
        half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T.ravel()  # one triangle of the inverse
        trace = half[:: m + 1].sum()
        half[:: m + 1] /= 2
        return Fit(weighted @ self.operator, 2 * (self.grams @ half) / self.sizes, weighted, trace)


class Iterative:
    """Conjugate gradients. One random probe stands in for the traces, so bands must meet the matrix alike."""

    def __init__(self, operator: Any, column_power: Floats, edges: Ints) -> None:
        self.operator, self.sizes = operator, np.diff(edges)
        self.inverse_power = 1 / np.where(column_power > 0, column_power, np.inf)
        self.probe = np.random.default_rng(0).choice([-1.0, 1.0], operator.shape[0])

    def solve(self, y: Floats, mean: Floats, variance: Floats, noise: float) -> Fit:
        operator, m = self.operator, len(y)
        spread = np.repeat(variance, self.sizes) * self.inverse_power
        covariance = LinearOperator(
            (m, m), lambda u: operator.matvec(spread * operator.rmatvec(u)) + noise * u, dtype=float
        )
        misfit = y - operator.matvec(mean)
        weighted = cg(covariance, misfit, rtol=1e-6, maxiter=300)[0]
        trace = self.probe @ cg(covariance, self.probe, rtol=1e-3, maxiter=300)[0]  # its error is the square
        explained = np.clip(m - noise * trace, 1e-9, self.sizes.sum() * (1 - 1e-12))
        middle = np.log(variance.max())
        extra = np.exp(
            brentq(
                lambda log: self.sizes @ (variance / (variance + np.exp(log))) - explained,
                middle - 150,
                middle + 80,
            )
        )
        return Fit(
            operator.rmatvec(weighted),
            1 / (variance + extra),
            weighted,
            trace,
        )


def solved_directly(m: int, n: int) -> bool:
    """Whether a sensor whose matrix is a fast operator factorises it."""
    return m <= DIRECT_ROWS and m * n <= DIRECT_ENTRIES


def linear_solver(data: Measurements, sensor: int, column_power: Floats) -> Direct | Iterative:
    implicit, edges = data.operator.implicit(sensor), data.groups.band_edges
    if implicit and not solved_directly(*implicit.shape):
        return Iterative(implicit, column_power, edges)
    return Direct(data.operator.matrix(sensor), column_power, edges)
