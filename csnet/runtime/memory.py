"""Refusing, before anything starts, what cannot fit in memory."""

from collections.abc import Sequence
from pathlib import Path

import psutil

from sensors.errors import InputError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_memory() -> float:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    return float(min(psutil.virtual_memory().available, float("inf") if limit == "max" else int(limit)))


def check_memory(groups: Sequence[float], nodes: Sequence[float]) -> None:
    """`groups` need these bytes, and are dealt out in turn to `nodes` that have those."""
    for place, available in enumerate(nodes):
        needed = sum(groups[place :: len(nodes)])
        if needed > available:
            raise InputError(
                f"this needs about {needed / 1e9:,.1f} GB on a node that has {available / 1e9:,.1f} GB; "
                "lower signal.n, sensors.count or fusion.max_rounds, or add nodes"
            )
