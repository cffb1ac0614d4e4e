"""The error of any mixture prior's denoiser, from seeded samples put through the denoiser itself."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from sensors.arrays import Floats
from sensors.denoisers.bayes import Bayes
from sensors.denoisers.pooling import pool
from sensors.messages import Belief
from sensors.priors import Cells, GaussianMixture

FINE, ROUGH = 4096, 512  # values drawn for each component of each band, over all sensors
LEAST = 8  # positions for each component of each band


class SampledChannel:
    """Each component is sampled equally, however rare, and the same samples serve every call.

    The error is the mean posterior variance, which has far less sampling noise than the squared error.
    """

    def __init__(self, prior: GaussianMixture, copies: Floats, values: int = FINE) -> None:
        repeats = copies.astype(np.int64)
        self.first, self.everyone = np.cumsum(repeats) - repeats, np.repeat(np.arange(len(repeats)), repeats)
        prior = prior.of(self.everyone)
        sensors, bands, components = prior.variances.shape
        self.size = max(values // sensors, LEAST)
        self.weights = np.column_stack([prior.weights, 1 - prior.sparsity])
        band = np.repeat(np.arange(bands), components + 1)
        self.cells = Cells(np.arange(len(band) + 1) * self.size, band)
        self.denoiser = Bayes(replace(prior, edges=self.cells.edges[:: components + 1]), self.cells)

        random = np.random.default_rng(0)
        own, shared, noise = (_standard(random, rows, self.size) for rows in (sensors, prior.rank, sensors))
        signal = np.zeros((sensors, bands, components + 1, self.size))
        signal[:, :, :-1] = np.sqrt(prior.variances)[..., None] * own[:, None, None] + prior.factors @ shared
        self.signal, self.noise = signal, noise[:, None, None]

    def __call__(self, precision: Floats) -> Floats:
        precision = np.maximum(precision[self.everyone], 1e-200)
        z = (self.signal + self.noise / np.sqrt(precision)[:, :, None, None]).reshape(len(precision), -1)
        precision = precision.take(self.cells.band, axis=1)
        values, gains = self.denoiser.evidence(z, precision, False)
        belief = Belief(0, *pool(values[0], gains[0], self.denoiser.prior.weights, self.cells))
        variance = np.empty(precision.shape)
        self.denoiser.estimate(z, precision, belief, self.first, np.empty(z.shape), variance)
        error: Floats = (variance[self.first].reshape(-1, *self.weights.shape) * self.weights).sum(axis=-1)
        return error / self.size


def _standard(random: np.random.Generator, rows: int, size: int) -> Floats:
    """A Latin hypercube of standard normal values: each row has the normal quantiles in its own order."""
    quantiles = ndtri((np.arange(size) + 0.5) / size)
    return random.permuted(np.tile(quantiles / quantiles.std(), (rows, 1)), axis=1)
