"""What every benchmark shares."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Row:
    case: str
    ours: str
    other: str
    ratio: str
    aim: str = ""


@dataclass(frozen=True)
class Timed:
    seconds: float
    value: Any

    def __str__(self) -> str:
        return duration(self.seconds)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def peak_bytes() -> int:
    """Of this process alone: `getrusage` would count its parent's peak too."""
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def race(contestants: Mapping[str, Callable[[], Any]], repeats: int = 5) -> dict[str, Timed]:
    """Median times, after one call each that loads, compiles and touches what it needs."""
    timed = {}
    for name, call in contestants.items():
        time.sleep(0.3)  # BLAS threads spin after a call, which would slow whoever is next
        value, times = call(), []
        for _ in range(repeats):
            started = time.perf_counter()
            call()
            times.append(time.perf_counter() - started)
        timed[name] = Timed(statistics.median(times), value)
    return timed
