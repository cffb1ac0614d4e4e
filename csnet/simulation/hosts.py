"""The sensors' and the fusion centre's work in one window. The runtime makes these classes actors."""

from dataclasses import dataclass

import numpy as np

from fusion.beliefs import Posterior
from fusion.centre import Ending, Exchange, fuse
from fusion.schedules import SCHEDULES
from sensors.arrays import Floats, Ints, Mask
from sensors.group import Method, SensorGroup
from sensors.links.perfect import PerfectLink
from sensors.messages import Belief, Evidence
from sensors.operators.drawing import Design
from sensors.priors import Cells, GaussianMixture
from sensors.sources.synthetic import Synthetic
from sensors.steps.protocol import Acquisition
from sensors.streams import Purpose, Streams


@dataclass(frozen=True, eq=False)
class GroupOrder:
    """All that a group needs for a window. Arrays have one entry for each of its sensors."""

    sensors: Ints
    streams: Streams
    prior: GaussianMixture
    source: Synthetic | Floats  # or the coefficients of real signals
    counts: Ints
    power: Floats  # (sensors, bands)
    noise: Floats
    design: Design
    method: Method
    lead: int
    watch: bool  # score every round
    keep: Mask  # whose signals and estimates to send back


@dataclass(frozen=True, eq=False)
class FusionOrder:
    weights: Floats
    edges: Ints
    schedule: str
    max_rounds: int
    solo_groups: list[int]  # those that must hear a belief meant for the lead alone


@dataclass(frozen=True, eq=False)
class GroupReport:
    totals: dict[str, Floats]  # one entry a sensor: squared `error` and `energy`, `diverged`, and its traffic
    history: dict[int, float]  # the group's squared error after each round that it heard of
    signals: Floats
    estimates: Floats


class SensorHost:
    """Simulates a group of sensors. It alone knows their true signals, which it uses only to score."""

    def acquire(self, order: GroupOrder) -> None:
        self.release()
        prior, streams, source = order.prior, order.streams, order.source
        signals = source.draw(prior, streams, order.sensors) if isinstance(source, Synthetic) else source
        operator = order.design.draw(streams, order.sensors, order.counts, order.power, prior.edges)
        measurements = operator.forward(signals)
        for k in np.flatnonzero(order.noise):
            noise = streams.of(Purpose.NOISE, order.sensors[k]).normal(
                0, order.noise[k] ** 0.5, order.counts[k]
            )
            measurements[operator.starts[k] : operator.starts[k + 1]] += noise
        data = Acquisition(operator, measurements, Cells.of_bands(prior.edges), order.power, order.noise)
        self.group = SensorGroup(
            data, prior, order.method, PerfectLink(len(signals)), order.sensors == order.lead
        )
        self.order, self.signals = order, signals
        self.history: dict[int, float] = {}

    def exchange(self, belief: Belief | None) -> Evidence:
        evidence = self.group.exchange(belief)
        if self.order.watch:
            self.history[evidence.round] = float(_squares(self.group.estimate - self.signals).sum())
        return evidence

    def report(self) -> GroupReport:
        group, signals, keep = self.group, self.signals, self.order.keep
        totals = {"error": _squares(group.estimate - signals), "energy": _squares(signals)}
        totals |= {"diverged": group.diverged.astype(float), **vars(group.link.traffic())}
        report = GroupReport(totals, self.history, signals[keep], group.estimate[keep])
        self.release()
        return report

    def release(self) -> None:
        """Free the last window's matrices."""
        vars(self).clear()


def run_fusion(order: FusionOrder, exchange: Exchange) -> Ending:
    combiner = Posterior(order.weights, Cells.of_bands(order.edges))
    return fuse(exchange, combiner, SCHEDULES[order.schedule](), order.max_rounds)


def _squares(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", rows, rows)
    return squares
