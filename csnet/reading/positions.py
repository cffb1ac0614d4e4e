"""Where the sensors are."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from csnet.reading.inputs import reading
from csnet.reading.recording import listed, plain
from sensors.arrays import Floats
from sensors.errors import InputError

ID = "id$|sensor|mote|node|name"


def read_positions(path: str | Path, names: list[str]) -> Floats:
    """The (x, y) of each named sensor, from a table of (id, x, y), or of (x, y) in the sensors' order."""
    from csnet.reading.text import read_table

    with reading(Path(path)):
        table = read_table(Path(path))
        table = table.rows(table.cells.notna().any(axis=1).to_numpy())
        titles = {column: plain(table.header[column]) for column in table.cells}
        axes = [
            c
            for axis in "xy"
            for c in titles
            if re.fullmatch(rf"(pos\w*?)?{axis}(m|pos|[\W_].*)?", titles[c])
        ]
        if len(axes) != 2:
            last = list(titles.values())[-2:]
            if (
                axes
                or len(titles) not in (2, 3)
                or any(re.search(f"^lat|^lon|{ID}", title) for title in last)
            ):
                raise InputError("expected the columns (id, x, y) or (x, y), in metres")
            axes = list(titles)[-2:]
        points = np.column_stack([table.numbers(column)[0] for column in axes])
        for column, gaps in zip(axes, np.isnan(points).T, strict=True):
            if gaps.any():
                raise table.refusal(column, gaps, "is no coordinate; correct it or delete the row")
        others = [c for c in titles if c not in axes and not re.fullmatch(r"z(m|[\W_].*)?", titles[c])]
        if not others:
            if len(points) != len(names):
                raise InputError(f"has {len(points)} positions for {len(names)} sensors; add a column of ids")
            return points
        column = max(others, key=lambda c: bool(re.search(ID, titles[c])))
        ids = [str(cell).removesuffix(".0") for cell in table.text(column)]
        return points[_rows_of(names, ids)]


def _number(name: str) -> str:
    digits = re.search(r"\d+$", name)
    return str(int(digits[0])) if digits else name


def _rows_of(names: list[str], ids: list[str]) -> list[int]:
    spellings: list[Callable[[str], str]] = [str, plain, _number]  # from strict to loose
    rows: dict[tuple[int, str], list[int]] = {}
    for level, spell in enumerate(spellings):
        for row, id_ in enumerate(ids):
            rows.setdefault((level, spell(id_)), []).append(row)
    owners: dict[int, str] = {}
    for name in names:
        found = next((rows[key] for key in enumerate(spell(name) for spell in spellings) if key in rows), [])
        if len(found) != 1:
            raise InputError(f"{len(found) or 'no'} positions for sensor {name}; the ids are: {listed(ids)}")
        if found[0] in owners:
            raise InputError(
                f"id {ids[found[0]]} fits both {owners[found[0]]} and {name}; use their full names"
            )
        owners[found[0]] = name
    return list(owners)
