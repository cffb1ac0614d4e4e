"""Tables as recordings, and recordings as those tables again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from csnet.reading.grids import Grid, distinct, grid_of
from csnet.reading.logs import Log, log_of
from csnet.reading.recording import Recording, Wishes, as_cell, check_size, numbered, with_ending
from csnet.reading.tables import table_of
from csnet.reading.text import read_table
from sensors.arrays import Floats, Ints, edges_of
from sensors.errors import InputError, blaming

TEXT = (".csv", ".tsv", ".txt", ".dat")  # which a reconstruction keeps


def read_frame(source: Any, wishes: Wishes) -> Recording:
    """The recording in a table's file, a DataFrame or a Series."""
    log, original, indexes = _log(source, wishes)
    grid = _grid([log], wishes)
    if log.clock and len({each.sender for each in log.series}) == 1 and (np.diff(grid.samples) < 0).any():
        grid.notes.append("rows were sorted by time")
    names, suffix = (
        [each.name for each in log.series],
        source.suffix if isinstance(source, Path) else "",
    )
    values = _values([log], grid.samples)
    rows = replace(log, table=replace(log.table, cells=log.table.cells[log.keys]), numbers={}, clock=None)
    notes = log.notes + grid.notes
    del log
    pa.default_memory_pool().release_unused()  # the cells took several times the values' room
    like = partial(_like, rows, grid.samples, original, indexes)
    save = partial(_save, rows, grid.samples, suffix.lower() if suffix.lower() in TEXT else ".csv")
    return Recording(values, names, save, grid.seconds, notes=notes, like=like)


def read_logs(paths: Sequence[Path], wishes: Wishes) -> Recording:
    """One file for each sensor. They are written back as one wide table."""
    logs, labels, notes, aside = [], [], [], wishes.exclude or wishes.aside
    stems = [path.name.partition(".")[0] for path in paths]
    for path, stem in zip(paths, stems if len(set(stems)) == len(stems) else map(str, paths), strict=True):
        with blaming(path):
            logs.append(log := _log(path, wishes._replace(columns=None, exclude=None, aside=aside))[0])
        labels += [[stem, each.name][: 1 + (len(log.series) > 1)] for each in log.series]
        notes += [f"{path.name}: {note}" for note in log.notes]
    if len({(log.clock and bool(log.clock.seconds)) for log in logs}) > 1:
        raise InputError("the files should all have times, in known units, or none should")
    grid, names = _grid(logs, wishes), [" ".join(parts) for parts in labels]
    picked = wishes._replace(exclude=None, aside=aside).picked(names, labels)
    values, names = _values(logs, grid.samples)[picked], [names[k] for k in picked]

    def like(new: Floats) -> Any:
        index = pd.Index(
            np.arange(new.shape[1]) * (grid.seconds or 1), name="time_s" if grid.seconds else "sample"
        )
        return pd.DataFrame(new.T, index, names if len(new) == len(names) else numbered(len(new), "source_"))

    def save(new: Floats, stem: Path) -> list[Path]:
        like(new).rename(columns=as_cell).to_csv(path := with_ending(stem, ".csv"))
        return [path]

    return Recording(values, names, save, grid.seconds, notes=notes + grid.notes, like=like)


def _log(source: Any, wishes: Wishes) -> tuple[Log, Any, int]:
    """Also the DataFrame that it comes from, if any, and the levels of its index."""
    if isinstance(source, Path) and source.suffix.lower() not in (".parquet", ".pq"):
        table = read_table(source)
        return (
            log_of(table, int(any(table.header) and not table.header[0] and 0 in table.cells), wishes),
            None,
            0,
        )
    try:
        original = pd.read_parquet(source) if isinstance(source, Path) else pd.DataFrame(source)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read as Parquet: {error}") from None
    table, indexes = table_of(original)
    return log_of(table, indexes, wishes), original, indexes


def _grid(logs: list[Log], wishes: Wishes) -> Grid:
    """Of all the logs' rows, end to end."""
    if not (clocks := [log.clock for log in logs if log.clock]):
        if wishes.resample_seconds:
            raise InputError("signal.resample_seconds: needs a column of times; name it in signal.time")
        return Grid(np.concatenate([np.arange(len(log.senders)) for log in logs]), None, [])
    unit, firsts = clocks[0].seconds, edges_of([log.senders.max() + 1 for log in logs])
    if wishes.resample_seconds and not unit:
        raise InputError(
            "signal.resample_seconds: the times have no unit; call their column time_s, or the like"
        )
    times = [
        (own.times * (own.seconds or 1) + (own.origin - clocks[0].origin)) / (unit or 1) if k else own.times
        for k, own in enumerate(clocks)
    ]
    senders = np.concatenate([log.senders + first for log, first in zip(logs, firsts, strict=False)])
    grid = grid_of(np.concatenate(times), senders, unit, wishes.resample_seconds, clocks[0].origin)
    if grid.samples.max() > 10 * len(used := distinct(grid.samples)):
        jump = np.split(grid.samples == used[np.diff(used).argmax() + 1], np.cumsum(list(map(len, times))))
        log, clock, rows = next(each for each in zip(logs, clocks, jump, strict=False) if each[2].any())
        raise log.table.refusal(
            clock.column,
            rows,
            "follows a gap far longer than the data; correct it, "
            "split the table, or set a longer signal.resample_seconds",
        )
    return grid


