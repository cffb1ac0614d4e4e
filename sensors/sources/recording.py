"""Real signals, as every reader gives them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sensors.arrays import Floats


@dataclass(frozen=True, eq=False)
class Recording:
    values: Floats  # (sensors, samples), or (sensors, height, width) for pictures; NaN marks a gap
    names: list[str]
    # Writes values of the same shape as the input was written, to a path without a suffix; gives the files.
    save: Callable[[Floats, Path], list[Path]]
    sample_seconds: float | None = None  # where the input says so
    peak: float | None = None  # of a picture: the value of white
