"""Signals drawn from a prior."""

from dataclasses import dataclass

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.priors import GaussianMixture
from sensors.streams import Purpose, Streams


@dataclass(frozen=True)
class Synthetic:
    def draw(self, prior: GaussianMixture, streams: Streams, sensors: Ints) -> Floats:
        """The signals of these sensors, to which `prior` is already restricted."""
        shared = streams.of(Purpose.SUPPORT)
        band = np.repeat(np.arange(len(prior.weights)), np.diff(prior.edges))
        label = (shared.random(prior.n)[:, None] >= prior.weights.cumsum(axis=1)[band]).sum(axis=1)
        support = np.flatnonzero(label < prior.weights.shape[1])
        band, label = band[support], label[support]
        factors = shared.standard_normal((len(support), prior.rank))
        own = np.array([streams.of(Purpose.AMPLITUDES, k).standard_normal(len(support)) for k in sensors])
        signals = np.zeros((len(sensors), prior.n))
        signals[:, support] = np.sqrt(prior.variances[:, band, label]) * own
        signals[:, support] += (prior.factors[:, band, label] * factors).sum(axis=-1)
        return signals
