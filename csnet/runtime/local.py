"""The planner, the sensors and the fusion centre in this process."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from csnet.planning.planner import Planner
from csnet.runtime.memory import available_memory
from csnet.simulation.hosts import FusionOrder, GroupOrder, GroupReport, SensorHost, run_fusion
from fusion.centre import Ending
from sensors.compiled import serial_blas
from sensors.group import Method
from sensors.operators.drawing import Design
from sensors.priors import BernoulliGaussian
from sensors.sources.synthetic import Synthetic
from sensors.streams import Streams


class LocalBackend:
    def __init__(self) -> None:
        self.planner = Planner()

    def capacity(self) -> int:
        return 1  # one group's kernels use every core

    def memory(self) -> list[float]:
        return [available_memory()]

    def ask_planner(self, method: str, *arguments: Any) -> Any:
        with serial_blas():
            return getattr(self.planner, method)(*arguments)

    def prepare(self, groups: int) -> None:
        warm_up()

    def decode(self, groups: Sequence[GroupOrder], fusion: FusionOrder) -> tuple[Ending, list[GroupReport]]:
        hosts = [SensorHost() for _ in groups]
        with serial_blas():
            for host, order in zip(hosts, groups, strict=True):
                host.acquire(order)
            ending = run_fusion(fusion, lambda belief: [host.exchange(belief) for host in hosts])
            return ending, [host.report() for host in hosts]


@cache
def warm_up() -> None:
    """Load the compiled kernels of a usual round, by running a tiny one."""
    prior, one = BernoulliGaussian().mixture(1, 40), np.ones(1, dtype=np.int64)
    method = Method(max_rounds=20)
    group = GroupOrder(
        one,
        Streams(0),
        prior,
        Synthetic(),
        30 * one,
        np.ones((1, 1)),
        np.zeros(1),
        Design(True, 20),
        method,
        1,
        False,
        one < 0,
    )
    LocalBackend().decode([group], FusionOrder(prior.weights, prior.edges, "type1", 20, [0]))
