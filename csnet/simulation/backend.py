"""The place where the planner, the sensors and the fusion centre run: this process, unless overridden."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from csnet.model.memory import available_memory, check_memory
from csnet.model.model import Model
from csnet.simulation.hosts import Job, Report, SensorHost
from fusion.centre import Rounds
from fusion.decoders.base import Received
from fusion.decoders.message_passing import Joint
from fusion.reconstruction import Ending
from sensors.compiled import serial_blas
from sensors.likelihoods import Gaussian
from sensors.measurements import Measurements
from sensors.operators.ensemble import Ensemble
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import BernoulliGaussian
from sensors.streams import Streams

Call = tuple[Callable[..., Any], tuple[Any, ...]]  # a function and its arguments


class Backend:
    def capacity(self) -> int:
        """How many groups or calls can usefully work at once. Here, one group's kernels use every core."""
        return 1

    def reserve(self, groups: Sequence[float]) -> None:
        """Find room for groups that need these bytes, or refuse them."""
        check_memory(groups, [available_memory()])

    def ask_planner[Answer](self, method: Callable[..., Answer], *arguments: Any) -> Answer:
        with serial_blas():
            return method(*arguments)

    def prepare(self, groups: int) -> None:
        """Start what a window needs, so that start-up is not counted in a trial's time."""
        warm_up()

    def pass_messages(self, jobs: Sequence[Job], rounds: Rounds) -> tuple[Ending, list[Report]]:
        """Measure one window, run its rounds and score it."""
        with serial_blas():
            hosts, groups = [SensorHost(job) for job in jobs], VarianceGroups.of_bands(jobs[0].prior.edges)
            for host in hosts:
                host.start(rounds.method)
            ending = rounds.fuse(lambda belief: [host.exchange(belief) for host in hosts], groups)
            return ending, [host.finish(ending) for host in hosts]

    def upload(self, job: Job, model: Model) -> tuple[Ending, list[Report]]:
        """The same, where the fusion centre does all the decoding. The job is for all sensors."""
        with serial_blas():
            ending, report = SensorHost(job).upload(model)
            return ending, [report]

    def share(self, value: Any) -> Any:
        """What to pass to `spread` in place of a value that many calls need."""
        return value

    def spread(self, calls: Iterable[Call], workers: int, needed: float = 0) -> Iterator[Any]:
        """The results, as they come, of independent calls of `needed` bytes, up to `workers` at a time."""
        return (function(*arguments) for function, arguments in calls)


@cache
def warm_up() -> None:
    """Load the compiled kernels of a usual round, by running a few tiny ones."""
    prior, power = BernoulliGaussian().mixture(1, 40), np.ones((1, 1))
    for ensemble in (Ensemble("gaussian", (40,), lazy_rounds=rounds) for rounds in (0, 1)):
        operator = ensemble.draw(Streams(0), np.arange(1), np.array([30]), power, prior.edges)
        likelihood = Gaussian(operator.forward(np.eye(1, 40)), operator.starts, np.zeros(1))
        data = Measurements(ensemble, operator, likelihood, prior.edges, power)
        Joint(max_rounds=20).decode(Received(data, prior, True))
