"""The linear estimate inside vector AMP, for one sensor.

With unit columns a, an extrinsic `variance` on each band's entries and `noise` on each measurement, the
misfit `e = y - A mean` has covariance `S = sum(variance a a') + noise I`. The solvers find `u = S^-1 e`.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from sensors.arrays import Floats, Ints, doubled, energy_of
from sensors.measurements import Measurements
from sensors.operators.ensemble import COUPLED, Ensemble
from sensors.operators.orthogonal import Orthogonal

DIRECT_ROWS = 1024  # of a fast operator, up to which a factorisation beats iterating
DIRECT_ENTRIES = 10_000_000  # of that operator's matrix


class Fit(NamedTuple):
    correlation: Floats  # A' u
    gain: Floats  # each band's mean of a' S^-1 a
    weighted: Floats  # u
    trace: float  # of S^-1, which is what u'u should be
    misfit: float | None = None  # e'e, where it may stand in for the residual, to spare a product


class Direct:
    """Cholesky's method, on a weighted sum of the bands' Gram matrices."""

    def __init__(self, matrix: Floats, column_power: Floats, edges: Ints) -> None:
        self.operator = doubled(matrix)
        unit = self.operator / np.sqrt(np.where(column_power > 0, column_power, 1.0))
        bands = (unit[:, start:stop] for start, stop in pairwise(edges))
        # A solve reads the Gram matrices twice, so they are kept as one triangle, in LAPACK's order.
        self.triangle = np.tri(len(unit), dtype=bool).T.ravel()
        self.grams = np.array([(band.conj() @ band.T).ravel()[self.triangle] for band in bands])
        self.lapack = lapack.get_lapack_funcs(("potrf", "potrs", "potri"), (unit,))
        self.sizes = np.maximum(np.add.reduceat(column_power > 0, edges[:-1], dtype=float), 1)

    def solve(self, y: Floats, mean: Floats, variance: Floats, noise: float) -> Fit:
        m, (factorise, solve, invert) = len(y), self.lapack
        covariance = np.zeros(m * m, self.grams.dtype)
        covariance[self.triangle] = variance @ self.grams
        covariance[:: m + 1] += noise + 1e-13 * covariance.real.max()
        factor, _ = factorise(covariance.reshape(m, m).T, lower=True, overwrite_a=True)
        weighted, _ = solve(factor, y - self.operator @ mean, lower=True)
        half = invert(factor, lower=True, overwrite_c=True)[0].T.ravel()  # one triangle of the inverse
        trace = half[:: m + 1].sum().real
        half[:: m + 1] /= 2
        gain = 2 * (self.grams @ half[self.triangle].conj()).real / self.sizes
        return Fit((weighted.conj() @ self.operator).conj(), gain, weighted, trace)


class Diagonal:
    """With orthogonal rows, and one variance in each of the operator's blocks, S is diagonal."""

    def __init__(self, operator: Orthogonal, edges: Ints) -> None:
        self.operator, picking, self.sizes = operator, operator.picking, np.diff(operator.edges)
        blocks = np.searchsorted(operator.edges, picking.indices, side="right") - 1
        shape = picking.shape[0], len(self.sizes)
        self.reach = sparse.csr_array((picking.data**2, blocks, picking.indptr), shape)
        self.block = np.searchsorted(operator.edges, edges[:-1], side="right") - 1  # of each band
        self.band = np.searchsorted(edges, operator.edges[:-1])  # the first of each block

    def solve(self, y: Floats, mean: Floats, variance: Floats, noise: float) -> Fit:
        inverse = 1 / (self.reach @ variance[self.band] + noise)
        misfit, gain = y - self.operator.matvec(mean), self.reach.T @ inverse / self.sizes
        weighted = misfit * inverse
        return Fit(
            self.operator.rmatvec(weighted), gain[self.block], weighted, inverse.sum(), energy_of(misfit)
        )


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
            (m, m), lambda u: operator.matvec(spread * operator.rmatvec(u)) + noise * u, dtype=y.dtype
        )
        misfit = y - operator.matvec(mean)
        weighted = cg(covariance, misfit, rtol=1e-6, maxiter=300)[0]
        probed = cg(covariance, self.probe, rtol=1e-3, maxiter=300)[0]  # the trace's error is the square
        trace = self.probe @ probed.real
        explained = np.clip(m - noise * trace, 1e-9, self.sizes.sum() * (1 - 1e-12))
        middle = np.log(variance.max())
        extra = np.exp(
            scipy.optimize.brentq(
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


def factorises(ensemble: Ensemble, counts: Ints) -> bool:
    small = solved_directly(int(counts.max()), ensemble.size)
    return ensemble.independent or (small and ensemble.name != COUPLED)


def linear_solver(data: Measurements, sensor: int, column_power: Floats) -> Direct | Diagonal | Iterative:
    implicit, edges = data.operator.implicit(sensor), data.groups.band_edges
    banded = len(edges) > 2 and factorises(data.ensemble, data.likelihood.counts[[sensor]])
    if isinstance(implicit, Orthogonal) and not banded:
        return Diagonal(implicit, edges)
    if implicit and not solved_directly(*implicit.shape):
        return Iterative(implicit, column_power, edges)
    return Direct(data.operator.matrix(sensor), column_power, edges)
