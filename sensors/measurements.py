"""Measurements with the matrices that made them: drawn by us, or a user's own."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from sensors.arrays import Floats, Ints, doubled, finite_array
from sensors.bases import smooth_spectrum
from sensors.likelihoods import NOISE_FLOOR, Gaussian
from sensors.operators.base import Operator
from sensors.operators.ensemble import Ensemble
from sensors.operators.users import even, taken_in
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture

WILD = 30.0  # times the energy that a recording's prior expects of a window


class Measurements:
    unsent: Floats | None = None  # beside chosen coefficients: the energy of each sensor's others

    def __init__(
        self, ensemble: Ensemble, operator: Operator, likelihood: Gaussian, edges: Ints, power: Floats
    ) -> None:
        """`power` (sensors, groups) is the squared norm of a column, in groups that begin at `edges`."""
        self.ensemble, self.operator, self.likelihood = ensemble, operator, likelihood
        self.groups, self.power = VarianceGroups.of_bands(edges), power
        self.bridged = np.zeros(len(power))  # the share of each sensor's window that is a gap, and in error

    def matrix(self, sensor: int) -> Floats:
        """In double precision and C order. The caller must not write to it."""
        return doubled(self.operator.matrix(sensor))

    def linear_operator(self, sensor: int) -> Any:
        return self.operator.implicit(sensor) or aslinearoperator(self.matrix(sensor))

    def misfit(self, signals: Floats) -> Floats:
        """The mean square of what these signals leave of each sensor's measurements."""
        return self.likelihood.mean_squares(self.likelihood.values - self._products(signals))

    def _products(self, signals: Floats) -> Floats:
        return self.operator.forward(signals)

    def with_noise(self, noise: Floats) -> Measurements:
        other = copy.copy(self)
        other.likelihood = replace(self.likelihood, noise=noise)
        return other

    def expected_square(self, prior: GaussianMixture) -> Floats:
        """The mean square that the prior expects of each sensor's measurements, without noise."""
        energy = prior.band_energy[:, self.groups.band]
        return (energy * self.power) @ self.groups.sizes / self.likelihood.counts

    def widened(self, prior: GaussianMixture) -> GaussianMixture:
        """So that a sensor's gaps are its own, and do not spread.

        So is energy wildly beyond what is expected. It is taken to be smooth: training says nothing of it.
        """
        wild = self.likelihood.mean_square * (self.growth(prior) > WILD)
        shape = smooth_spectrum(prior.edges, len(self.ensemble.shape)) * prior.band_energy.any(axis=0)
        unit = (
            (shape[self.groups.band] * self.power) @ self.groups.sizes / np.maximum(self.likelihood.counts, 1)
        )
        extra = np.outer(wild / np.maximum(unit, 1e-100), shape) + self.private[:, None] * prior.band_energy
        return self.with_free_level(prior.with_own(extra))

    def growth(self, prior: GaussianMixture) -> Floats:
        """Each sensor's energy, over what the prior expects."""
        return np.asarray(self.likelihood.mean_square / np.maximum(self.expected_square(prior), 1e-100))

    def with_free_level(self, prior: GaussianMixture) -> GaussianMixture:
        """A node that subsamples removes the mean of the samples that it takes, which is not the window's.

        A prior that held the window to it would make up the difference between those samples.
        """
        if not (self.ensemble.subsamples and self.ensemble.orthonormal and prior.edges[1] == 1):
            return prior
        variances = prior.variances.copy()
        variances[:, 0] += prior.energy[:, None] * prior.n
        return replace(prior, variances=variances)

    @property
    def private(self) -> Floats:
        """The error of the straight lines across each sensor's gaps, generously, over its usual energy."""
        return 3 * self.bridged / (1.001 - self.bridged)

    def floor(self, prior: GaussianMixture) -> Floats:
        """The least noise variance that each sensor assumes."""
        seen = self.likelihood.mean_square
        return np.maximum(NOISE_FLOOR * np.where(seen > 0, seen, self.expected_square(prior)), 1e-100)


class UsersMeasurements(Measurements):
    """The matrices are copied and examined only once a round needs them."""

    def __init__(self, matrices: Sequence[Any], likelihood: Gaussian, edges: Ints) -> None:
        self.matrices, self.likelihood, self.edges = matrices, likelihood, edges

    @cached_property
    def _taken_in(self) -> tuple[Operator, Floats, bool]:
        noise = self.likelihood.noise
        return taken_in(self.matrices, exact=noise is not None and not noise.all())

    @cached_property
    def operator(self) -> Operator:  # type: ignore[override]
        return self._taken_in[0]

    @cached_property
    def groups(self) -> VarianceGroups:  # type: ignore[override]
        alike = even(self._taken_in[1], self.likelihood.counts)
        return (VarianceGroups.of_bands if alike else VarianceGroups.of_positions)(self.edges)

    @cached_property
    def power(self) -> Floats:  # type: ignore[override]
        columns, groups = self._taken_in[1], len(self.groups.band)
        return columns if groups == columns.shape[1] else np.outer(columns.mean(axis=1), np.ones(groups))

    @cached_property
    def ensemble(self) -> Ensemble:  # type: ignore[override]
        first = self.matrices[0]
        kind = "gaussian" if self._taken_in[2] else first
        shared = len(set(map(id, self.matrices))) < len(self.matrices)
        return Ensemble(kind, (first.shape[1],), shared=shared, real=self.likelihood.real)

    def _products(self, signals: Floats) -> Floats:
        return np.concatenate([matrix @ x for matrix, x in zip(self.matrices, signals, strict=True)])

    def matrix(self, sensor: int) -> Floats:
        matrix = self.matrices[sensor]
        if not isinstance(matrix, np.ndarray):
            matrix = (matrix.T @ np.eye(matrix.shape[0])).T
        view = finite_array(matrix, f"sensor {sensor + 1}'s matrix", real=False).view()
        view.flags.writeable = False
        return view

    def linear_operator(self, sensor: int) -> Any:
        matrix = self.matrices[sensor]
        return aslinearoperator(self.matrix(sensor) if isinstance(matrix, np.ndarray) else matrix)
