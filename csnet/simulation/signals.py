"""The signals of a scenario, window by window."""

from dataclasses import dataclass
from typing import Protocol

from csnet.scenario.schema import Scenario
from csnet.scenario.sensors import sensor_count
from sensors.arrays import Floats, Ints
from sensors.errors import InputError
from sensors.priors import BernoulliGaussian, GaussianMixture
from sensors.sources.synthetic import Synthetic
from sensors.streams import Streams


@dataclass(frozen=True, eq=False)
class Score:
    """Of one window. The sums have one entry a sensor."""

    error: Floats  # squared
    energy: Floats  # squared, about the window's mean for real input
    samples: Floats  # how many the sums run over
    signals: Floats  # of the sensors that were kept
    estimates: Floats


class Window(Protocol):
    def source(self, sensors: Ints) -> Synthetic | Floats:
        """What these sensors need to know their signals."""

    def score(self, reported: Score) -> Score:
        """The score in the user's terms, from that of the coefficients."""


class Signals(Protocol):
    names: list[str]
    prior: GaussianMixture
    windows: int
    reserved: int  # measurements that a sensor spends on its mean
    notes: list[str]

    def window(self, streams: Streams, counts: Ints) -> Window: ...


class SyntheticSignals:
    reserved = 0

    def __init__(self, scenario: Scenario) -> None:
        signal, count = scenario.signal, sensor_count(scenario)
        sparsity = [block.sparsity for block in signal.blocks] if signal.blocks else signal.sparsity
        shares = [block.share for block in signal.blocks] if signal.blocks else None
        try:
            self.prior = BernoulliGaussian(sparsity, 1.0, signal.correlation, shares).mixture(count, signal.n)
        except InputError as error:
            raise InputError(f"signal: {error}") from None
        self.names, self.windows = [str(k + 1) for k in range(count)], 1
        self.notes: list[str] = []
        self.generator = Synthetic()

    def window(self, streams: Streams, counts: Ints) -> Window:
        return self

    def source(self, sensors: Ints) -> Synthetic:
        return self.generator

    def score(self, reported: Score) -> Score:
        return reported
