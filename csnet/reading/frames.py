"""Tables as recordings: wide (a column a sensor) or long (time, sensor, value)."""

import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from csnet.reading.clocks import Clock, find_clock, place_rows, words
from csnet.reading.recording import (
    Columns,
    Recording,
    check_size,
    listed,
    numbered,
    pick,
    plain,
    with_ending,
)
from csnet.reading.tables import Table, read_table
from sensors.arrays import Floats, Ints
from sensors.errors import InputError

SENSOR_ID = (
    r"(sensor|mote|node|channel|station|device|lead|variable|series|tag) ?(id|name|no|number)?|id|name"
)


def read_frame(source: Any, columns: Columns) -> Recording:
    """The recording in a text file, a DataFrame or a Series."""
    if isinstance(source, Path):
        table, original = read_table(source), None
        indexes = [0] if any(table.header) and not table.header[0] and 0 in table.frame else []
        labels: list[Any] = list(table.header)
    else:
        original = pd.DataFrame(source)
        table, indexes = _table_of(original)
        labels = [None] * len(indexes) + list(original.columns)
    filled = table.frame.notna().any(axis=1).to_numpy()
    if not filled.any():
        raise InputError("has no values")
    wanted = [c for c in table.frame if plain(table.header[c]) in map(plain, columns or [])]
    everything = table.frame
    table.frame = everything if filled.all() else everything[filled]
    timing, clock = find_clock(table, indexes, wanted)
    id_column, clock = _find_ids(table, timing, clock)
    timing = sorted({*timing, *([clock.column] if clock else [])} - {id_column})
    if clock is None and not filled.all():  # nothing says that these rows were not samples
        table.frame = everything
        table.notes.append(
            f"empty rows were taken for gaps; the first is {table.where(int(filled.argmin()))}"
        )
    del everything
    samples, seconds = place_rows(table, clock) if clock else (np.arange(len(table.frame)), None)
    rest = [column for column in table.frame if column not in timing and column != id_column]
    if ignored := [column for column in rest if column in indexes or table.is_text(column)]:
        table.notes.append(f"columns of text ignored: {listed([table.name(column) for column in ignored])}")
    if not (rest := [column for column in rest if column not in ignored]):
        raise InputError("has no column of numbers beside time")
    if clock and id_column is None:
        _refuse_repeats(
            table, clock, samples, "keep one row a time, or name the column of sensor ids `sensor`"
        )
        if (np.diff(samples) < 0).any():
            table.notes.append("rows were sorted by time")
    if id_column is None:
        names, rest, values = _wide(table, rest, samples, columns)
    else:
        assert clock
        names, rest, values, owners = _long(table, rest, samples, columns, id_column, clock)
    kept = table.frame[timing + ([] if id_column is None else [id_column])]

    def like(new: Floats) -> Any:
        rows, cells = np.arange(len(samples)), dict(kept.items())
        if len(new) != len(names):
            rows = np.sort(np.unique(samples, return_index=True)[1])
            cells.pop(id_column, None)
            cells |= {len(labels) + index: signal[samples] for index, signal in enumerate(new)}
        elif id_column is None:
            cells |= {column: signal[samples] for column, signal in zip(rest, new, strict=True)}
        else:
            rows, cells[rest[0]] = np.flatnonzero(owners >= 0), new[owners, samples]
        order = sorted(column for column in cells if original is None or column not in indexes)
        frame = pd.DataFrame(cells, index=kept.index, copy=False)[order].iloc[rows]
        titles = labels + numbered(len(new), "source_")
        frame.columns = pd.Index([titles[column] for column in order])
        if original is None:
            return frame.reset_index(drop=True)
        return frame.set_axis(original.index if len(frame) == len(original) else original.index[frame.index])

    def save(new: Floats, stem: Path) -> list[Path]:
        frame, path = like(new), with_ending(stem, suffix)
        if original is not None and indexes:
            frame = frame.rename_axis([table.header[column] for column in indexes])
            frame = frame.reset_index(allow_duplicates=True)
        for place in np.flatnonzero([dtype.kind == "O" for dtype in frame.dtypes]):
            frame.isetitem(place, frame.iloc[:, place].map(as_cell, na_action="ignore"))
        header = (
            [as_cell(str(title)) for title in frame] if any(table.header) or len(new) != len(names) else False
        )
        gap = "NaN" if table.separator == " " or frame.shape[1] == 1 else ""
        frame.to_csv(path, sep=table.separator, decimal=table.decimal, header=header, index=False, na_rep=gap)
        return [path]

    suffix = (source.suffix.lower() if original is None else "") or ".csv"
    return Recording(values, names, save, seconds, notes=table.notes, like=like)


def as_cell(cell: Any) -> Any:
    """Keeps a spreadsheet from running the cell as a formula."""
    return "'" + cell if isinstance(cell, str) and re.match(r"\s*[-=+@]|[\t\r]", cell) else cell


def _table_of(original: Any) -> tuple[Table, list[int]]:
    """A DataFrame with its index as leading columns, unless that only numbers the rows."""
    check_size(original.size)
    index = original.index
    levels = [] if index.name is None and index.equals(pd.RangeIndex(len(index))) else index.names
    frame = original.set_axis(range(len(levels), len(levels) + original.shape[1]), axis=1)
    frame = frame.reset_index(drop=True)
    for level in range(len(levels)):
        cells = index.get_level_values(level)
        frame.insert(level, level, cells.to_timestamp() if isinstance(cells, pd.PeriodIndex) else cells)
    header = ["" if name is None else str(name).strip() for name in [*levels, *original.columns]]
    return Table(frame, header, lambda row: f"row {row}"), list(range(len(levels)))


