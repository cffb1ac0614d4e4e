"""Signals drawn from a prior, and ways for them to depart from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints, finite_array
from sensors.errors import InputError
from sensors.priors import GaussianMixture
from sensors.streams import Purpose, Streams

AMPLITUDES: dict[str, Callable[[np.random.Generator, int], Floats]] = {  # each of unit variance
    "gaussian": lambda random, count: random.standard_normal(count),
    "uniform": lambda random, count: random.uniform(-(3**0.5), 3**0.5, count),
    "three-point": lambda random, count: random.choice([-1.0, 1.0], count),
}


@dataclass(frozen=True)
class Synthetic:
    amplitudes: str = "gaussian"
    private_sparsity: float = 0.0
    drift: float = 0.0

    def draw(self, prior: GaussianMixture, streams: Streams, sensors: Ints) -> Floats:
        """The signals of these sensors, to which `prior` is already restricted."""
        shared = streams.of(Purpose.SUPPORT)
        band = np.repeat(np.arange(len(prior.weights)), np.diff(prior.edges))
        chance: Floats = shared.random(prior.n)
        if streams.window:
            chance = self._drifted(prior.sparsity[band], streams)
        support = np.flatnonzero(chance < prior.sparsity[band])
        block = band[support]
        label = (chance[support, None] >= prior.weights.cumsum(axis=1)[block, :-1]).sum(axis=1)
        factors = shared.standard_normal((len(support), prior.rank))

        signals, amplitudes = np.zeros((len(sensors), prior.n)), AMPLITUDES[self.amplitudes]
        own = np.empty((len(sensors), len(support)))
        for k, sensor in enumerate(sensors):
            random = streams.of(Purpose.AMPLITUDES, sensor)
            own[k] = amplitudes(random, len(support))
            if self.private_sparsity:
                private = np.flatnonzero(random.random(prior.n) < self.private_sparsity)
                signals[k, private] = (
                    amplitudes(random, len(private)) * prior.total_variances[k, band[private], -1] ** 0.5
                )
        signals[:, support] = np.sqrt(prior.variances[:, block, label]) * own
        signals[:, support] += (prior.factors[:, block, label] * factors).sum(axis=-1)
        return signals

    def _drifted(self, sparsity: Floats, streams: Streams) -> Floats:
        """Each position's draw from the last window in which it drew afresh."""
        afresh = self.drift / np.maximum(1 - sparsity, 1e-12)  # a fresh draw may land in the support again
        chance = np.full(len(sparsity), np.nan)
        for window in range(streams.window if self.drift else 0, -1, -1):
            draws, coins = replace(streams, window=window).of(Purpose.SUPPORT).random((2, len(chance)))
            chance = np.where(np.isnan(chance) & ((coins < afresh) | (window == 0)), draws, chance)
            if not np.isnan(chance).any():
                break
        return chance


@dataclass(frozen=True)
class OwnSource:
    function: Callable[[np.random.Generator, int, int], Any]
    count: int

    def draw(self, prior: GaussianMixture, streams: Streams, sensors: Ints) -> Floats:
        signals = finite_array(
            self.function(streams.of(Purpose.SUPPORT), self.count, prior.n), "signal.source"
        )
        if signals.shape != (self.count, prior.n):
            raise InputError(f"signal.source: should give shape {(self.count, prior.n)}, not {signals.shape}")
        return signals[sensors]
