"""The one family of priors: Gaussian mixtures whose label all sensors share."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from sensors.archives import read_archive
from sensors.arrays import Floats, Ints, finite_array
from sensors.errors import InputError
from sensors.priors.integral import integrated_mmse
from sensors.priors.sampling import SampledMmse

FORMAT = 2

# From the precision of pseudo-data (sensors, bands) to the least mean squared error on an entry, in two parts
# (2, sensors, bands): what is left with a known support, and what not knowing it adds.
MmseFunction = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class GaussianMixture:
    """A prior under which, at each position, all sensors share one label: a Gaussian component, or zero.

    Under a component, the values have its `means` and covariance `diag(variances) + factors factors'`.

    Attributes:
        edges: (bands + 1,), the positions at which bands begin, from 0 to n.
        weights: (bands, components). What a band's weights leave short of one is the probability of zero.
        variances: (sensors, bands, components).
        factors: (sensors, bands, components, rank). The rank may be 0.
        means: (sensors, bands, components), or one number for all. Default: 0.
        gains: (sensors, n), a factor on the variance at each position, such as a path loss. It needs one
            component, with no factors and no mean. Default: none.
    """

    edges: Ints
    weights: Floats
    variances: Floats
    factors: Floats
    means: Floats = field(default_factory=lambda: np.zeros(()))
    gains: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def __post_init__(self) -> None:
        if not np.ndim(self.means):
            object.__setattr__(self, "means", np.full(np.shape(self.variances), self.means))

    def mixture(self, sensors: int, n: int) -> GaussianMixture:
        """This prior, checked for `sensors` signals of length `n`, and in the arrays that kernels take."""
        edges, weights, variances, factors, means, gains = (
            np.array(finite_array(getattr(self, part.name), f"prior {part.name}", dimensions))
            for part, dimensions in zip(fields(self), (1, 2, 3, 4, 3, 2), strict=True)
        )
        shapes = {factors.shape[:3], means.shape, variances.shape, (len(variances), *weights.shape)}
        if len(shapes) > 1 or len(weights) != len(edges) - 1 or not weights.size:
            raise InputError("the prior's arrays disagree in their numbers of sensors, bands or components")
        if (len(variances), edges[-1]) != (sensors, n):
            raise InputError(
                f"the prior is for {len(variances)} sensors of length {edges[-1]:.0f}, not {sensors} of "
                f"length {n}"
            )
        negative = min(weights.min(), variances.min(), np.diff(edges).min() - 1) < 0
        if edges[0] or negative or weights.sum(axis=1).max() > 1 + 1e-9:
            raise InputError(
                "a prior needs edges that rise from 0, weights that add up to 1 at most, and nothing negative"
            )
        checked = GaussianMixture(edges.astype(np.int64), weights, variances, factors, means)
        return checked.gained(gains) if gains.size else checked

    def gained(self, gains: Floats) -> GaussianMixture:
        """With these gains, whose mean in each band goes into its variance."""
        if gains.shape != (shape := (len(self.variances), self.n)) or (gains < 0).any():
            raise InputError(
                f"a variance for each position needs {shape[0]} x {shape[1]} numbers, none negative"
            )
        if self.rank or not self.gaussian:
            raise InputError("a variance for each position cannot go with correlation, a mean or a mixture")
        sizes = np.diff(self.edges)
        level = np.add.reduceat(gains, self.edges[:-1], axis=1) / sizes
        relative = gains / np.repeat(np.where(level > 0, level, 1.0), sizes, axis=1)
        return replace(
            self, variances=self.variances * level[..., None], gains=np.ascontiguousarray(relative)
        )

    def by_position(self) -> GaussianMixture:
        """The same distribution with a band for each position, in place of the gains."""
        cut = replace(self, gains=self.gains[:0, :0]).cut(np.arange(self.n + 1))
        return replace(cut, variances=cut.variances * self.gains[..., None])

    def cut(self, edges: Ints) -> GaussianMixture:
        """The same distribution in finer bands."""
        band = np.searchsorted(self.edges, edges[:-1], side="right") - 1
        variances, factors, means = (
            part.take(band, 1) for part in (self.variances, self.factors, self.means)
        )
        return GaussianMixture(edges, self.weights[band], variances, factors, means, self.gains)

    def save(self, path: str | Path) -> None:
        """Write a NumPy .npz file, which `load` and a scenario's `signal.prior` read."""
        np.savez(path, format=FORMAT, **{part.name: getattr(self, part.name) for part in fields(self)})

    @classmethod
    def load(cls, path: str | Path) -> GaussianMixture:
        """The prior that was saved to this file."""
        with read_archive(path, "a saved prior", FORMAT) as stored:
            return cls(**{part.name: stored[part.name] for part in fields(cls) if part.name in stored})

    def mmse(self, copies: Floats, support_known: bool = False, rough: bool = False) -> MmseFunction:
        """The error of the posterior mean, where sensor k of this prior stands for `copies[k]` equal ones.

        With `support_known` only the first part is wanted; `rough` is for searches, which ask very often.
        """
        if self.gains.size:
            each, sizes = self.by_position().mmse(copies, support_known), np.diff(self.edges)
            return lambda precision: (
                np.add.reduceat(each(precision.repeat(sizes, 1)), self.edges[:-1], 2) / sizes
            )
        if not self.gaussian or self.rank > 1:
            return SampledMmse(self, copies, rough)
        own = np.ascontiguousarray(self.variances[:, :, 0].T)
        shared = np.ascontiguousarray(np.square(self.factors[:, :, 0]).sum(axis=-1).T)
        return partial(integrated_mmse, self.sparsity, own, shared, copies, support_known)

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
    def support_size(self) -> float:
        """The expected number of non-zeros."""
        return float(self.sparsity @ np.diff(self.edges))

    @cached_property
    def sparse(self) -> bool:
        """Whether there is mass at zero, or one Gaussian as its limit, and so a phase transition."""
        return bool(self.sparsity.min() < 1 - 1e-9 or self.weights.shape[1] == 1)

    @cached_property
    def gaussian(self) -> bool:
        """Whether the non-zeros are, about zero."""
        return self.weights.shape[1] == 1 and not self.means.any()

    @cached_property
    def total_variances(self) -> Floats:
        return np.asarray(self.variances + np.square(self.factors).sum(axis=-1))

    @cached_property
    def mean_squares(self) -> Floats:
        return self.total_variances + np.square(self.means)

    @cached_property
    def band_energy(self) -> Floats:
        """The mean square of an entry, (sensors, bands)."""
        return np.asarray((self.mean_squares * self.weights).sum(axis=-1))

    @cached_property
    def energy(self) -> Floats:
        """The mean square of an entry, for each sensor."""
        return self.band_energy @ self.shares

    @cached_property
    def kurtosis(self) -> float:
        """Of the non-zeros about zero, in the sensor where it is greatest. A Gaussian's is 3."""
        if self.gains.size:
            return self.by_position().kurtosis
        weights, squares = self.weights * self.shares[:, None], self.mean_squares
        fourth = ((3 * np.square(squares) - 2 * self.means**4) * weights).sum(axis=(1, 2))
        return float((fourth * weights.sum() / np.maximum(np.square(self.energy), 1e-300)).max())

    def of(self, sensors: Ints) -> GaussianMixture:
        """Restricted to these sensors."""
        parts = self.variances[sensors], self.factors[sensors], self.means[sensors]
        return GaussianMixture(
            self.edges, self.weights, *parts, self.gains[sensors] if self.gains.size else self.gains
        )

    def scaled(self, gains: Floats) -> GaussianMixture:
        """With each sensor's energy multiplied by its gain."""
        gains, roots = gains[:, None, None], np.sqrt(gains)[:, None, None]
        parts = self.variances * gains, self.factors * roots[..., None], self.means * roots
        return GaussianMixture(self.edges, self.weights, *parts, self.gains)

    def with_own(self, variances: Floats) -> GaussianMixture:
        """With these variances (sensors, bands) added, in a part that no other sensor shares."""
        return replace(self, variances=self.variances + variances[..., None])

    def simplest(self) -> GaussianMixture:
        """The same distribution, with equal components merged, and none that is unused or always zero."""
        if self.weights.shape[1] == 1:
            return self
        parts = [np.moveaxis(part, 2, 0) for part in (self.variances, self.factors, self.means)]
        table = np.column_stack([part.reshape(len(part), part[0].size) for part in parts])
        first = (table[:, None] == table).all(axis=2).argmax(axis=1)  # of the components that equal each
        weights = self.weights @ (first[:, None] == np.arange(len(first)))
        if not (kept := weights.any(axis=0) & table.any(axis=1)).any():
            return self
        arrays = (part.compress(kept, axis=2) for part in (self.variances, self.factors, self.means))
        return GaussianMixture(self.edges, weights.compress(kept, axis=1), *arrays)

    def uncorrelated(self) -> GaussianMixture:
        return replace(self, variances=self.total_variances, factors=self.factors[..., :0].copy())


