"""The least error under any mixture, from seeded samples put through its own posterior."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from sensors.arrays import Floats
from sensors.messages import weighted
from sensors.priors.groups import VarianceGroups
from sensors.priors.posterior import Pooled, evidence, layout_of, pool, posterior

if TYPE_CHECKING:
    from sensors.priors.mixture import GaussianMixture

FINE, ROUGH = 4096, 512  # values drawn for each component of each band, over all sensors
LEAST = 8  # positions for each component of each band


class SampledMmse:
    """Each component is sampled equally, however rare, and the same samples serve every call.

    The error is the mean posterior variance, which has far less sampling noise than the squared error.
    """

    def __init__(self, prior: GaussianMixture, copies: Floats, rough: bool = False) -> None:
        repeats = np.maximum(np.ceil(copies - 1e-9).astype(np.int64), 1)
        self.first, self.everyone = np.cumsum(repeats) - repeats, np.repeat(np.arange(len(repeats)), repeats)
        self.shares = (copies / repeats)[self.everyone]  # of each sensor's evidence, that count
        self.prior = prior = prior.of(self.everyone)
        sensors, bands, components = prior.variances.shape
        # Near a phase transition, sampling noise would move the plan.
        self.size = size = max((ROUGH if rough and not prior.sparse else FINE) // sensors, LEAST)
        labels = components + prior.sparse  # zero is the last, where there is any
        self.weights = np.column_stack([prior.weights, 1 - prior.sparsity])[:, :labels] / size
        band = np.repeat(np.arange(bands), labels)
        self.groups = VarianceGroups(np.arange(len(band) + 1) * size, band)

        random = np.random.default_rng(0)
        own, shared, noise = (_standard(random, rows, size) for rows in (sensors, prior.rank, sensors))
        drawn = np.sqrt(prior.variances)[..., None] * own[:, None, None] + prior.factors @ shared
        signal = np.zeros((sensors, bands, labels, size))
        signal[:, :, :components] = drawn + prior.means[..., None]
        self.signal, self.noise = signal, noise[:, None, None]

    def __call__(self, precision: Floats) -> Floats:
        z, precision, belief = self._observed(precision)
        mean, variance = posterior(layout_of(self.prior, self.groups), z, precision, belief, self.first)
        doubt = np.zeros(variance.shape)
        if self.prior.sparse:
            odds = np.maximum(1 / belief.probabilities[0].sum(axis=0) - 1, 0)  # of zero
            doubt = np.add.reduceat(np.square(mean) * odds, self.groups.edges[:-1], axis=1)
        parts = np.array([np.maximum(variance - doubt, 0), doubt])
        return np.asarray((parts.reshape(2, -1, *self.weights.shape) * self.weights).sum(axis=-1))

    def detection_errors(self, precision: Floats, thresholds: Floats) -> Floats:
        """False alarms are rare among zeros, so they too are counted on the non-zeros, by their odds."""
        belief = self._observed(precision)[2].probabilities[0].sum(axis=0)
        chance = belief.reshape(*self.weights.shape, -1, 1)[:, : self.prior.weights.shape[1]]
        errors = np.array([chance <= thresholds, (chance > thresholds) * np.maximum(1 / chance - 1, 0)])
        shares = np.maximum([self.prior.sparsity, 1 - self.prior.sparsity], 1e-300)
        return np.asarray(
            np.einsum("ebcst,bc->ebt", errors, self.weights[:, : chance.shape[1]]) / shares[..., None]
        )

    def _observed(self, precision: Floats) -> tuple[Floats, Floats, Pooled]:
        precision, layout = np.maximum(precision[self.everyone], 1e-200), layout_of(self.prior, self.groups)
        z = (self.signal + self.noise / np.sqrt(precision)[:, :, None, None]).reshape(len(precision), -1)
        precision = precision.take(self.groups.band, axis=1)
        discounted = self.shares.min() < 1
        total = evidence(layout, z, precision, np.arange(len(z)) if discounted else None)
        belief = pool(weighted(total, self.shares) if discounted else total, self.prior.weights, self.groups)
        return z, precision, belief


def _standard(random: np.random.Generator, rows: int, size: int) -> Floats:
    """A Latin hypercube of standard normal values: each row has the normal quantiles in its own order."""
    quantiles = ndtri((np.arange(size) + 0.5) / size)
    return random.permuted(np.tile(quantiles / quantiles.std(), (rows, 1)), axis=1)
