"""From a table to its sensors' readings, at the times that it gives."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from csnet.reading.layout import kind
from csnet.reading.recording import Wishes, listed, pick, plain
from csnet.reading.roles import Clock, clock_of, id_columns, time_columns, words
from csnet.reading.tables import Table
from sensors.arrays import Floats, Ints, Mask
from sensors.errors import InputError, blaming
from sensors.machine import default_threads

REMEDY = ", or name it in signal.missing, or the column in signal.exclude"


class Series(NamedTuple):
    name: str
    column: int
    sender: int  # whose rows it has


@dataclass(frozen=True, eq=False)
class Log:
    table: Table
    keys: list[int]  # the columns of times, counters and ids
    clock: Clock | None
    senders: Ints  # of each row
    series: list[Series]
    numbers: dict[int, Floats]  # by column
    notes: list[str]

    def rows(self, kept: Mask, note: str = "") -> Log:
        """The `note` tells of the others."""
        if kept.all():
            return self
        return replace(
            self,
            table=self.table.rows(kept),
            clock=self.clock and self.clock._replace(times=self.clock.times[kept]),
            senders=self.senders[kept],
            numbers={column: values[kept] for column, values in self.numbers.items()},
            notes=self.notes + [f"{note}: {self.table.where(~kept)}"] * bool(note),
        )


def log_of(table: Table, indexes: int, wishes: Wishes) -> Log:
    """The first `indexes` columns are no sensors."""
    wanted = [c for c in table.cells if plain(table.header[c]) in map(plain, wishes.columns or [])]
    timing, parts, counters = time_columns(table, indexes, wanted)
    with blaming("signal.time"):
        stated = (
            [*map(list(table.cells).__getitem__, pick([table.name(c) for c in table.cells], wishes.time))]
            if wishes.time
            else []
        )
    notes = [
        *table.notes,
        *(
            f"column {table.name(c)} was taken for time or a count, not a sensor"
            for c in counters
            if c not in stated
        ),
    ]
    rest = [c for c in table.cells if c not in stated + timing + counters and c >= indexes]
    time = (
        stated
        or timing
        or [c for c in counters if c >= indexes or (table.head(c).size and table.cells[c].is_unique)][:1]
    )
    if not time and len(rest) == 3 and _is_grid(table, *rest[:2]):  # a long table, whose times repeat
        time, rest = rest[:1], rest[1:]

    # Rows that are empty, or whose time is a word, cannot be placed. They are judged once they have numbers.
    timed = np.ones(len(table.cells), bool)
    if time and table.cells[time[0]].dtype.kind == "O":
        timed = (
            table.cells[time[0]].str.contains(r"\d", na=False).to_numpy()
            if table.cells[time[0]].dtype == "str"
            else table.cells[time[0]].notna().to_numpy()
        )
    clock = (
        clock_of(table.rows(timed), time, stated * (len(stated) > 2) if stated else parts) if time else None
    )
    if clock:
        clock = clock._replace(times=_spread(clock.times, timed))
        notes += [f"changes of the clocks by an hour were undone: {clock.changes}"] * bool(clock.changes)
    ids = id_columns(table, rest, clock.times) if clock else []
    quantities, unused = _quantities(table, [c for c in rest if c not in ids], bool(ids), wanted, wishes)
    senders, series = _series(table, ids, quantities, wishes)
    log = Log(table, sorted({*time, *timing, *counters, *ids}), clock, senders, series, {}, notes + unused)
    log = _numbered(log.rows(np.isin(senders, [-1, *(each.sender for each in series)])), wishes)
    log = _unrepeated(log, wishes) if log.clock else log
    return log if wishes.columns else _heard(log)


def _heard(log: Log) -> Log:
    """Without the series that have no reading. A first one that may be time is pointed out."""
    heard = {
        c: set(log.senders[~np.isnan(values)].tolist() if log.senders.any() else [0])
        for c, values in log.numbers.items()
    }
    silent = [each.name for each in log.series if each.sender not in heard[each.column]]
    notes = [f"ids with no reading were left out: {listed(silent)}"] * bool(silent)
    if not log.clock and (np.diff(log.numbers[log.series[0].column]) > 0).all():
        notes.append(
            f"column {log.series[0].name} only rises, but was kept; if it is time, say so in signal.time"
        )
    return replace(
        log, series=[each for each in log.series if each.name not in silent], notes=log.notes + notes
    )


def _is_grid(table: Table, *columns: int) -> bool:
    pairs = table.cells[list(columns)].dropna()
    sizes = pairs.nunique()
    return bool(sizes.min() > 1 and sizes.prod() < 1.5 * len(pairs) and pairs.duplicated().mean() < 0.1)


def _spread(values: Floats, rows: Mask) -> Floats:
    whole = np.full(len(rows), np.nan)
    whole[rows] = values
    return whole


def _quantities(
    table: Table, columns: list[int], long: bool, wanted: list[int], wishes: Wishes
) -> tuple[list[int], list[str]]:
    """The columns of numbers to read, and notes on the others."""
    kinds = {c: table.kinds(c) for c in columns if c not in wanted}
    text = [c for c, own in kinds.items() if 2 * own.count("text") > len(own)]
    empty = [c for c, own in kinds.items() if not own]
    if not (usable := [c for c in columns if c not in text + empty]):
        raise InputError("has no column of numbers beside time")
    named = [c for c in usable if words(table.header[c]) == words(wishes.quantity or "value")] * (
        long or bool(wishes.quantity)
    )
    others = {
        "of text": text,
        "that are empty": empty,
        "of other quantities": [c for c in usable if named and c not in named],
    }
    notes = [
        f"columns {why} were left out: {listed([table.name(c) for c in own])}"
        for why, own in others.items()
        if own
    ]
    return named or usable, notes


def _series(table: Table, ids: list[int], columns: list[int], wishes: Wishes) -> tuple[Ints, list[Series]]:
    """Each row's sender, or -1 if it has no id; and the series that the user wishes for."""
    senders, labels = np.zeros(len(table.cells), np.int64), [list[str]()]
    if ids:
        cells = [
            table.text(c).str.removesuffix(".0") if table.cells[c].dtype.kind == "f" else table.text(c)
            for c in ids
        ]
        senders, found = pd.factorize(cells[0] + "\n" + cells[1] if cells[1:] else cells[0])
        same, found = pd.factorize(found.str.normalize("NFC"))
        senders, labels = np.append(same, -1)[senders], [label.split("\n") for label in found]
    titles = [table.header[c] or str(number) for number, c in enumerate(columns, start=1)]
    order = sorted(
        range(len(labels)),
        key=lambda k: (re.sub(r"\d+", lambda n: n[0].zfill(20), str(labels[k])), labels[k]),
    )
    every = [
        ([*labels[k], title], column, k) for k in order for column, title in zip(columns, titles, strict=True)
    ]
    if wishes.quantity:
        if not (
            some := [
                each for each in every if plain(wishes.quantity) in map(plain, each[0][-2:][len(ids) == 1 :])
            ]
        ):
            known = dict.fromkeys(parts[min(len(ids), 1)] for parts, *_ in every)
            raise InputError(f"signal.quantity: there is no {wishes.quantity!r}, only {listed(list(known))}")
        every = some
    # A name has whatever tells its series from the others: the id, the quantity or both.
    telling = [k for k in range(len(ids) + 1) if len({each[0][k] for each in every}) > 1] or [0]
    series = [Series(" ".join(parts[place] for place in telling), *rest) for parts, *rest in every]
    chosen = [series[k] for k in wishes.picked([each.name for each in series], [each[0] for each in every])]
    if twice := [
        name for name, count in pd.Series([each.name for each in chosen]).value_counts().items() if count > 1
    ]:
        raise InputError(f"two columns are called {listed([repr(name) for name in twice])}; rename one")
    return senders, chosen