def _may_be_ids(cells: Any) -> bool:
    return cells.dtype.kind in "iuO" or (cells.dtype.kind == "f" and not (cells[:1000] % 1 > 0).any())


def _find_ids(table: Table, timing: list[int], clock: Clock | None) -> tuple[int | None, Clock | None]:
    """The column that says whose reading a row is, if the table is long."""
    frame, rest = table.frame, [column for column in table.frame if column not in timing]
    whole = [column for column in rest if len(rest) > 1 and _may_be_ids(frame[column])]
    named = [column for column in whole if re.fullmatch(SENSOR_ID, words(table.header[column]))]

    def is_grid(times: Any, column: int) -> bool:
        pairs = pd.DataFrame({"time": times, "id": frame[column]})
        sizes = pairs.nunique()
        return bool(sizes.min() > 1 and sizes.prod() < 1.5 * len(pairs) and pairs.duplicated().mean() < 0.1)

    if clock is None:  # time may have an odd name or none: it repeats, so it did not look like a counter
        for column in (named or whole) if len(rest) == 3 else []:
            time = next(c for c in rest if c != column)
            if (named or column == rest[1] or table.is_text(column)) and is_grid(frame[time], column):
                return column, Clock(time, table.numbers(time), None)
        if any(1 < frame[column].nunique() <= len(frame) / 2 for column in named):
            raise InputError(
                f"column {table.name(named[0])} holds sensor ids, so a column named time is needed"
            )
        return None, None
    repeats = np.mean(np.diff(np.sort(clock.times)) == 0) > 0.25 if len(frame) > 1 else False
    for column in named:
        count = frame[column].nunique()
        if repeats or (count <= len(frame) / 2 and (count > 1 or len(rest) == 2)):
            return column, clock
    guesses = [c for c in rest if table.is_text(c)] + (whole if len(rest) == 2 else []) if repeats else []
    return next((column for column in guesses if is_grid(clock.times, column)), None), clock


def _refuse_repeats(table: Table, clock: Clock, keys: Ints, fix: str) -> None:
    if (
        not (np.diff(keys) > 0).all()
        and (again := pd.Series(keys).duplicated().to_numpy() & (keys >= 0)).any()
    ):
        earlier = table.where(table.frame.index[np.argmax(keys == keys[again.argmax()])])
        raise table.refusal(clock.column, again, f"repeats the time of {earlier}; {fix}")


def _blank(sensors: int, samples: Ints) -> Floats:
    check_size(sensors * (samples.max() + 1))
    return np.empty((sensors, samples.max() + 1))


def _wide(
    table: Table, rest: list[int], samples: Ints, columns: Columns
) -> tuple[list[str], list[int], Floats]:
    names = [table.header[column] or str(number) for number, column in enumerate(rest, start=1)]
    picked = pick(names, columns)
    if twice := [names[place] for place in picked if names.count(names[place]) > 1]:
        raise InputError(f"two columns are called {twice[0]!r}; rename one")
    values, used = _blank(len(picked), samples), [rest[place] for place in picked]
    # Letting columns go keeps the values held only once. Each time costs a pass over all the columns.
    for batch in np.array_split(np.arange(len(used)), min(len(used), 20)):
        for k in batch:
            values[k] = np.nan
            values[k, samples] = table.numbers(used[k])
        table.frame = table.frame.drop(columns=[used[k] for k in batch])
    return [names[place] for place in picked], used, values


def _long(
    table: Table, rest: list[int], samples: Ints, columns: Columns, id_column: int, clock: Clock
) -> tuple[list[str], list[int], Floats, Ints]:
    value = [column for column in rest if words(table.header[column]) == "value"] or rest
    if len(value) > 1:
        found = listed([table.name(column) for column in value])
        raise InputError(f"a long table has one column of values; name one of these `value`: {found}")
    if ignored := [table.name(column) for column in rest if column not in value]:
        table.notes.append(f"columns ignored: {listed(ignored)}")
    codes, ids = pd.factorize(table.frame[id_column])
    if (codes < 0).any():
        raise table.refusal(id_column, codes < 0, "is no sensor id; fill it in or delete the row")
    ids = [unicodedata.normalize("NFC", str(id_).strip().removesuffix(".0")) for id_ in ids]
    names = sorted(set(ids), key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
    names = [names[place] for place in pick(names, columns)]
    owners = pd.Index(names).get_indexer(ids)[codes]
    mine = owners >= 0
    counts = np.bincount(owners[mine])
    spellings = pd.Series(names)[np.argsort(-counts, kind="stable")].map(plain).duplicated().sort_index()
    if (odd := spellings.to_numpy() | ((counts == 1) & (counts.max() > 2))).any():
        problem = "occurs only once or differs from another id only in case; correct it, or use `columns`"
        raise table.refusal(id_column, odd[owners] & mine, problem)
    values = _blank(len(names), samples)
    keys = np.where(mine, samples * len(names) + owners, -1)
    _refuse_repeats(table, clock, keys, "keep one row for each sensor and time")
    values[:] = np.nan
    values[owners[mine], samples[mine]] = table.numbers(value[0])[mine]
    if len(names) > 1 and np.bincount(samples[mine]).max() == 1:
        raise InputError("no two sensors share a time; round the times to a common grid")
    return names, value, values, owners
