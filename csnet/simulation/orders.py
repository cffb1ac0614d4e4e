"""Dividing the sensors into groups, and telling each group and the fusion centre what to do."""

import numpy as np

from csnet.planning.plans import Plan
from csnet.scenario.sections import Fusion
from csnet.simulation.hosts import FusionOrder, GroupOrder
from csnet.simulation.setup import Setup
from csnet.simulation.signals import Window
from sensors.arrays import Ints
from sensors.group import Method
from sensors.operators.drawing import Design
from sensors.streams import Streams

STEADY = 500  # measurements a sensor, from which synthetic signals need no damping
KEPT_VALUES, KEPT_SENSORS = 4_000_000, 64  # beyond either, only the first two sensors' signals are kept
WORKING_ARRAYS = 9  # of n float64 values, for each sensor


def round_limit(settings: Fusion, n: int) -> int:
    """By default fewer for very long signals, since a lazily drawn matrix grows with every round."""
    return settings.max_rounds or min(max(10**8 // n, 100), 500)


def method_of(settings: Fusion, n: int, steady: bool, target: float) -> Method:
    damping = settings.damping or (1.0 if steady else Method.damping)
    return Method(damping, settings.finish, settings.tolerance, round_limit(settings, n), target)


class Orders:
    def __init__(self, setup: Setup, plan: Plan, workers: int, keep_signals: bool = False) -> None:
        scenario, prior, count = setup.scenario, setup.problem.prior, setup.problem.count
        self.setup, self.plan = setup, plan
        self.counts = plan.measurements - setup.signals.reserved
        real = scenario.signal.file is not None
        steady = not real and self.counts.min() >= STEADY
        target = 0.0 if plan.target is None else float(plan.target[plan.lead])
        self.method = method_of(scenario.fusion, plan.n, steady, target)
        self.design = Design.choose(self.counts, plan.n, self.method.max_rounds)
        self.groups = self._divide(workers)
        self.priors = [prior.of(sensors) for sensors in self.groups]
        small = count <= KEPT_SENSORS and count * plan.n * setup.signals.windows <= KEPT_VALUES
        self.keep = np.arange(count) < (count if real or small or keep_signals else 2)
        solo = [index for index, sensors in enumerate(self.groups) if plan.lead in sensors]
        self.fusion = FusionOrder(
            prior.weights, prior.edges, scenario.fusion.schedule, self.method.max_rounds, solo
        )

    def _divide(self, workers: int) -> list[Ints]:
        """Groups of about equal work. A lead that runs ahead has one to itself."""
        sensors = np.arange(len(self.counts))
        if self.setup.scenario.fusion.schedule == "type2" and workers > 1 and len(sensors) > 1:
            others = np.delete(sensors, self.plan.lead)
            return [sensors[[self.plan.lead]], *np.array_split(others, min(workers, len(others)))]
        return np.array_split(sensors, min(workers, len(sensors)))

    def bytes_needed(self) -> list[float]:
        """For each group."""
        n = self.plan.n
        return [
            self.design.bytes_needed(self.counts[sensors], n) + 8.0 * WORKING_ARRAYS * n * len(sensors)
            for sensors in self.groups
        ]

    def for_groups(self, streams: Streams, window: Window) -> list[GroupOrder]:
        plan, first = self.plan, streams.trial == streams.window == 0
        return [
            GroupOrder(
                sensors=sensors,
                streams=streams,
                prior=prior,
                source=window.source(sensors),
                counts=self.counts[sensors],
                power=np.outer(plan.power[sensors], plan.column_power),
                noise=plan.noise_variance[sensors],
                design=self.design,
                method=self.method,
                lead=plan.lead,
                watch=first,
                keep=self.keep[sensors],
            )
            for sensors, prior in zip(self.groups, self.priors, strict=True)
        ]
