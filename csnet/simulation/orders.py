"""Dividing the sensors into groups, and telling each group and the fusion centre what to do."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from csnet.planning.plans import Plan
from csnet.simulation.hosts import FusionOrder, GroupOrder
from csnet.simulation.setup import Setup
from csnet.simulation.signals import Window
from fusion.decoders.names import OPTIONS
from fusion.methods import method_for
from sensors.arrays import Floats, Ints
from sensors.errors import InputError
from sensors.links.radio import Radio
from sensors.operators.drawing import lazy_pays
from sensors.priors import GaussianMixture
from sensors.steps.linear import solved_directly
from sensors.streams import Streams

KEPT_VALUES, KEPT_SENSORS = 4_000_000, 64  # beyond either, only the first two sensors' signals are kept
EVIDENCE_RANGE = 40  # on the arsinh scale, generously
SMALL_PICTURE = 256  # measurements, beyond which AMP does as well on a picture as vector AMP, and far faster
WORKING_ARRAYS = 10  # of n float64 values, for each sensor
MESSAGE_COPIES = 7  # of each sensor's evidence, on a link that treats each sensor's on its own


class Orders:
    def __init__(self, setup: Setup, plan: Plan, workers: int = 1, keep_signals: bool = False) -> None:
        scenario, signals, count = setup.scenario, setup.signals, len(plan.measurements)
        self.setup, self.plan, self.workers, self.keep_signals = setup, plan, workers, keep_signals
        self.prior, self.counts = signals.prior, plan.measurements - signals.reserved
        self.short = solved_directly(int(self.counts.max()), plan.n)
        design, decoder = setup.design, scenario.fusion.decoder
        if (
            setup.real
            and not self.short
            and (design.subsamples or not (design.basis and design.basis.orthonormal))
        ):
            raise InputError(
                "signal.window: too long for subsampling or a dictionary; 1024 measurements a window is "
                "the most"
            )
        few = self.short and (len(signals.shape) == 1 or self.counts.max() <= SMALL_PICTURE)
        step = "vamp" if not design.independent or (setup.real and few) else "amp"
        target = 0.0 if plan.target is None else float(plan.target[plan.lead])
        self.method = method_for(scenario.fusion, self.prior, self.counts, step, signals.learn, target)
        self.method = replace(self.method, shared_matrix=design.shared)
        if scenario.link.bits and not scenario.uploads and self.prior.rank:
            jitter = min((EVIDENCE_RANGE / 2**scenario.link.bits) ** 2, 0.3) + 1e-9
            self.method = replace(
                self.method, jitter=jitter, tolerance=max(self.method.tolerance, jitter / 2)
            )
        plain = design.name == "gaussian" and not design.shared and self.method.step == "amp"
        lazy = plain and decoder not in OPTIONS and lazy_pays(self.counts, plan.n)
        self.design = replace(design, lazy_rounds=self.method.max_rounds if lazy else 0)

        self.groups = self._divide(1 if scenario.uploads else workers)
        small = count <= KEPT_SENSORS and count * plan.n * signals.windows <= KEPT_VALUES
        self.keep = np.arange(count) < (count if setup.real or small or keep_signals else 2)
        self.message_bytes = 8.0 * self.prior.weights.shape[1] * (1 + self.prior.rank) * self.prior.n
        self.samples = (
            plan.measurements * 1.0 if design.subsamples else np.full(count, np.prod(signals.shape) * 1.0)
        )

    @cached_property
    def priors(self) -> list[GaussianMixture]:
        """Of each group."""
        prior = self.setup.signals.prior_for(self.plan)
        return [prior.of(sensors) for sensors in self.groups]

    def under(self, plan: Plan) -> "Orders":
        return Orders(self.setup, plan, self.workers, self.keep_signals)

    def _divide(self, workers: int) -> list[Ints]:
        """Groups of whole subtrees and about equal size. In a star, a lead that runs ahead is alone."""
        topology, sensors = self.setup.network.radio.topology, np.arange(len(self.counts))
        sizes = np.bincount(topology.branch, minlength=len(sensors))
        group = ((np.cumsum(sizes) - sizes / 2) * workers // len(sensors))[topology.branch]
        if self.setup.scenario.fusion.schedule == "type2" and workers > 1 and len(topology.levels) == 1:
            group[self.plan.lead] = -1
        return [sensors[group == index] for index in np.unique(group)]

    def bytes_needed(self) -> list[float]:
        """For each group, at the greatest number of rounds."""
        n, bands, fusion = self.prior.n, len(self.prior.weights), self.setup.scenario.fusion
        counts = self.counts.astype(float)
        each = (
            np.full(len(counts), 8.0 * WORKING_ARRAYS * n) + 16.0 * n * self.setup.signals.windows * self.keep
        )
        if fusion.decoder in OPTIONS:
            each += 24 * counts * n
        elif self.method.step == "vamp" and (self.short or self.design.independent):
            each += 8 * counts * n + (8 * bands + 16) * counts**2
        if fusion.decoder == "individual" or not self._perfect(self.setup.network.radio):
            each += MESSAGE_COPIES * self.message_bytes
        return [
            self.design.bytes_needed(self.counts[group], n) + each[group].sum() + 6 * self.message_bytes
            for group in self.groups
        ]

    def for_window(
        self, streams: Streams, window: Window, radio: Radio
    ) -> tuple[list[GroupOrder], FusionOrder]:
        plan, scenario = self.plan, self.setup.scenario
        perfect = not scenario.uploads and self._perfect(radio)
        power: Floats = np.outer(plan.power, np.resize(plan.column_power, len(self.prior.weights)))
        groups = [
            GroupOrder(
                sensors=sensors,
                network_size=len(power),
                streams=streams,
                prior=prior,
                source=window.source(sensors),
                counts=self.counts[sensors],
                power=power[sensors],
                noise=plan.noise_variance[sensors],
                design=self.design,
                method=self.method,
                radio=None if perfect else radio.of(sensors),
                lead=plan.lead,
                watch=streams.trial == streams.window == 0,
                keep=self.keep[sensors],
            )
            for sensors, prior in zip(self.groups, self.priors, strict=True)
        ]
        # On an imperfect link every group has messages in flight, so none can sit a round out.
        solo = [index for index, sensors in enumerate(self.groups) if plan.lead in sensors or not perfect]
        settings = scenario.fusion
        return groups, FusionOrder(
            self.prior.weights,
            self.prior.edges,
            self.method,
            settings.schedule,
            solo,
            scenario.uploads,
            settings.decoder,
            settings.options,
            self.setup.signals.reserved,
        )

    def _perfect(self, radio: Radio) -> bool:
        return radio.is_perfect(1.1 * (self.message_bytes + 100) * (self.method.max_rounds + 1))
