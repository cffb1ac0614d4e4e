"""The planner, the sensors and the fusion centre in this process."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from csnet.planning.planner import Planner
from csnet.runtime.backend import Call
from csnet.runtime.memory import available_memory
from csnet.simulation.hosts import FusionOrder, GroupOrder, GroupReport, SensorHost, run_fusion
from csnet.simulation.uploading import decode_upload
from fusion.central import in_rounds
from fusion.centre import Ending
from sensors.compiled import serial_blas
from sensors.method import Method
from sensors.operators.lazy import LazyGaussian
from sensors.priors import BernoulliGaussian, Cells
from sensors.steps.protocol import Acquisition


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
        with serial_blas():
            if fusion.upload:
                ending, report = decode_upload(groups[0], fusion)
                return ending, [report]
            hosts = [SensorHost() for _ in groups]
            for host, order in zip(hosts, groups, strict=True):
                host.acquire(order)
            ending = run_fusion(fusion, lambda belief: [host.exchange(belief) for host in hosts])
            return ending, [host.report() for host in hosts]

    def share(self, value: Any) -> Any:
        return value

    def spread(self, calls: Iterable[Call], workers: int) -> Iterator[Any]:
        return (function(*arguments) for function, arguments in calls)


@cache
def warm_up() -> None:
    """Load the compiled kernels of a usual round, by running a few tiny ones."""
    prior, signal = BernoulliGaussian().mixture(1, 40), np.eye(1, 40)
    operator = LazyGaussian(30, np.ones(40), 1, np.random.default_rng(0))
    data = Acquisition(
        operator, operator.forward(signal), Cells.of_bands(prior.edges), np.ones((1, 1)), np.zeros(1)
    )
    in_rounds(data, prior, Method(max_rounds=20))
