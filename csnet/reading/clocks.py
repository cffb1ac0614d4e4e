"""Finding a table's time columns, and placing its rows on a regular grid."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from csnet.reading.tables import Table
from sensors.arrays import Floats, Ints

UNITS = {
    "s|secs?|seconds?": 1.0,
    "ms|msec|millis(econds?)?": 1e-3,
    "us|μs|micros(econds?)?": 1e-6,
    "ns|nanoseconds?": 1e-9,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "d|days?": 86400.0,
}
UNIT = "|".join(UNITS)
# These match names in small letters, with a space between words. The second kind may also name a sensor.
TIME = r"((elapsed|unix|epoch|utc|local|date|sample) ?)?(time ?(stamp)?|date|elapsed|zeit|datum)"
TIME += rf"( in)? ?({UNIT}|utc)?|t ({UNIT})|year|month|day|hour|minute|seconds?"
MAYBE_TIME = rf"{UNIT}|t|ts|n|id|.*(time|date|epoch|index|idx|sample|step|frame|tick|record|row|unnamed).*"
DATE = re.compile(
    r"\d+[-/.]\d+[-/.]\d+|\d{4}-\d\d$|\d+:\d\d|\d+[- ][a-z]{3,9}[- ]\d|[a-z]{3,9} \d+,? \d{4}", re.I
)
DAYS = [f"%{a}{s}%{b}{s}%{y}" for a, b in ("dm", "md") for s in "/-" for y in "Yy"] + ["%y-%m-%d"]
DAYS += ["%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", ""]
HOURS = ["", "%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"]


@dataclass(frozen=True, eq=False)
class Clock:
    column: int
    times: Floats  # one a row
    seconds: float | None  # in a unit of `times`


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def find_clock(table: Table, indexes: list[int], sensors: list[int]) -> tuple[list[int], Clock | None]:
    """All columns that tell time or count rows, and the best. `sensors` are those that the user asked for."""
    names = {column: words(table.header[column]) for column in table.frame}
    dated = [column for column in names if _is_dated(table.frame[column])]
    named = [c for c in names if c not in dated and re.fullmatch(TIME, names[c])]
    others = [c for c in names if c not in dated + named + sensors and table.frame[c].dtype.kind in "iuf"]
    counters = [c for c in others if _counts(table, c, alone=not dated + named)]
    counters.sort(key=lambda column: not _unit(names[column]))
    counters += [c for c in indexes if c in others and c not in counters]
    table.notes += [
        f"column {table.name(c)} was taken for time or a row count, not a sensor" for c in counters
    ]
    found = dated + named + counters
    parts = {names[c]: c for c in named if names[c] in ("year", "month", "day", "hour", "minute", "second")}
    if dated:
        return found, _dates(table, dated)
    if {"year", "month", "day"} <= set(parts):
        stamps = pd.to_datetime({part: table.numbers(c) for part, c in parts.items()}, errors="coerce")
        return found, Clock(parts["day"], _seconds(stamps), 1.0)
    usable = named + [c for c in counters if c not in indexes or table.frame[c].is_unique]
    if not usable:
        return found, None
    column = max(usable[: len(named) or 1], key=lambda c: table.frame[c].nunique() if named[1:] else 0)
    if named and not _unit(names[column]):
        table.notes.append(f"column {table.name(column)} names no unit of time, as time_s or time_days would")
    return found, Clock(column, table.numbers(column), _unit(names[column]))


def _unit(name: str) -> float | None:
    pattern = "(.* |time|timestamp|elapsed)?({})"
    return next((size for unit, size in UNITS.items() if re.fullmatch(pattern.format(unit), name)), None)


def _is_dated(cells: Any) -> bool:
    if cells.dtype.kind != "O":
        return cells.dtype.kind in "mM"
    return bool(
        np.mean([bool(DATE.match(str(cell).strip())) for cell in cells.dropna()[:9]] or [False]) > 0.5
    )


def _counts(table: Table, column: int, alone: bool) -> bool:
    """Whether the numbers behave like time. The less the name suggests it, the more regular they must be."""
    name, values = words(table.header[column]), table.frame[column].dropna().to_numpy(dtype=np.float64)
    first, hinted = alone and column == table.frame.columns[0], re.fullmatch(MAYBE_TIME, name)
    if len(values) < 3 or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    if not (first or hinted):
        return bool((steps == 1).all())
    spacing = np.diff(np.unique(values))
    if len(spacing) < 2:
        return False
    even = np.mean(np.isclose(spacing, np.median(spacing), rtol=0.01, atol=0)) >= 0.8
    rising, shuffled = (steps > 0).all(), len(spacing) >= max(10, 0.9 * len(steps))
    if even and (rising or shuffled or (steps < 0).all()):
        return True
    if rising and len(steps) > 6 and (not name or (hinted and (alone or len(name) > 1))):
        return True
    if first and rising:
        table.notes.append(
            f"column {table.name(column)} only rises, but was kept; if it is time, call it time"
        )
    return False


def _seconds(stamps: Any) -> Floats:
    return np.asarray((stamps - stamps.min()).dt.total_seconds(), dtype=np.float64)


def _dates(table: Table, dated: list[int]) -> Clock:
    firsts = {column: str(next(iter(table.frame[column].dropna()), "")).strip() for column in dated}
    hours = [column for column in dated if re.match(r"\d+:\d\d", firsts[column])]
    column = next((c for c in dated if c not in hours), dated[0])
    cells = table.frame[column]
    split = hours and column not in hours and (":" not in firsts[column] or cells.dtype.kind == "M")
    if cells.dtype.kind in "mM" and not split:
        return Clock(column, _seconds(cells), 1.0)
    text = cells.astype(str).str.strip()
    if split:
        text += " " + table.frame[hours[0]].astype(str).str.strip().str.replace(r"^(\d:)", r"0\1", regex=True)

    def parse(form: str, count: int | None = None) -> Any:
        return pd.to_datetime(text[:count], format=form, errors="coerce", utc=True)

    forms = ["ISO8601"] + [f"{day} {hour}".strip() for day, hour in product(DAYS, HOURS) if day or hour]
    readings = [_seconds(parse(form)) for form in forms if parse(form, 3).notna().any()]
    whole = sorted((times for times in readings if not np.isnan(times).any()), key=np.max)
    if not whole:
        bad = min(map(np.isnan, readings), key=np.sum, default=[True])
        raise table.refusal(
            column, bad, "is not a date like the others; write 2024-01-31 13:45:00, or delete the row"
        )
    times = whole[0]
    if not np.array_equal(times, whole[-1]):
        if not 0 < np.diff(np.unique(times)).max(initial=0) < 86400:
            raise table.refusal(
                column, [True], "may have the day or the month first; write dates as 2024-01-31"
            )
        table.notes.append("day and month were read in the order that leaves no day out")
    if column in hours:  # without a date, only the order of the rows tells where midnight is
        times = np.unwrap(times, period=86400)
        if np.ptp(whole[0]) > 43200 and np.diff(times).min() < 0 < np.diff(times).max():
            raise table.refusal(column, [True], "has no date, and the rows are not in order; add the date")
    return Clock(column, times, None if re.fullmatch(r"\d+:\d\d", text.iloc[0]) else 1.0)


def place_rows(table: Table, clock: Clock) -> tuple[Ints, float | None]:
    """Each row's sample number, with room left for missing rows, and the seconds between samples."""
    if np.isnan(clock.times).any():
        raise table.refusal(
            clock.column, np.isnan(clock.times), "is not a time; fill it in or delete the row"
        )
    times = np.unique(clock.times)
    rank, steps = np.searchsorted(times, clock.times), np.diff(times)
    if not len(steps):
        return rank, None
    step = steps[np.rint(steps / np.quantile(steps, 0.5, method="lower")) == 1].mean()
    strides = np.rint(steps / step)
    if strides.min() < 1 or (np.abs(steps / step - strides)[strides < 10] > 0.35).any():
        table.notes.append(
            f"times are uneven (steps of {steps.min():g} to {steps.max():g}); rows were read as evenly spaced"
        )
        return rank, None
    if strides.sum() > 10 * len(times):
        jump = rank == strides.argmax() + 1
        raise table.refusal(
            clock.column, jump, "follows a gap far longer than the data; correct it or split the table"
        )
    if missing := int(strides.sum()) - len(steps):
        table.notes.append(f"rows missing from the time grid, inserted as gaps: {missing}")
    seconds = float(f"{step * clock.seconds:.9g}") if clock.seconds else None
    if seconds and seconds > 27 * 86400 and np.ptp(steps):  # months and years have no one length
        seconds = None
    return np.concatenate([[0], np.cumsum(strides)]).astype(np.int64)[rank], seconds
