"""From dates, as they are written, to seconds."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from csnet.reading.tables import Table
from sensors.arrays import Floats

HOUR, DAY = 3600, 86_400
# A time is cut at its first colon, since each side has far fewer different values than the whole.
BEFORE = r"^(?P<day>.*?)[ T_,]*(?P<hour>\d\d?)$"
AFTER = r"(?i)^(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)? ?"
AFTER += r"(?P<zone>[a-z]{1,5})? ?(?P<offset>[-+]\d\d:?\d\d)? ?(?P<year>\d{4})?$"
DAYS = ["%Y-%m-%d", "%Y-%m", "%Y%m%d", "%d-%m-%Y", "%d-%m-%y", "%m-%d-%Y", "%m-%d-%y", "%y-%m-%d"]
DOTTED = 5  # of those: a date with dots never has its month first


def seconds_of(table: Table, column: int, stamps: Any) -> tuple[Floats, float, Any]:
    """From an origin, which is given as a Unix time. Also each one's zone, where it is only named."""
    parsed = stamps
    for count in (3, None) if stamps.dtype.kind not in "mM" else ():
        if (
            (parsed := pd.to_datetime(stamps[:count], format="ISO8601", errors="coerce", utc=True))
            .isna()
            .any()
        ):
            return _spelt(table, column, stamps.fillna("?"))
    return (parsed - parsed.min()).dt.total_seconds().to_numpy(), parsed.min().value / 1e9, 0


def _spelt(table: Table, column: int, text: Any) -> tuple[Floats, float, Any]:
    sides = compute.split_pattern(
        pa.array(text.where(text.str.contains(":"), text + " 0:00")), ":", max_splits=1
    )
    (left, before), (right, after) = (
        pd.factorize(compute.list_element(sides, k).to_pandas()) for k in (0, 1)
    )
    before, after = before.str.extract(BEFORE), after.str.extract(AFTER)
    second, offset = (
        after[part].str.replace(",", ".").str.replace(":", "").astype(float).fillna(0)
        for part in ("second", "offset")
    )
    hour, half = (
        before["hour"].astype(float).to_numpy()[left],
        after["half"].str.lower().map({"a": 0, "p": 12}).to_numpy(float)[right],
    )
    clock = 60 * (after["minute"].astype(float) - 60 * np.trunc(offset / 100) - np.fmod(offset, 100)) + second
    clock = clock.to_numpy()[right] + HOUR * np.where(np.isnan(half), hour, hour % 12 + half)
    which, days = pd.factorize(
        before["day"].fillna("?").take(left).array + after["year"].fillna("").radd(" ").take(right).array
    )
    days = pd.Index(days).str.strip()
    if days.tolist() == [""]:  # only the order of the rows tells where midnight is
        if np.ptp(clock) > DAY / 2 and not _in_order(np.unwrap(clock, period=DAY), 0):
            raise table.refusal(column, [True], "has no date, and the rows are not in order; add the date")
        return np.unwrap(clock, period=DAY), 0.0, 0
    forms = ["mixed"] if days[0].strip(" -./0123456789") else DAYS[: DOTTED if "." in days[0] else None]
    days = days if forms == ["mixed"] else days.str.replace(r"[/. ]+", "-", regex=True)
    dates = (pd.to_datetime(days, format=form, errors="coerce") - pd.Timestamp(0) for form in forms)
    readings = [each.total_seconds().to_numpy()[which] + clock for each in dates]
    if (bad := min(map(np.isnan, readings), key=np.sum)).any():
        raise table.refusal(column, bad, "is not a date like the others; write 2024-01-31 13:45:00")
    whole = sorted((times for times in readings if not np.isnan(times).any()), key=np.ptp)
    times, *others = [times for times in whole if _in_order(times, HOUR)] or whole
    if any(np.ptp(other - times) for other in others) and np.diff(np.unique(times)).max() >= DAY:
        raise table.refusal(column, [True], "may have the day or the month first; write dates as 2024-01-31")
    return (
        times - times.min(),
        times.min(),
        pd.factorize(after["zone"].where(after["offset"].isna()))[0][right],
    )


def _in_order(times: Floats, slack: float) -> bool:
    return bool((np.diff(times) >= -slack).all() or (np.diff(times) <= slack).all())


def clock_changes(times: Floats, origin: float, zones: Any) -> Floats:
    """The seconds by which each row's clock has been moved: back in a night, or where its zone changes."""
    direction = np.sign(np.sign(steps := np.diff(times)).sum())
    if not np.any((steps := direction * steps) < 0) and not (np.ptp(zones) and direction):
        return np.zeros(len(times))
    usual, night = np.median(steps[steps > 0]), (origin + times[1:]) % DAY < 4 * HOUR
    hours = np.sign(steps - usual) * (np.abs(np.abs(steps - usual) - HOUR) < usual / 2 + 1)
    changes = np.diff(zones) != 0 if np.ptp(zones) else (steps < 0) & night & (np.mean(steps < 0) < 0.05)
    return np.asarray(direction * HOUR * np.append(0, np.cumsum(hours * changes)))
