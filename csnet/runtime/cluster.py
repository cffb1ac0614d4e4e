"""The backend that places the actors on a running Ray instance."""

from collections.abc import Sequence
from typing import Any

import ray
from ray.exceptions import RayActorError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from csnet.runtime.actors import FusionActor, PlannerActor, SensorActor
from csnet.runtime.backend import WorkerLost
from csnet.runtime.memory import available_memory
from csnet.simulation.hosts import FusionOrder, GroupOrder, GroupReport
from fusion.centre import Ending


class RayBackend:
    """Actors hold no CPU: ones that did would wait for ever, silently, once they outnumbered the CPUs."""

    def __init__(self) -> None:
        self.planner: Any = None
        self.fusion: Any = None
        self.sensors: list[Any] = []
        self.attempt = 0

    def capacity(self) -> int:
        return max(int(sum(node["Resources"].get("CPU", 0) for node in _nodes())), 1)

    def memory(self) -> list[float]:
        nodes = _nodes()
        here = ray.get_runtime_context().get_node_id()
        return [
            available_memory() if node["NodeID"] == here else node["Resources"]["memory"] for node in nodes
        ]

    def ask_planner(self, method: str, *arguments: Any) -> Any:
        self.planner = self.planner or _start(PlannerActor)
        return self._get(self.planner.ask.remote(method, *arguments))

    def prepare(self, groups: int) -> None:
        if self.fusion and len(self.sensors) == groups:
            return
        nodes = _nodes()
        for actor in self.sensors[groups:]:
            ray.kill(actor)
        self.sensors[groups:] = []
        self.sensors += [_start(SensorActor, nodes[g % len(nodes)]) for g in range(len(self.sensors), groups)]
        self.fusion = self.fusion or _start(FusionActor)
        threads = max(self.capacity() // groups, 1)
        self._get(
            [
                self.fusion.prepare.remote(self.sensors),
                *(actor.prepare.remote(threads) for actor in self.sensors),
            ]
        )

    def decode(self, groups: Sequence[GroupOrder], fusion: FusionOrder) -> tuple[Ending, list[GroupReport]]:
        self.attempt += 1
        ticket = groups[0].streams.trial, groups[0].streams.window, self.attempt
        self._get(
            [actor.acquire.remote(ticket, order) for actor, order in zip(self.sensors, groups, strict=True)]
        )
        ending = self._get(self.fusion.fuse.remote(ticket, fusion))
        return ending, self._get([actor.report.remote(ticket) for actor in self.sensors])

    def close(self) -> None:
        for actor in filter(None, [self.planner, self.fusion, *self.sensors]):
            ray.kill(actor)
        self.planner, self.fusion, self.sensors = None, None, []

    def _get(self, references: Any) -> Any:
        try:
            return ray.get(references)
        except RayActorError as error:
            self.close()
            raise WorkerLost(str(error).splitlines()[0]) from None
        except RayTaskError as error:
            raise error.cause from None


def _nodes() -> list[dict[str, Any]]:
    """The living nodes that have CPUs: a cluster's head often has none, to keep work off it."""
    alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    return [node for node in alive if node["Resources"].get("CPU")] or alive


def _start(actor: type, node: dict[str, Any] | None = None) -> Any:
    strategy = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) if node else None
    return ray.remote(actor).options(num_cpus=0, scheduling_strategy=strategy).remote()
