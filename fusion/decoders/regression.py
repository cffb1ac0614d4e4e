"""How well a set of columns accounts for one sensor's measurements.

Amplitudes on the set are Gaussian, and `ridge` is the noise's variance over theirs. A cost is -2 log of the
measurements' probability, with the amplitudes and the noise level integrated out, so it needs no threshold.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from sensors.arrays import Floats, Ints, energy_of, row_squares, squares

RIDGES = np.geomspace(1e-11, 100, 27)  # where the strongest column has unit norm; the first is no noise
TRUST = 10  # measurements' worth of belief in a stated noise variance, so that the data can overrule it


class Fit(NamedTuple):
    signal: Floats  # (n,)
    error: float  # its expected squared error
    noise: float


class Regression:
    def __init__(self, matrix: Floats, y: Floats, noise: float | None) -> None:
        """Neither the matrix nor `y` may be all zeros."""
        gain, self.size = np.linalg.norm(matrix, axis=0).max(), float(np.linalg.norm(y))
        self.atoms, self.y, self.unit = (matrix / gain).T.copy(), y / self.size, self.size / gain
        self.pulls, self.powers = self.atoms.conj() @ self.y, row_squares(self.atoms)
        self.parts = 1 + np.iscomplexobj(y)
        self.freedom = len(y) + (0 if noise is None else TRUST)
        self.stated = TRUST * (noise or 0) / self.size**2

    def prefixes(self, order: Ints) -> Floats:
        """The costs (ridges, len(order) + 1) of the first 0, 1, 2, ... of these columns."""
        gram = self.atoms[order].conj() @ self.atoms[order].T
        gains, volumes = np.zeros((2, len(RIDGES), len(order) + 1))
        lowers = np.linalg.cholesky(gram + RIDGES[:, None, None] * np.eye(len(order)))
        gains[:, 1:] = squares(np.array([_forward(lower, self.pulls[order]) for lower in lowers]))
        volumes[:, 1:] = np.log(lowers.diagonal(axis1=1, axis2=2).real ** 2 / RIDGES[:, None])
        return self._cost(1 - gains.cumsum(axis=1), volumes.cumsum(axis=1))

    def additions(self, support: Ints, ridge: float) -> Floats:
        """What adding each column would change in the cost."""
        rows = self.atoms[support].conj() @ self.atoms.T
        lower = _factor(rows[:, support], ridge)
        along, seen = _forward(lower, rows), _forward(lower, self.pulls[support])
        distances = np.maximum(self.powers - squares(along).sum(axis=0), 0) + ridge
        left, gains = 1 - energy_of(seen), squares(self.pulls - seen @ along.conj()) / distances
        return self._cost(left - gains, np.log(distances / ridge)) - self._cost(left, 0.0)

    def fit(self, support: Ints, ridge: float) -> Fit:
        chosen, signal = self.atoms[support], np.zeros_like(self.pulls)
        root = _forward(_factor(chosen.conj() @ chosen.T, ridge), np.eye(len(support)))
        signal[support] = root.conj().T @ (root @ self.pulls[support])
        return self._fit(signal, ridge, energy_of(root))

    @cached_property
    def dense_costs(self) -> Floats:
        """Of all columns together, for each ridge."""
        _, powers, seen = self._spectrum
        spread = 1 + powers / RIDGES[:, None]
        return self._cost(
            (squares(seen) / spread).sum(axis=1) + max(1 - energy_of(seen), 0), np.log(spread).sum(axis=1)
        )

    def dense_fit(self) -> Fit:
        (directions, powers, seen), ridge = self._spectrum, RIDGES[self.dense_costs.argmin()]
        signal = directions @ (seen * np.sqrt(powers) / (powers + ridge))
        return self._fit(signal, ridge, (1 / (powers + ridge)).sum() + (len(signal) - len(powers)) / ridge)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats, Floats]:
        directions, values, others = np.linalg.svd(self.atoms.conj(), full_matrices=False)
        return directions, values**2, others @ self.y

    def _fit(self, signal: Floats, ridge: float, trace: float) -> Fit:
        misfit = self.y - signal @ self.atoms
        noise = (energy_of(misfit) + ridge * energy_of(signal)) / len(self.y)
        return Fit(signal * self.unit, float(noise * trace * self.unit**2), noise * self.size**2)

    def _cost(self, left: Floats | float, volume: Floats | float) -> Floats:
        return np.asarray(
            self.parts * (self.freedom * np.log(np.maximum(left, 1e-14) + self.stated) + volume)
        )


def _factor(gram: Floats, ridge: float) -> Floats:
    return np.linalg.cholesky(gram + ridge * np.eye(len(gram)))


def _forward(lower: Floats, sides: Floats) -> Floats:
    solve = lapack.dtrtrs if np.isrealobj(lower) else lapack.ztrtrs
    return np.asarray(solve(lower, sides, lower=True)[0]) if len(lower) else sides
