"""The place where the planner, the sensors and the fusion centre run: this process, unless overridden."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from csnet.model.memory import available_memory, check_memory
from csnet.model.model import Model
from csnet.simulation.batches import host_of
from csnet.simulation.hosts import SensorHost
from csnet.simulation.jobs import Job, Report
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
from sensors.steps.finishing import Finisher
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

    def launch(self, groups: int) -> None:
        """Begin to start what will be needed, and do not wait for it."""

    def prepare(self, groups: int) -> None:
        """Start what a window needs, so that start-up is not counted in a trial's time."""
        warm_up()

    def pass_messages(self, jobs: Sequence[Job], rounds: Rounds) -> tuple[Ending, list[Report]]:
        """Measure one window, run its rounds and score it."""
        with serial_blas():
            hosts, groups = [host_of(job) for job in jobs], VarianceGroups.of_bands(jobs[0].prior.edges)
            for host in hosts:
                host.start(rounds.method)
            ending = rounds.fuse(lambda belief: [host.exchange(belief) for host in hosts], groups)
            return ending, [host.finish(ending) for host in hosts]

    def upload(self, job: Job, model: Model) -> tuple[Ending, list[Report]]:
        """The same, where the fusion centre does all the decoding. The job is for all sensors."""
        with serial_blas():
            ending, report = SensorHost(job).upload(model)
            return ending, [report]

    def on_each(self, function: Callable[..., Any], common: Any, own: Sequence[Any]) -> list[Any]:
        """`function(common, one)` for each of `own`, side by side where the groups are."""
        return [function(common, one) for one in own]

    def share(self, value: Any) -> Any:
        """What to pass to `spread` in place of a value that many calls need."""
        return value

    def spread(self, calls: Iterable[Call], workers: int, needed: float = 0) -> Iterator[Any]:
        """The results, as they come, of independent calls of `needed` bytes, up to `workers` at a time."""
        return (function(*arguments) for function, arguments in calls)


@cache
def warm_up(backwards: bool = False) -> None:
    """Load the compiled kernels of a usual run, by running a few tiny ones.

    Where they have yet to be compiled, two processes that go opposite ways share the work.
    """
    prior, power = BernoulliGaussian().mixture(1, 40), np.ones((1, 1))
    for rounds in (1, 0) if backwards else (0, 1):
        ensemble = Ensemble("gaussian", (40,), lazy_rounds=rounds)
        operator = ensemble.draw(Streams(0), np.arange(1), np.array([30]), power, prior.edges)
        likelihood = Gaussian(operator.forward(np.eye(1, 40)), operator.starts, np.zeros(1))
        data = Measurements(ensemble, operator, likelihood, prior.edges, power)
        if backwards:
            Finisher(data, prior).solve(np.arange(1), np.arange(1), np.ones(1))
        Joint(max_rounds=20).decode(Received(data, prior, True))
