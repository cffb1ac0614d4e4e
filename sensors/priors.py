"""Priors on the signals of all sensors together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol, runtime_checkable
from zipfile import BadZipFile

import numpy as np

from sensors.arrays import Floats, Ints, finite_array
from sensors.errors import InputError

FORMAT = 1


@dataclass(frozen=True, eq=False)
class GaussianMixture:
    """At each position all sensors share one label: a Gaussian component, or zero.

    Under component c of band b the sensors' values have covariance `diag(variances) + factors factors'`.
    What a band's weights leave short of one is the probability of zero.
    """

    edges: Ints  # (bands + 1,): the positions at which bands begin
    weights: Floats  # (bands, components)
    variances: Floats  # (sensors, bands, components)
    factors: Floats  # (sensors, bands, components, rank)

    def mixture(self, sensors: int, n: int) -> "GaussianMixture":
        """Checked, and in the array types that the kernels take."""
        edges = finite_array(self.edges, "prior edges", 1).astype(np.int64)
        weights, variances, factors = (
            np.array(finite_array(getattr(self, name), f"prior {name}", dimensions))
            for name, dimensions in (("weights", 2), ("variances", 3), ("factors", 4))
        )
        if (
            not factors.shape[:3] == variances.shape == (len(variances), len(edges) - 1, weights.shape[1])
            or len(weights) != len(edges) - 1
            or not weights.size
        ):
            raise InputError("the prior's arrays disagree in their numbers of sensors, bands or components")
        if (len(variances), edges[-1]) != (sensors, n):
            raise InputError(
                f"the prior is for {len(variances)} sensors of length {edges[-1]}, not {sensors} of "
                f"length {n}"
            )
        if (
            edges[0]
            or (np.diff(edges) < 1).any()
            or min(weights.min(), variances.min()) < 0
            or weights.sum(axis=1).max() > 1 + 1e-9
        ):
            raise InputError(
                "a prior needs edges that rise from 0, weights that add up to 1 at most, and nothing negative"
            )
        return GaussianMixture(edges, weights, variances, factors)

    def save(self, path: str | Path) -> None:
        np.savez(
            path,
            format=FORMAT,
            edges=self.edges,
            weights=self.weights,
            variances=self.variances,
            factors=self.factors,
        )

    @classmethod
    def load(cls, path: str | Path) -> "GaussianMixture":
        try:
            with np.load(path) as file:
                if file["format"] != FORMAT:
                    raise ValueError(f"its format is {file['format']}, and this csnet reads format {FORMAT}")
                return cls(file["edges"], file["weights"], file["variances"], file["factors"])
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise InputError(f"{path}: cannot be read as a saved prior: {error}") from None

    @property
    def n(self) -> int:
        return int(self.edges[-1])

    @property
    def rank(self) -> int:
        return int(self.factors.shape[-1])

    @cached_property
    def shares(self) -> Floats:
        """Each band's share of the positions."""
        return np.diff(self.edges) / self.n

    @cached_property
    def sparsity(self) -> Floats:
        """The probability of a non-zero in each band."""
        return np.asarray(np.minimum(self.weights.sum(axis=1), 1.0))

    @cached_property
    def total_variances(self) -> Floats:
        return np.asarray(self.variances + np.square(self.factors).sum(axis=-1))

    @cached_property
    def band_energy(self) -> Floats:
        """The mean square of an entry, (sensors, bands)."""
        return np.asarray((self.total_variances * self.weights).sum(axis=-1))

    @cached_property
    def energy(self) -> Floats:
        """The mean square of an entry, for each sensor."""
        return self.band_energy @ self.shares

    def of(self, sensors: Ints) -> "GaussianMixture":
        return replace(self, variances=self.variances[sensors], factors=self.factors[sensors])

    def scaled(self, gains: Floats) -> "GaussianMixture":
        """With each sensor's energy multiplied by its gain."""
        gains = gains[:, None, None]
        return replace(
            self, variances=self.variances * gains, factors=self.factors * np.sqrt(gains)[..., None]
        )

    def uncorrelated(self) -> "GaussianMixture":
        return replace(self, variances=self.total_variances, factors=self.factors[..., :0].copy())


@runtime_checkable
class Prior(Protocol):
    """Anything that can state itself as a Gaussian mixture for a given network."""

    def mixture(self, sensors: int, n: int) -> GaussianMixture: ...


@dataclass(frozen=True)
class BernoulliGaussian:
    """A position is non-zero in all sensors at once, with Gaussian amplitudes.

    `sparsity` is one probability, or one for each block; blocks are equal unless `shares` is given.
    `variance` is that of a non-zero, one number or one for each sensor.
    """

    sparsity: float | Sequence[float] = 0.1
    variance: float | Sequence[float] = 1.0
    correlation: float = 0.0
    shares: Sequence[float] | None = None

    def mixture(self, sensors: int, n: int) -> GaussianMixture:
        sparsity = finite_array(self.sparsity, "sparsity").ravel()
        variance = finite_array(self.variance, "variance").ravel()
        shares = np.ones(len(sparsity)) if self.shares is None else finite_array(self.shares, "shares", 1)
        if not ((sparsity >= 0) & (sparsity <= 1)).all():
            raise InputError("sparsity must lie between 0 and 1")
        if (variance < 0).any() or len(variance) not in (1, sensors):
            raise InputError(f"variance must be one number, or {sensors} numbers, none negative")
        if not (-1 if sensors <= 2 else 0) <= self.correlation <= 1:
            raise InputError("correlation must lie between 0 and 1, or between -1 and 1 for two sensors")
        edges = np.rint(np.concatenate([[0], np.cumsum(shares)]) / shares.sum() * n).astype(np.int64)
        if len(shares) != len(sparsity) or (np.diff(edges) < 1).any():
            raise InputError(f"each block needs a share that gives it at least one of the {n} positions")

        total = np.broadcast_to(variance[:, None, None], (sensors, len(sparsity), 1))
        common = abs(self.correlation) if sensors > 1 else 0.0
        factors = np.sqrt(total * common)[..., None]
        factors[1:] *= np.sign(self.correlation)
        rank = int(common > 0)
        return GaussianMixture(
            edges, sparsity[:, None].copy(), total * (1 - common), factors[..., :rank].copy()
        )


@dataclass(frozen=True, eq=False)
class Cells:
    """Runs of positions that share both a band of the prior and a column power."""

    edges: Ints  # (cells + 1,)
    band: Ints  # (cells,)

    @classmethod
    def of_bands(cls, edges: Ints) -> "Cells":
        return cls(edges, np.arange(len(edges) - 1))

    @classmethod
    def of_positions(cls, edges: Ints) -> "Cells":
        return cls(np.arange(edges[-1] + 1), np.repeat(np.arange(len(edges) - 1), np.diff(edges)))

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.edges)

    @cached_property
    def firsts(self) -> Ints:
        """The first cell of each band."""
        return np.flatnonzero(np.diff(self.band, prepend=-1))

    @cached_property
    def band_edges(self) -> Ints:
        return np.append(self.edges[self.firsts], self.edges[-1])

    def band_sums(self, values: Floats) -> Floats:
        """Add up the cells of each band, along the last axis."""
        return np.add.reduceat(values, self.firsts, axis=-1)
