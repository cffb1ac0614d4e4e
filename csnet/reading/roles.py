"""Which of a table's columns tell the time, and which say whose reading a row is."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from csnet.reading.dates import clock_changes, seconds_of
from csnet.reading.layout import DATE
from csnet.reading.tables import Table
from sensors.arrays import Floats

UNITS = {"s|secs?|seconds?": 1.0, "ms|msec|millis(econds?)?": 1e-3, "us|μs|micros(econds?)?": 1e-6}
UNITS |= {"ns|nanoseconds?": 1e-9, "mins?|minutes?": 60.0, "h|hrs?|hours?": 3600.0, "d|days?": 86400.0}
UNIT = "|".join(UNITS)
# These match names in small letters, with a space between words. The second kind may also name a sensor.
TIME = r"((elapsed|unix|epoch|utc|local|date|sample) ?)?(time ?(stamp)?|date|elapsed|zeit|datum)"
TIME += rf"( in)? ?({UNIT}|utc)?|t ({UNIT})|year|month|day|hour|minute|seconds?|yyyymmdd\w*"
MAYBE_TIME = (
    rf"{UNIT}|t|ts|n|id|.*(time|date|epoch|index|idx|unnamed|\b(sample|step|frame|tick|record|row)).*"
)
PARTS = {"year": "yy|yyyy|yr", "month": "mm|mo", "day": "dd|dy"}
PARTS |= {"hour": "hh|hr", "minute": "mm|mn|min", "second": "ss|sec"}
SENSOR = "(sensor|mote|node|channel|station|device|lead|series|tag|site|room|entity)"
SENSOR += " ?(id|name|no|number)?|id|name"
QUANTITY = r"(variable|quantity|parameter|metric|field) ?(id|name|type|code)?"
HOURS = r"\d\d?:\d\d|[012]\d\.[0-5]\d\.[0-5]\d$"


class Clock(NamedTuple):
    column: int
    times: Floats  # one a row
    seconds: float | None  # in a unit of `times`
    origin: float = 0.0  # the Unix time at which they are zero, if they are dates
    changes: int = 0  # of the clocks, which were undone


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def time_columns(table: Table, indexes: int, sensors: list[int]) -> tuple[list[int], list[int], list[int]]:
    """Those that tell the time, the best first; those of its parts, from the year down; those that count."""
    names = {column: words(table.header[column]) for column in table.cells if column not in sensors}
    dated = sorted((c for c in names if _is(table, c, DATE)), key=lambda c: _is(table, c, r"\d+:\d\d"))
    parts: list[int] = []
    for index, (part, short) in enumerate(PARTS.items()):
        found = [c for c in names if c not in parts and re.fullmatch(f"{part}|{short}", names[c])]
        parts += found[: len(parts) == index]
    parts *= len(parts) > 2
    named = [c for c in names if c not in dated and re.fullmatch(TIME, names[c]) and table.kinds(c)]
    others = [c for c in names if c not in dated + named + parts]
    counters = [c for c in others if c < indexes or _counts(table, c, names[c], not dated + named + parts)]
    return dated + named + parts, [] if dated else parts, sorted(counters, key=lambda c: not _unit(names[c]))


def clock_of(table: Table, columns: list[int], parts: list[int]) -> Clock:
    stamps = table.cells[first := parts[2] if parts else columns[0]]
    if parts:
        stamps = pd.to_datetime(
            pd.DataFrame([table.numbers(c)[0] for c in parts], list(PARTS)[: len(parts)]).T, errors="coerce"
        )
    elif _is(table, first, DATE):
        stamps = stamps if stamps.dtype.kind in "mM" and not columns[1:] else table.text(first)
        for c in [c for c in columns[1:] if _is(table, c, HOURS) and not _is(table, first, r".*\d:\d\d")][:1]:
            stamps = stamps + " " + table.text(c).str.replace(r"^(\d\d)\.(\d\d)\.", r"\1:\2:", regex=True)
    elif _is(table, first, r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?$"):
        stamps = table.text(first).str.replace(r"^(\d{8})(\d)", r"\1T\2", regex=True)
    else:
        first = max(columns, key=lambda c: table.cells[c].nunique()) if columns[1:] else first
        times, name = table.numbers(first)[0], words(table.header[first])
        return Clock(first, times, _unit(name) or _evident_unit(times[~np.isnan(times)], name))
    times, origin, zones = seconds_of(table, first, stamps)
    moved, unit = clock_changes(times, origin, zones), None if _is(table, first, r"\d+:\d\d$") else 1.0
    return Clock(first, times - moved, unit, origin, int(np.count_nonzero(np.diff(moved))))


def id_columns(table: Table, columns: list[int], times: Floats) -> list[int]:
    """Of these: the sensor's and perhaps the quantity's, if the table is long."""
    order = np.argsort(times, kind="stable")

    def takes_turns(column: int, named: bool) -> bool:
        """Without a name that says so, each id must also keep a pace that the rows do not."""
        ids = pd.factorize(table.cells[column])[0][order]
        count, own = ids.max() + 1, np.diff(times[order][np.argsort(ids, kind="stable")])
        turns = 1 < count <= min(np.count_nonzero(np.diff(ids)), 0.6 * len(ids))
        return bool(turns and (named or _even(own[own >= 0], 0.2))) or (named and count == 1)

    named = (
        [c for c in columns if re.fullmatch(kind, words(table.header[c]))] for kind in (SENSOR, QUANTITY)
    )
    found = [c for own in named for c in [c for c in own if takes_turns(c, True)][:1]]
    unnamed = columns[:8] * (not found and not _even(np.diff(times[order]), 0.2))
    return (found + [c for c in unnamed if takes_turns(c, False)][:1])[: len(columns) - 1]


def _even(steps: Floats, tolerance: float) -> bool:
    usual = np.median(steps) if len(steps := steps[~np.isnan(steps)]) else 0
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= tolerance * usual) >= 0.75)


def _unit(name: str) -> float | None:
    pattern = "(.* |time|timestamp|elapsed)?({})"
    return next((size for unit, size in UNITS.items() if re.fullmatch(pattern.format(unit), name)), None)


def _evident_unit(times: Floats, name: str) -> float | None:
    """Of Unix times, or a spreadsheet's days: whose step is round in seconds, and not in itself."""
    least, steps = times.min(initial=np.inf), np.diff(np.unique(times[:1000]))
    step = float(np.median(steps)) if len(steps) else 0.0
    odd = abs(step - round(step, 3)) > 1e-5 and abs(8640 * step - max(round(8640 * step), 1)) < 0.02
    unix = (unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if 3e8 < unit * least < 4e9)
    return 86400.0 if 3e4 < least < 6e4 and (odd or "date" in name) else next(unix, None)


def _is(table: Table, column: int, pattern: str) -> bool:
    """Whether most of its first cells are spelt so."""
    cells = table.cells[column].iloc[:1000].dropna()[:9]
    typed = pattern == DATE and cells.dtype.kind in "mM"
    return typed or 2 * sum(bool(re.match(pattern, cell.strip())) for cell in cells.astype("str")) > len(
        cells
    )


def _counts(table: Table, column: int, name: str, alone: bool) -> bool:
    """Whether the numbers behave like time. The less the name suggests it, the more regular they must be."""
    first, hinted = alone and column == table.cells.columns[0], re.fullmatch(MAYBE_TIME, name)
    values = table.head(column)
    steps, spacing = np.diff(values), np.diff(np.unique(values))
    ordered = abs(np.sign(steps).sum()) == len(steps) or len(spacing) >= max(10, 0.9 * len(steps))
    rising = (steps > 0).all() and len(steps) > 6 and (not name or (hinted and (alone or name[1:])))
    regular = (first or hinted) and ((ordered and _even(spacing, 0.01)) or rising)
    return len(spacing) > 1 and bool(regular or np.mean(steps == 1) > 0.98)
