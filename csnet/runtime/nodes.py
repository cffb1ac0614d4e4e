"""The nodes of a running Ray, at the size that this job may use."""

from collections.abc import Sequence
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from csnet.errors import WorkerLost
from csnet.model.memory import Node, placed
from sensors.machine import available_cpus, available_memory

PROCESS_BYTES = 2e8  # of a worker with its libraries loaded, before it holds anything


def living_nodes(private: bool) -> list[Node]:
    """Those that have CPUs: a cluster's head often has none, to keep work off it."""
    context = ray.get_runtime_context()
    alive = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}  # type: ignore[no-untyped-call]
    if (here := context.get_node_id()) not in alive:
        raise WorkerLost("Ray's node on this machine has died")
    if context.worker.mode == ray.WORKER_MODE:  # inside a caller's task or actor, its share is all there is
        alive = {here: alive[here] | {"CPU": 1} | context.get_assigned_resources()}  # type: ignore[no-untyped-call]
    nodes = []
    for name in [name for name in alive if alive[name].get("CPU")] or alive:
        cpus, memory = alive[name].get("CPU", 1), alive[name].get("memory", 0)
        if name == here:
            cpus = min(cpus, available_cpus())
            memory = available_memory() if private else min(memory, available_memory())
        # Workers' own libraries may take half of the memory at most.
        nodes.append(Node(max(int(min(cpus, memory / 2 / PROCESS_BYTES)), 1), memory, name))
    return nodes


def slots(nodes: Sequence[Node], workers: int, needed: float) -> list[Node]:
    """A node for each of up to `workers` calls at a time, as far as there is memory for them."""
    each = needed + PROCESS_BYTES
    room = sum(int(node.memory / (each + 1)) for node in nodes)  # a byte to spare, for rounding
    return placed([each] * max(min(workers, room), 1), nodes)


def on(node: Node | None, soft: bool = False) -> dict[str, Any]:
    """The options of an actor or a task that runs there, and holds no CPU."""
    return {"num_cpus": 0, "scheduling_strategy": node and NodeAffinitySchedulingStrategy(node.id, soft=soft)}
