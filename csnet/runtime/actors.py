"""The three kinds of Ray actor: planner, sensors and fusion."""

from collections.abc import Callable, Sequence
from typing import Any

import ray

from csnet.runtime.local import LocalBackend, warm_up
from csnet.simulation.hosts import FusionOrder, GroupOrder, GroupReport, SensorHost, run_fusion
from fusion.centre import Ending
from sensors.compiled import serial_blas, use_threads
from sensors.errors import WorkerLost
from sensors.messages import Belief, Evidence, decode, encode

Ticket = tuple[int, int, int]  # trial, window, attempt


class PlannerActor:
    def __init__(self) -> None:
        self.backend = LocalBackend()

    def ask(self, method: str, *arguments: Any) -> Any:
        return self.backend.ask_planner(method, *arguments)


class SensorActor:
    def __init__(self) -> None:
        self.host = SensorHost()
        self.ticket: Ticket | None = None
        self.round = -1

    def prepare(self, threads: int) -> str:
        """Gives the node that the actor is on."""
        use_threads(threads)
        serial_blas()  # for the life of the actor
        warm_up()
        return str(ray.get_runtime_context().get_node_id())

    def acquire(self, ticket: Ticket, order: GroupOrder) -> None:
        self.host.acquire(order)
        self.ticket, self.round = ticket, -1

    def exchange(self, ticket: Ticket, message: bytes | None) -> bytes:
        belief = None if message is None else decode(message, Belief)
        self._expect(ticket, belief.round if belief else 0)
        return encode(self.host.exchange(belief))

    def report(self, ticket: Ticket) -> GroupReport:
        self._expect(ticket, self.round + 1)
        return self.host.report()

    def _expect(self, ticket: Ticket, round: int) -> None:
        """Never answer from the state of another window, or from none."""
        if ticket != self.ticket or round <= self.round:
            raise WorkerLost(
                f"asked for round {round} of {ticket}, but at round {self.round} of {self.ticket}"
            )
        self.round = round


class FusionActor:
    def prepare(self, sensors: Sequence[Any], threads: int) -> None:
        self.sensors = sensors
        use_threads(threads)
        warm_up()

    def host(self, groups: Sequence[GroupOrder], order: FusionOrder) -> tuple[Ending, list[GroupReport]]:
        """Upload mode."""
        return LocalBackend().decode(groups, order)

    def fuse(self, ticket: Ticket, order: FusionOrder) -> Ending:
        latest: dict[int, Evidence] = {}

        def exchange(belief: Belief | None) -> list[Evidence]:
            groups = order.solo_groups if belief and belief.solo else range(len(self.sensors))
            message = belief and encode(belief)
            replies = ray.get([self.sensors[group].exchange.remote(ticket, message) for group in groups])
            latest.update(zip(groups, (decode(reply, Evidence) for reply in replies), strict=True))
            return list(latest.values())

        return run_fusion(order, exchange)


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """As a Ray task: one of several at work on a node, so on one thread."""
    use_threads(1)
    return function(*arguments)