def _numbered(log: Log, wishes: Wishes) -> Log:
    """With the cells as numbers, and without the rows that only report events."""
    table, gaps = log.table, [code for code in wishes.missing or [] if isinstance(code, str)]
    columns = list(dict.fromkeys(each.column for each in log.series))
    with ThreadPoolExecutor(default_threads()) as pool:
        parsed = dict(
            zip(columns, pool.map(lambda column: table.numbers(column, gaps), columns), strict=True)
        )
    idle = np.logical_and.reduce([np.isnan(values) for values, _ in parsed.values()])
    event = idle & np.logical_or.reduce([bad for _, bad in parsed.values()])
    for column, (_, bad) in parsed.items():
        event[event & bad] = [kind(str(cell)) == "text" for cell in table.cells[column][event & bad]]
    table.not_numbers({column: bad & ~event for column, (_, bad) in parsed.items()}, REMEDY)
    log = replace(log, numbers={column: values for column, (values, _) in parsed.items()})
    if not log.clock:
        empty = table.cells.isna().all(axis=1).to_numpy()
        notes = [f"empty rows were taken for gaps: {table.where(empty)}"] * bool(empty.any())
        return replace(log, notes=log.notes + notes).rows(~event, "rows with no reading were left out")
    for column, lacking, what in (
        (log.clock.column, np.isnan(log.clock.times), "time"),
        (log.keys[-1], log.senders < 0, "sensor id"),
    ):
        if (lacking & ~idle).any():
            raise table.refusal(column, lacking & ~idle, f"is no {what}; fill it in or delete the row")
    if idle.all():
        raise InputError("has no values")
    kept = ~idle | (~event & (log.senders >= 0) & _between(log.clock.times, idle))
    blank = table.cells[~kept].isna().all(axis=1).all()
    return log.rows(kept, "" if blank else "rows with no reading were left out")


