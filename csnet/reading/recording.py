"""Real signals, as every reader gives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sensors.arrays import Floats
from sensors.errors import InputError

MAX_VALUES = 250_000_000  # 2 GB as float64
Columns = Sequence[str | int] | None


@dataclass(frozen=True, eq=False)
class Recording:
    values: Floats  # (sensors, samples), or (sensors, height, width) for pictures; NaN marks a gap
    names: list[str]
    # Writes values of the same shape as the input was written, to a path without a suffix; gives the files.
    save: Callable[[Floats, Path], list[Path]]
    sample_seconds: float | None = None  # where the input says so
    peak: float | None = None  # of a picture: the value of white
    notes: list[str] = field(default_factory=list)  # what the user should be told about the reading
    like: Callable[[Floats], Any] = np.asarray  # values in the input's own form: an array or a DataFrame

    def __post_init__(self) -> None:
        for name, signal in zip(self.names, self.values, strict=True):
            if np.isinf(signal).any():
                raise InputError(f"sensor {name}: contains infinity")


def check_size(count: float) -> None:
    if count > MAX_VALUES:
        raise InputError(f"more than the limit of {MAX_VALUES:,} values; split it into parts")


def plain(name: object) -> str:
    """A name as it is compared: without case and spaces."""
    return "".join(str(name).split()).casefold()


def listed(names: Sequence[object], between: str = ", ") -> str:
    return between.join(map(str, names[:20])) + (f", ... ({len(names)} in all)" if len(names) > 20 else "")


def pick(names: list[str], columns: Columns) -> list[int]:
    """The places of the wanted sensors among `names`."""
    if columns is None:
        return list(range(len(names)))
    places = {plain(name): place for place, name in enumerate(names)} | {n: p for p, n in enumerate(names)}
    picked = [places.get(str(column), places.get(plain(column), -1)) for column in columns]
    if -1 in picked:
        raise InputError(f"no sensor is called {columns[picked.index(-1)]!r}; there are: {listed(names)}")
    if not picked or len(set(picked)) < len(picked):
        raise InputError("`columns` must name at least one sensor, and each only once")
    return picked


def numbered(count: int, prefix: str = "") -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def with_ending(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)
