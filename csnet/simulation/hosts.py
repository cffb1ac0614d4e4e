"""The sensors' and the fusion centre's work in one window. The runtime makes these classes actors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csnet.simulation.signals import Source, Totals
from fusion.centre import Ending, Exchange, fuse
from fusion.methods import centre_for
from sensors.arrays import Floats, Ints, Mask
from sensors.group import SensorGroup
from sensors.links.lossy import LossyLink
from sensors.links.perfect import PerfectLink
from sensors.links.radio import Hops, Radio
from sensors.messages import Belief, Evidence
from sensors.method import Method
from sensors.operators.drawing import Design
from sensors.priors import Cells, GaussianMixture
from sensors.steps.protocol import Acquisition
from sensors.streams import Purpose, Streams


@dataclass(frozen=True, eq=False)
class GroupOrder:
    """All that a group needs for a window. Arrays have one entry for each of its sensors."""

    sensors: Ints
    network_size: int
    streams: Streams
    prior: GaussianMixture
    source: Source
    counts: Ints
    power: Floats  # (sensors, bands)
    noise: Floats
    design: Design
    method: Method
    radio: Radio | None  # None: a perfect link
    lead: int
    watch: bool  # score every round
    keep: Mask  # whose signals and estimates to send back

    def hops(self) -> Hops:
        assert self.radio
        return Hops(self.radio, self.streams, self.sensors, self.network_size)


@dataclass(frozen=True, eq=False)
class FusionOrder:
    weights: Floats
    edges: Ints
    method: Method
    schedule: str
    solo_groups: list[int]  # those that must hear a belief meant for the lead alone
    upload: bool = False
    decoder: str = "joint"
    options: dict[str, Any] | None = None
    means: int = 0  # values that each upload holds besides the measurements


@dataclass(frozen=True, eq=False)
class GroupReport:
    totals: Totals
    signals: Floats
    estimates: Floats
    history: dict[int, float]  # the group's squared error after each round that it heard of
    prior: GaussianMixture | None  # as the group has learned it


class SensorHost:
    """Simulates a group of sensors. It alone knows their true signals, which it uses only to score."""

    def acquire(self, order: GroupOrder) -> None:
        self.release()
        self.signals, data = measure(order)
        link = LossyLink(order.hops()) if order.radio else PerfectLink(len(order.sensors))
        self.order, self.group = (
            order,
            SensorGroup(data, order.prior, order.method, link, order.sensors == order.lead),
        )
        self.history: dict[int, float] = {}

    def exchange(self, belief: Belief | None) -> Evidence:
        evidence = self.group.exchange(belief)
        if self.order.watch:
            self.history[evidence.round] = float(_squares(self.group.estimate - self.signals).sum())
        return evidence

    def report(self) -> GroupReport:
        group = self.group
        totals = {
            "diverged": group.diverged,
            "residual": group.step.variance,
            "expected_nmse": group.expected_nmse,
        }
        report = scored(
            self.order, self.signals, group.estimate, totals | vars(group.link.traffic()), group.prior
        )
        report = replace(report, history=self.history)
        self.release()
        return report

    def release(self) -> None:
        """Free the last window's matrices."""
        vars(self).clear()


def measure(order: GroupOrder) -> tuple[Floats, Acquisition]:
    """The group's true signals, and what it measures of them."""
    prior, streams, source = order.prior, order.streams, order.source
    signals = source if isinstance(source, np.ndarray) else source.draw(prior, streams, order.sensors)
    operator = order.design.draw(streams, order.sensors, order.counts, order.power, prior.edges)
    measurements = operator.forward(signals)
    for k in np.flatnonzero(order.noise):
        noise = streams.of(Purpose.NOISE, order.sensors[k]).normal(0, order.noise[k] ** 0.5, order.counts[k])
        measurements[operator.starts[k] : operator.starts[k + 1]] += noise
    return signals, Acquisition(operator, measurements, Cells.of_bands(prior.edges), order.power, order.noise)


def run_fusion(order: FusionOrder, exchange: Exchange) -> Ending:
    centre = centre_for(order.method, order.schedule, order.weights, Cells.of_bands(order.edges))
    return fuse(exchange, *centre, order.method.max_rounds)


def scored(
    order: GroupOrder,
    signals: Floats,
    estimates: Floats,
    totals: dict[str, Any],
    prior: GaussianMixture | None,
) -> GroupReport:
    totals = totals | {"error": _squares(estimates - signals), "energy": _squares(signals)}
    learned = prior if order.method.learn and order.watch else None
    return GroupReport(totals, signals[order.keep], estimates[order.keep], {}, learned)


def _squares(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", rows, rows)
    return squares
