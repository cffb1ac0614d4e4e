"""The three kinds of Ray actor: planner, sensors and fusion."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import ray
from threadpoolctl import threadpool_limits

from csnet.errors import WorkerLost
from csnet.model.model import Model
from csnet.runtime.printing import recording, relayed
from csnet.runtime.shipping import Sources, copied, shipped
from csnet.simulation.backend import Backend, warm_up
from csnet.simulation.batches import BatchedHost, host_of
from csnet.simulation.hosts import SensorHost
from csnet.simulation.jobs import Job, Report
from fusion.centre import Rounds
from fusion.reconstruction import Ending
from sensors.compiled import serial_blas, use_threads
from sensors.messages import Belief, Evidence, decode, encode
from sensors.method import Method
from sensors.priors.groups import VarianceGroups

Ticket = tuple[int, int, int]  # trial, window, attempt


class Actor:
    def __init__(self, sources: Sources) -> None:
        shipped.receive(sources)

    @relayed
    def ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with serial_blas():
            return copied(partial(function, *arguments))()  # a method's own arrays too


class PlannerActor(Actor):
    """It is only asked."""


class SensorActor(Actor):
    def __init__(self, sources: Sources) -> None:
        super().__init__(sources)
        self.host: SensorHost | BatchedHost | None = None
        self.ticket: Ticket | None = None
        self.round = -1

    @relayed
    def prepare(self, threads: int, backwards: bool) -> str:
        """Gives the node that the actor is on."""
        use_threads(threads)
        warm_up(backwards)
        threadpool_limits(1, user_api="blas")  # for the life of the actor
        return str(ray.get_runtime_context().get_node_id())

    @relayed
    def start(self, ticket: Ticket, job: Job, method: Method) -> None:
        self.host, self.ticket, self.round = host_of(copied(job)), ticket, -1
        self.host.start(method)

    def exchange(self, ticket: Ticket, message: bytes | None) -> bytes:
        belief = None if message is None else decode(message, Belief)
        with recording():
            return encode(self._host(ticket, belief.round if belief else 0).exchange(belief))

    @relayed
    def finish(self, ticket: Ticket, ending: Ending) -> Report:
        host, self.host = self._host(ticket, self.round + 1), None  # which frees its matrices
        return host.finish(ending)

    def _host(self, ticket: Ticket, round: int) -> SensorHost | BatchedHost:
        """Never answer from the state of another window, or from none."""
        if not self.host or ticket != self.ticket or round <= self.round:
            raise WorkerLost(
                f"asked for round {round} of {ticket}, but at round {self.round} of {self.ticket}"
            )
        self.round = round
        return self.host


class FusionActor(Actor):
    @relayed
    def prepare(self, sensors: Sequence[Any], threads: int) -> None:
        self.sensors = sensors
        use_threads(threads)
        if not sensors:  # it then hosts them itself
            warm_up()

    @relayed
    def upload(self, job: Job, model: Model | None) -> tuple[Ending, list[Report]]:
        """With no model, the last one stands."""
        if model:
            self.model = copied(model)
        return Backend().upload(copied(job), self.model)

    @relayed
    def fuse(self, ticket: Ticket, rounds: Rounds, edges: Any, solo: list[int]) -> Ending:
        """Only the groups in `solo` hear a belief that is meant for the lead alone."""
        latest: dict[int, Evidence] = {}

        def exchange(belief: Belief | None) -> list[Evidence]:
            groups = solo if belief and belief.solo else range(len(self.sensors))
            message = belief and encode(belief)
            replies = ray.get([self.sensors[group].exchange.remote(ticket, message) for group in groups])
            latest.update(zip(groups, (decode(reply, Evidence) for reply in replies), strict=True))
            return list(latest.values())

        return cast(Rounds, copied(rounds)).fuse(exchange, VarianceGroups.of_bands(edges.copy()))


@relayed
def call(sources: Sources, function: Callable[..., Any], *arguments: Any) -> Any:
    """As a Ray task: one of several at work on a node, so on one thread."""
    shipped.receive(sources)
    use_threads(1)
    return function(*copied(arguments))
