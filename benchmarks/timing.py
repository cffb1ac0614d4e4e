"""What every benchmark shares."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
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


def race(contestants: Mapping[str, Callable[[], Any]], repeats: int = 5) -> dict[str, Timed]:
    """Median times. Contestants take turns, after one call each that loads and compiles what they need."""
    values = {name: call() for name, call in contestants.items()}
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(repeats):
        for name, call in contestants.items():
            time.sleep(0.2)  # BLAS threads spin after a call, which would slow whoever is next
            started = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - started)
    return {name: Timed(statistics.median(times[name]), values[name]) for name in contestants}
