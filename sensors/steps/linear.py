"""The linear estimate inside vector AMP, for one sensor.

With unit columns a, variance `doubt` on each band's entries and `noise` on each measurement, the misfit
`e = y - A guess` has covariance `S = sum(doubt a a') + noise I`. Both solvers find `u = S^-1 e`.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg

from sensors.arrays import Floats, Ints
from sensors.operators.implicit import Implicit
from sensors.operators.stack import Stack
from sensors.steps.protocol import Acquisition

DIRECT_ROWS = 1024  # of a fast operator, up to which a factorisation beats iterating
DIRECT_ENTRIES = 10_000_000  # of that operator's matrix


@dataclass(frozen=True, eq=False)
class Fit:
    back: Floats  # A' u
    gain: Floats  # each band's mean of a' S^-1 a
    misfit: float  # e'u over what it should be
    noise_misfit: float  # u'u over what it should be


class Direct:
    def __init__(self, matrix: Floats, column_power: Floats, edges: Ints) -> None:
        self.matrix = matrix.astype(np.float64)
        unit = self.matrix / np.sqrt(np.where(column_power > 0, column_power, 1.0))
        self.upper = np.flatnonzero(np.triu(np.ones((len(unit), len(unit)), dtype=bool)))
        self.twice = np.where(self.upper % (len(unit) + 1), 2.0, 1.0)  # off the diagonal
        bands = (unit[:, start:stop] for start, stop in pairwise(edges))
        self.grams = np.array([(band @ band.T).take(self.upper) for band in bands])
        self.sizes = np.maximum(np.add.reduceat(column_power > 0, edges[:-1], dtype=float), 1)

    def solve(self, y: Floats, guess: Floats, doubt: Floats, noise: float) -> Fit:
        covariance = np.zeros(len(y) ** 2)
        covariance[self.upper] = doubt @ self.grams
        covariance[:: len(y) + 1] += noise + 1e-13 * covariance.max()
        # LAPACK reads columns, so our upper triangle is its lower one.
        factor, _ = lapack.dpotrf(covariance.reshape(len(y), -1).T, lower=True, clean=False, overwrite_a=True)
        misfit = y - self.matrix @ guess
        weighted, _ = lapack.dpotrs(factor, misfit, lower=True)
        inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
        gain = self.grams @ (inverse.T.take(self.upper) * self.twice) / self.sizes
        return Fit(
            weighted @ self.matrix, gain, misfit @ weighted / len(y), weighted @ weighted / inverse.trace()
        )


class Iterative:
    """Conjugate gradients. One random probe stands in for the traces, so bands must meet the matrix alike."""

    def __init__(self, operator: Any, column_power: Floats, edges: Ints) -> None:
        self.operator, self.sizes = operator, np.diff(edges)
        self.inverse_power = 1 / np.where(column_power > 0, column_power, np.inf)
        self.probe = np.random.default_rng(0).choice([-1.0, 1.0], operator.shape[0])

    def solve(self, y: Floats, guess: Floats, doubt: Floats, noise: float) -> Fit:
        operator, m = self.operator, len(y)
        spread = np.repeat(doubt, self.sizes) * self.inverse_power
        covariance = LinearOperator(
            (m, m), lambda u: operator.matvec(spread * operator.rmatvec(u)) + noise * u, dtype=float
        )
        misfit = y - operator.matvec(guess)
        weighted, probed = (cg(covariance, side, rtol=1e-6, maxiter=300)[0] for side in (misfit, self.probe))
        trace = self.probe @ probed
        explained = np.clip(m - noise * trace, 1e-9, self.sizes.sum() * (1 - 1e-12))
        middle = np.log(doubt.max())
        extra = np.exp(
            brentq(
                lambda log: self.sizes @ (doubt / (doubt + np.exp(log))) - explained,
                middle - 150,
                middle + 80,
            )
        )
        return Fit(
            operator.rmatvec(weighted),
            1 / (doubt + extra),
            misfit @ weighted / m,
            weighted @ weighted / trace,
        )


def solved_directly(m: int, n: int) -> bool:
    """Whether a sensor whose matrix is a fast operator factorises it."""
    return m <= DIRECT_ROWS and m * n <= DIRECT_ENTRIES


def linear_solvers(data: Acquisition, column_power: Floats) -> list[Direct | Iterative]:
    operator, edges = data.operator, data.cells.band_edges
    solvers: list[Direct | Iterative] = []
    for k, m in enumerate(data.counts):
        member = operator.members[k] if isinstance(operator, Stack) else None
        if isinstance(member, Implicit) and not solved_directly(m, operator.n):
            solvers.append(Iterative(member.operator, column_power[k], edges))
        else:
            matrix, (first,) = operator.rows(np.array([k]))
            solvers.append(Direct(matrix[first : first + m], column_power[k], edges))
    return solvers
