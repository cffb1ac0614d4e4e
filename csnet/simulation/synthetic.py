"""Signals drawn from a prior, and ways for them to depart from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csnet.reading.recording import numbered
from csnet.results.totals import Scores
from csnet.scenario.plugins import resolve
from csnet.scenario.schema import Scenario
from csnet.scenario.sections import Signal
from csnet.scenario.sensors import sensor_count
from csnet.simulation.scoring import score
from sensors.arrays import Floats, Ints, shaped, squares
from sensors.errors import InputError
from sensors.priors.mixture import GaussianMixture
from sensors.streams import Purpose, Streams

SAMPLE = 50_000  # positions of a user's signals, from which their energy is taken
AMPLITUDES: dict[str, Callable[[np.random.Generator, int], Floats]] = {  # each of unit variance
    "gaussian": lambda random, count: random.standard_normal(count),
    "uniform": lambda random, count: random.uniform(-(3**0.5), 3**0.5, count),
    "three-point": lambda random, count: random.choice(np.array([-1.0, 1.0]), count),
}


@dataclass(frozen=True, eq=False)
class Synthetic:
    """Groups draw their own, so this is each window's source too."""

    settings: Signal
    count: int
    function: Callable[[np.random.Generator, int, int], Any] | None  # a user's, in place of the prior

    @classmethod
    def of(cls, scenario: Scenario) -> Synthetic:
        function = resolve(scenario.signal.source, "signal.source")
        if not (function is None or callable(function)):
            raise InputError("signal.source: should be a function of (random, count, n)")
        return cls(
            scenario.signal.model_copy(update={"prior": None, "variance": None}),
            sensor_count(scenario),
            function,
        )

    @property
    def names(self) -> list[str]:
        return numbered(self.count)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.settings.n,)

    @property
    def windows(self) -> int:
        return self.settings.windows

    @property
    def dtype(self) -> type:
        return complex if self.settings.complex else float

    def source(self, window: int, sensors: Ints) -> Synthetic:
        return self

    def blank(self, sensors: int) -> tuple[Floats, Floats]:
        """Where a trial's signals and estimates collect."""
        return np.empty(shape := (sensors, self.windows * self.settings.n), self.dtype), np.empty(
            shape, self.dtype
        )

    def record(self, kept: tuple[Floats, Floats], window: int, signals: Floats, estimates: Floats) -> None:
        span = slice(window * self.settings.n, (window + 1) * self.settings.n)
        kept[0][:, span], kept[1][:, span] = signals, estimates

    def score(self, signals: Floats, estimates: Floats) -> Scores:
        return score(signals, estimates, 0, 0.0)

    def draw(self, prior: GaussianMixture, streams: Streams, sensors: Ints) -> Floats:
        """The signals of these sensors, to which `prior` is already restricted."""
        shared = streams.of(Purpose.SUPPORT)
        if self.function:
            shape, real = (self.count, prior.n), not self.settings.complex
            return shaped(self.function(shared, *shape), shape, "signal.source", real)[sensors]
        band = np.repeat(np.arange(len(prior.weights)), np.diff(prior.edges))
        chance: Floats = shared.random(prior.n)
        if streams.window:
            chance = self._drifted(prior.sparsity[band], streams)
        support = np.flatnonzero(chance < prior.sparsity[band])
        block = band[support]
        label = (chance[support, None] >= prior.weights.cumsum(axis=1)[block, :-1]).sum(axis=1)
        factors = shared.standard_normal((len(support), prior.rank))

        amplitudes = self._amplitudes
        signals: Floats = np.zeros((len(sensors), prior.n), self.dtype)
        own: Floats = np.empty((len(sensors), len(support)), self.dtype)
        for k, sensor in enumerate(sensors):
            random = streams.of(Purpose.AMPLITUDES, sensor)
            own[k] = amplitudes(random, len(support))
            if self.settings.private_sparsity:
                private = np.flatnonzero(random.random(prior.n) < self.settings.private_sparsity)
                last = k, band[private], -1
                signals[k, private] = amplitudes(random, len(private)) * prior.total_variances[last] ** 0.5
                signals[k, private] += prior.means[last]
        signals[:, support] = prior.means[:, block, label] + np.sqrt(prior.variances[:, block, label]) * own
        signals[:, support] += (prior.factors[:, block, label] * factors).sum(axis=-1)
        return signals * np.sqrt(prior.gains) if prior.gains.size else signals

    def _amplitudes(self, random: np.random.Generator, count: int) -> Floats:
        draw = AMPLITUDES[self.settings.amplitudes]
        return (
            draw(random, 2 * count).view(complex) * 0.5**0.5 if self.settings.complex else draw(random, count)
        )

    def energy(self, prior: GaussianMixture, seed: int) -> Floats:
        """Each sensor's mean square. That of a user's function is measured on its first trials."""
        if not self.function:
            return prior.energy
        trials = range(-(-SAMPLE // prior.n))
        drawn = (self.draw(prior, Streams(seed, trial, 0), np.arange(self.count)) for trial in trials)
        return np.asarray(np.mean([squares(signals).mean(axis=1) for signals in drawn], axis=0))

    def _drifted(self, sparsity: Floats, streams: Streams) -> Floats:
        """Each position's draw from the last window in which it drew afresh."""
        afresh = self.settings.drift / np.maximum(
            1 - sparsity, 1e-12
        )  # a fresh draw may land in the support again
        chance = np.full(len(sparsity), np.nan)
        for window in range(streams.window if self.settings.drift else 0, -1, -1):
            draws, coins = replace(streams, window=window).of(Purpose.SUPPORT).random((2, len(chance)))
            chance = np.where(np.isnan(chance) & ((coins < afresh) | (window == 0)), draws, chance)
            if not np.isnan(chance).any():
                break
        return chance