@runtime_checkable
class Prior(Protocol):
    """Anything that can state itself as a Gaussian mixture for a given network."""

    def mixture(self, sensors: int, n: int) -> GaussianMixture: ...


@dataclass(frozen=True)
class BernoulliGaussian:
    """A prior under which a position is non-zero in all sensors at once, with Gaussian amplitudes.

    Attributes:
        sparsity: the probability of a non-zero; one number, or one for each block.
        variance: of a non-zero; one number, one for each sensor, or (sensors, n) with one for each position.
        correlation: between any two sensors' non-zeros.
        shares: each block's share of the positions. Default: equal.
        mean: of a non-zero; one number, or one for each sensor. With variance 0, signals are binary.
    """

    sparsity: ArrayLike = 0.1
    variance: ArrayLike = 1.0
    correlation: float = 0.0
    shares: ArrayLike | None = None
    mean: ArrayLike = 0.0

    def mixture(self, sensors: int, n: int) -> GaussianMixture:
        """This prior for `sensors` signals of length `n`."""
        if (given := finite_array(self.variance, "variance")).ndim == 2 and given.size not in (1, sensors):
            return replace(self, variance=1.0).mixture(sensors, n).gained(given)
        sparsity, variance, mean = (
            finite_array(getattr(self, name), name).ravel() for name in ("sparsity", "variance", "mean")
        )
        shares = np.ones(len(sparsity)) if self.shares is None else finite_array(self.shares, "shares", 1)
        if not ((sparsity >= 0) & (sparsity <= 1)).all():
            raise InputError("sparsity must lie between 0 and 1")
        if (variance < 0).any() or len(variance) not in (1, sensors):
            raise InputError(f"variance must be one number, or {sensors} numbers, none negative")
        if len(mean) not in (1, sensors):
            raise InputError(f"mean must be one number, or {sensors} numbers")
        if not (-1 if sensors <= 2 else 0) <= self.correlation <= 1:
            raise InputError("correlation must lie between 0 and 1, or between -1 and 1 for two sensors")
        edges = np.rint(np.concatenate([[0], np.cumsum(shares)]) / shares.sum() * n).astype(np.int64)
        if len(shares) != len(sparsity) or (np.diff(edges) < 1).any():
            raise InputError(f"each block needs a share that gives it at least one of the {n} positions")

        total, means = (
            np.full((sensors, len(sparsity), 1), part[:, None, None]) for part in (variance, mean)
        )
        common = abs(self.correlation) if sensors > 1 else 0.0
        factors = np.sqrt(total * common)[..., None]
        factors[1:] *= np.sign(self.correlation)
        own, factors = total * (1 - common), factors[..., : int(common > 0)].copy()
        return GaussianMixture(edges, sparsity[:, None].copy(), own, factors, means)
