"""A table of cells, and the way from cells to numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from csnet.reading.layout import GAPS, kind
from csnet.reading.recording import check_size, listed
from sensors.arrays import Floats, Mask
from sensors.errors import InputError


@dataclass(frozen=True, eq=False)
class Table:
    cells: Any  # a DataFrame whose columns are numbered from 0, and whose index is the line or the row
    header: list[str]  # "" where a column has no name
    unit: str = "line"
    separator: str = ","
    decimal: str = "."
    notes: Sequence[str] = ()

    def rows(self, kept: Mask) -> Table:
        return self if kept.all() else replace(self, cells=self.cells[kept])

    def name(self, column: int) -> str:
        return self.header[column] or str(column + 1)

    def where(self, rows: Mask) -> str:
        return f"{self.unit} {listed(self.cells.index[rows].tolist())}"

    def fault(self, column: int, bad: Any) -> str:
        """The first cell of the column that the mask `bad` marks."""
        cell, place = self.cells[column].iloc[first := int(np.argmax(bad))], self.cells.index[first]
        shown = "an empty cell" if pd.isna(cell) else repr(str(cell)[:40])
        return f"{self.unit} {place}, column {self.name(column)}: {shown}"

    def refusal(self, column: int, bad: Any, problem: str) -> InputError:
        return InputError(f"{self.fault(column, bad)} {problem}")

    def head(self, column: int) -> Floats:
        """The numbers in its first rows."""
        values = replace(self, cells=self.cells[column].iloc[:1000].to_frame()).numbers(column)[0]
        return np.asarray(values[~np.isnan(values)])

    def text(self, column: int) -> Any:
        return self.cells[column].astype("str").str.strip()

    def kinds(self, column: int) -> list[str]:
        """Of some cells from all over the column, without its gaps."""
        cells = self.cells[column].dropna()
        found = map(kind, cells.iloc[:: len(cells) // 200 + 1].astype("str"))
        return [each for each in found if each != "gap"]

    def numbers(self, column: int, gaps: Sequence[str] = ()) -> tuple[Floats, Mask]:
        """NaN for a gap or a cell that is no finite number; and which are the latter."""
        cells = self.cells[column]
        if cells.dtype.kind == "c":
            raise InputError(f"sensor {self.name(column)}: complex values are not supported")
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(np.float64, na_value=np.nan)
            return np.where(np.isinf(values), np.nan, values), np.isinf(values)
        text = cells.astype("str")
        if self.decimal == ",":  # a point may then be that of thousands
            text = text.mask(text.str.contains(".", regex=False), "grouped").str.replace(",", ".")
        try:
            values = pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
            bad = np.isinf(values)
        except pa.ArrowInvalid:
            text = (
                text.str.strip()
                .str.lower()
                .str.replace("\N{MINUS SIGN}", "-")
                .replace({"true": "1", "false": "0"})
            )
            values = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
            bad = (
                ~np.isfinite(values) & (text.notna() & ~text.isin([*GAPS, *map(str.lower, gaps)])).to_numpy()
            )
        return np.where(bad, np.nan, values) if bad.any() else values, bad

    def not_numbers(self, bad: dict[int, Mask], remedy: str = "") -> None:
        """Refuse the cells that these masks mark, with the first in each column."""
        if faults := [self.fault(column, mask) for column, mask in bad.items() if mask.any()]:
            raise InputError(
                f"{listed(faults, '; ')} is not a plain, finite number; write it like -1234{self.decimal}5, "
                f"with no unit or grouping{remedy}"
            )


def table_of(frame: Any) -> tuple[Table, int]:
    """With the index as leading columns, unless that only numbers the rows. Also how many those are."""
    check_size(frame.size)
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    levels = [] if index.name is None and index.equals(pd.RangeIndex(len(index))) else index.names
    cells = frame.set_axis(range(len(levels), len(levels) + frame.shape[1]), axis=1).reset_index(drop=True)
    for level in range(len(levels)):
        cells.insert(level, level, index.get_level_values(level))
    header = ["" if name is None else str(name).strip() for name in [*levels, *frame.columns]]
    return Table(cells, header, "row"), len(levels)
