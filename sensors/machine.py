"""The CPUs and the memory that this process may really use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
MEMORY_FILES = [  # of cgroups v2 and v1: the limit, the use, and the lines that count the file cache in it
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
]
QUOTA_FILES = [["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]]


def available_cpus() -> int:
    counts = [os.process_cpu_count() or 1]  # which knows of affinity, but of no cgroup
    for group in _cgroups("cpu"):
        for names in QUOTA_FILES:
            with suppress(OSError, ValueError):  # no such version, or "max"
                quota, period = (int(word) for name in names for word in (group / name).read_text().split())
                counts += [math.ceil(quota / period)] * (quota > 0)
    return min(counts)


def available_memory() -> float:
    """In bytes: the least that the machine, any cgroup and `ulimit -v` leave."""
    free = [psutil.virtual_memory().available]
    for group in _cgroups("memory"):
        for limit, use, cache in MEMORY_FILES:
            with suppress(OSError, ValueError):
                room = int((group / limit).read_text())
                with suppress(OSError):  # some sandboxes show the limit alone
                    counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                    room -= int((group / use).read_text()) - sum(int(counts.get(name, 0)) for name in cache)
                free.append(room)
    return float(max(min(*free, address_space()), 0))


def address_space() -> float:
    """The bytes that `ulimit -v` leaves."""
    process = psutil.Process()
    if not hasattr(process, "rlimit") or (limit := process.rlimit(psutil.RLIMIT_AS)[0]) < 0:
        return math.inf
    return float(limit - process.memory_info().vms)


def default_threads() -> int:
    """OMP_NUM_THREADS may list a number for each level of nesting; the first is ours."""
    stated = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cpus = available_cpus()
    return min(int(stated) or cpus, cpus) if stated.isdecimal() else cpus


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of all above it, since the limits of each one apply."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            path = Path(name.lstrip("/"))
            yield from (CGROUPS / (controllers and controller) / part for part in (path, *path.parents))