def _values(logs: list[Log], samples: Ints) -> Floats:
    """The mean of each series' readings at each sample."""
    length, rows = int(samples.max()) + 1, []
    check_size(length * sum(len(log.series) for log in logs))
    values = np.empty((sum(len(log.series) for log in logs), length))
    for log, places in zip(
        logs, np.split(samples, np.cumsum([len(log.senders) for log in logs])), strict=False
    ):
        own = _by_sender(log)
        rows += [(log.numbers[each.column], places, own[each.sender]) for each in log.series]
    for signal, (numbers, places, mine) in zip(values, rows, strict=True):
        known = ~np.isnan(readings := numbers[mine])
        if len(readings) == length and (np.diff(places[mine]) == 1).all():
            signal[:] = readings
            continue
        counts = np.bincount(places[mine][known], minlength=length)
        signal[:] = np.bincount(places[mine][known], readings[known], length) / np.where(
            counts, counts, np.nan
        )
    return values


def _by_sender(log: Log) -> list[Any]:
    """Each one's rows."""
    counts = np.bincount(log.senders, minlength=max(each.sender for each in log.series) + 1)
    return (
        np.split(np.argsort(log.senders, kind="stable"), np.cumsum(counts))
        if counts[1:].size
        else [slice(None)]
    )


def _filled(log: Log, samples: Ints, new: Floats) -> tuple[Any, list[str]]:
    """The table's rows with these values, and its columns' titles. Other signals make a wide table."""
    cells, titles = log.table.cells, log.table.header + numbered(len(new), "source_")
    if len(new) != len(log.series):
        rows = np.sort(np.unique(samples, return_index=True)[1])
        timing = [c for c in cells if not np.ptp(log.senders) or cells[c].nunique() > len(log.series)]
        frame = (
            cells[timing]
            .iloc[rows]
            .join(
                pd.DataFrame(new.T[samples[rows]], cells.index[rows]).rename(
                    columns=lambda k: k + len(log.table.header)
                )
            )
        )
        return frame, [titles[column] for column in frame]
    columns, own = {each.column: np.full(len(cells), np.nan) for each in log.series}, _by_sender(log)
    for each, signal in zip(log.series, new, strict=True):
        columns[each.column][own[each.sender]] = signal[samples[own[each.sender]]]
    frame = cells.join(pd.DataFrame(columns, cells.index, copy=False)).sort_index(axis=1)
    return frame, [titles[column] for column in frame]


def _like(log: Log, samples: Ints, original: Any, indexes: int, new: Floats) -> Any:
    frame, titles = _filled(log, samples, new)
    if original is None:
        numbers = {
            c: log.table.numbers(c)
            for c in log.keys
            if c in frame and len(frame) == len(samples) and log.table.cells[c].nunique() > len(log.series)
        }
        for column, (values, bad) in numbers.items():
            frame[column] = frame[column] if bad.any() else values
        return frame.set_axis(titles, axis=1).reset_index(drop=True)
    labels, frame = (
        [None] * indexes + [*original.columns, *numbered(len(new), "source_")],
        frame.loc[:, indexes:],
    )
    index = original.index if len(frame) == len(original) else original.index[frame.index]
    return frame.set_axis([labels[column] for column in frame], axis=1).set_axis(index)


def _save(log: Log, samples: Ints, suffix: str, new: Floats, stem: Path) -> list[Path]:
    (frame, titles), table = _filled(log, samples, new), log.table
    for column in (c for c in log.keys if c in frame and frame[c].dtype.kind == "O"):
        risky = (
            frame[column].astype("str").str.match(r"\s*[-=+@]|[\t\r]", na=False)
            & replace(table, cells=frame).numbers(column)[1]
        )
        frame.loc[risky, column] = frame.loc[risky, column].map(as_cell)
    gap = "NaN" if table.separator == " " or frame.shape[1] == 1 else ""
    header = list(map(as_cell, titles)) if any(titles) else False
    frame.to_csv(
        path := with_ending(stem, suffix),
        sep=table.separator,
        decimal=table.decimal,
        header=header,
        index=False,
        na_rep=gap,
    )
    return [path]
