"""What a report is made of, whatever shows it, and how it writes numbers."""

from dataclasses import dataclass

import numpy as np

from csnet.results.totals import UNITS
from sensors.arrays import Floats


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    brief: bool = True  # whether the terminal shows it, besides the report


@dataclass(frozen=True)
class Description:
    title: str
    answer: list[str]  # what to conclude, and what to do
    setting: list[str]  # what was run
    tables: list[Table]
    notes: list[str]


def number(value: float) -> str:
    if np.isnan(value):
        return "-"
    if 1000 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:.4g}" if abs(value) >= 1e-3 else f"{value:.3g}"


def level(value: float) -> str:
    """In decibels, without the unit."""
    return "exact" if value <= -300 else f"{value:.1f}"


def size(count: float) -> str:
    step = min(int(np.log10(max(count, 1)) // 3), 4)
    return f"{count / 1000**step:.4g} {['B', 'kB', 'MB', 'GB', 'TB'][step]}"


def duration(seconds: float) -> str:
    unit = next((name for name, length in UNITS.items() if seconds >= 2 * length), "seconds")
    return f"{seconds / UNITS[unit]:.3g} {unit}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def span(values: Floats, form: str = ".3g") -> str:
    return " to ".join(dict.fromkeys(format(value, form) for value in (values.min(), values.max())))