def _between(times: Floats, idle: Mask) -> Mask:
    """Whether each time is a whole number of usual steps from the readings', and not one of them."""
    if not idle.any() or len(known := np.unique(times[~idle])) < 2:
        return idle & False
    steps = (times - known[np.clip(np.searchsorted(known, times), 0, len(known) - 1)]) / np.quantile(
        np.diff(known), 0.5, method="lower"
    )
    return np.asarray((np.abs(steps - np.rint(steps)) < 0.02) & (np.abs(steps) > 0.5))


def _unrepeated(log: Log, wishes: Wishes) -> Log:
    """Exact repeats go. Others are refused, unless readings are to be averaged."""
    assert log.clock
    if (np.diff(log.clock.times) > 0).all():
        return log
    _check_ids(log)
    if (again := pd.DataFrame({"time": log.clock.times, "sender": log.senders}).duplicated()).any():
        rows = pd.DataFrame(
            {"time": log.clock.times, "sender": log.senders} | {str(c): v for c, v in log.numbers.items()}
        )
        fresh = ~rows.duplicated().to_numpy()
        if (differs := again.to_numpy() & fresh).any() and not wishes.resample_seconds:
            same = (rows[["time", "sender"]] == rows.loc[differs.argmax(), ["time", "sender"]]).all(axis=1)
            raise log.table.refusal(
                log.clock.column,
                differs,
                f"repeats the time of {log.table.unit} "
                f"{log.table.cells.index[same.argmax()]} with other values; keep one row for each sensor and "
                "time, call the column of ids `sensor`, or average them by signal.resample_seconds",
            )
        return log.rows(fresh, "exact repeats were left out")
    return log


def _check_ids(log: Log) -> None:
    """A slip of the finger would make a sensor of its own."""
    counts = np.bincount(log.senders, minlength=max(each.sender for each in log.series) + 1)
    series = sorted(log.series, key=lambda each: -counts[each.sender])
    spelt = pd.Series([plain(each.name) for each in series]).duplicated()
    odd = [
        e
        for e, twin in zip(series, spelt, strict=True)
        if len(counts) > 1 and (twin or counts[e.sender] == 1 < counts.max() - 1)
    ]
    if places := [
        f"{log.table.where(log.senders == each.sender).partition(',')[0]}: {each.name!r}" for each in odd
    ]:
        raise InputError(
            f"{listed(places, '; ')} occurs only once, or differs from another id only in case; "
            "correct it, or name it in signal.exclude"
        )
