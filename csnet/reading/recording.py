"""Real signals, as every reader gives them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sensors.arrays import Floats
from sensors.errors import InputError

MAX_VALUES = 250_000_000  # 2 GB as float64
MAX_BYTES = 4_000_000_000
ASSUMED = "Days and latency assume one sample a second; set signal.sample_seconds"
FORMATS = "text tables, also gzipped, workbooks, Parquet, .npy, .npz, .mat, WAV and pictures"
Columns = Sequence[str | int] | None


class Wishes(NamedTuple):
    """What the user says of an input: the scenario's keys of the same names."""

    columns: Columns = None
    exclude: Columns = None
    time: Columns = None
    quantity: str | None = None
    missing: Sequence[float | str] | None = None
    resample_seconds: float | None = None
    size: Sequence[int] | None = None
    aside: Columns = None  # like `exclude`, but they need not be there

    def picked(self, names: list[str], parts: Sequence[Sequence[str]] | None = None) -> list[int]:
        """The places of the wanted sensors. A part of a name, such as an id, stands for all that have it."""
        groups: dict[str, list[int]] = {}
        for place, own in enumerate(parts or []):
            for part in own:
                groups.setdefault(plain(part), []).append(place)

        whole = set(map(plain, names))
        known = whole | groups.keys()

        def places(columns: Sequence[str | int]) -> list[int]:
            alone = iter(pick(names, [c for c in columns if plain(c) in whole or plain(c) not in groups]))
            return [k for c in columns for k in ([next(alone)] if plain(c) in whole else groups[plain(c)])]

        unwanted = set(places([*(self.exclude or []), *(c for c in self.aside or [] if plain(c) in known)]))
        picked = [
            k
            for k in (range(len(names)) if self.columns is None else places(self.columns))
            if k not in unwanted
        ]
        if not picked or len(set(picked)) < len(picked):
            raise InputError(
                "`columns` and `exclude` must leave at least one sensor, and name each only once"
            )
        return picked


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
        self.refuse(lambda signal: np.isinf(signal).any(), "contains infinity")

    def refuse(self, at_fault: Callable[[Floats], Any], problem: str) -> None:
        if names := [name for name, signal in zip(self.names, self.values, strict=True) if at_fault(signal)]:
            raise InputError(f"sensor {listed(names)}: {problem}")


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
    if unknown := [repr(column) for column, place in zip(columns, picked, strict=True) if place < 0]:
        raise InputError(f"no sensor is called {listed(unknown)}; there are: {listed(names)}")
    return picked


def as_cell(cell: Any) -> Any:
    """Keeps a spreadsheet from running the cell as a formula."""
    return "'" + cell if isinstance(cell, str) and re.match(r"\s*[-=+@]|[\t\r]", cell) else cell


def numbered(count: int, prefix: str = "") -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def with_ending(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)
