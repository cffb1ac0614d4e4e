"""Real input as the signals of a scenario: its training part and its windows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csnet.model.windows import has_values, spans
from csnet.results.totals import Scores
from csnet.scenario.rules import refuse
from csnet.scenario.schema import Scenario
from csnet.simulation.real_input import Input, read_input
from csnet.simulation.scoring import score
from fusion.recordings.faults import glitches
from sensors.arrays import Floats, Ints
from sensors.errors import InputError
from sensors.gaps import without_gaps
from sensors.priors.mixture import GaussianMixture
from sensors.streams import Streams

WINDOW = 512


@dataclass(frozen=True, eq=False)
class Excerpt:
    values: Floats
    overlap: int  # samples that were in the window before

    def draw(self, prior: GaussianMixture, streams: Streams, sensors: Ints) -> Floats:
        return self.values

    def score(self, signals: Floats, estimates: Floats) -> Scores:
        rows = without_gaps(signals).reshape(len(signals), -1)
        mean = rows[:, :1] + (rows - rows[:, :1]).mean(axis=1, keepdims=True)  # exact for a constant
        return score(signals, estimates, self.overlap, mean)


@dataclass(frozen=True, eq=False)
class Recorded:
    input: Input
    shape: tuple[int, ...]
    training: int  # samples at the start
    spans: list[tuple[int, int]]  # each window's first sample, and its first new one

    @classmethod
    def of(cls, scenario: Scenario, simulated: bool) -> Recorded:
        """Unless part of it is to be `simulated`, all of a recording may serve for training."""
        source, signal = read_input(scenario), scenario.signal
        length, *width = source.recording.values.shape[1:]
        if width:
            refuse(scenario, ["signal.window", "signal.train"], "applies to recordings, not to pictures")
            return cls(source, (length, *width), 0, [(0, 0)])
        share = (0.5 if simulated else 1.0) * (signal.prior in (None, "fitted") or signal.basis == "learned")
        training = round((share if signal.train is None else signal.train) * length)
        rest = length - training or length
        window = signal.window or min(
            WINDOW, 2 ** max(min(rest, training // 2 or length).bit_length() - 1, 3)
        )
        if ((simulated or not training) and window > length - training) or 0 < training < window:
            raise InputError(
                f"signal.window: {window} samples do not fit in each of the training part ({training}) "
                f"and the rest ({length - training})"
            )
        if training and not has_values(source.recording.values[:, :training]).any():
            raise InputError(f"signal.file: has no value in the training part of {training:,} samples")
        if simulated and not has_values(source.recording.values[:, training:]).any():
            raise InputError(f"signal.file: has no value after the training part of {training:,} samples")
        return cls(source, (window,), training, spans(training, length, window))

    @property
    def values(self) -> Floats:
        return self.input.recording.values

    @property
    def names(self) -> list[str]:
        return self.input.recording.names

    @cached_property
    def glitches(self) -> tuple[Ints, Ints]:
        return glitches(self.values[:, : self.training])

    @property
    def past(self) -> Floats:
        """The training part, with its glitches as gaps. If it were kept, it would travel to every worker."""
        past = self.values[:, : self.training]
        if self.glitches[0].size:
            past = past.copy()
            past[self.glitches] = np.nan
        return past

    @property
    def windows(self) -> int:
        return len(self.spans)

    def samples(self, start: int) -> Floats:
        return self.values[:, start : start + self.shape[0]]

    def source(self, window: int, sensors: Ints | slice) -> Excerpt:
        start, new = self.spans[window]
        return Excerpt(self.samples(start)[sensors], new - start)

    def blank(self, sensors: int) -> tuple[Floats, Floats]:
        return self.values, self.values.copy()

    def record(self, kept: tuple[Floats, Floats], window: int, signals: Floats, estimates: Floats) -> None:
        start, new = self.spans[window]
        kept[1][:, new : start + self.shape[0]] = estimates[:, new - start :]

    def excerpts(self, firsts: Ints) -> Recorded:
        """Only the training windows that begin at these samples, end to end."""
        past = self.past
        return self.holding(np.hstack([past[:, first : first + self.shape[0]] for first in firsts]))

    def holding(self, values: Floats) -> Recorded:
        """With these values instead, and no training part."""
        source = Input(replace(self.input.recording, values=values))
        return Recorded(source, self.shape, 0, spans(0, values.shape[1], self.shape[0]))

    def scores(self, estimates: Floats, levels: Floats) -> Scores:
        """(windows, sensors). Where an estimate is empty, the sensor's usual level stands for it."""
        each = []
        for window, (start, _) in enumerate(self.spans):
            excerpt, own = self.source(window, slice(None)), estimates[:, start : start + self.shape[0]]
            each.append(excerpt.score(excerpt.values, np.where(np.isnan(own).T, levels, own.T).T))
        return Scores(*np.array(each).swapaxes(0, 1))
