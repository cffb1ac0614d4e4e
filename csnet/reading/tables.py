"""From a file or a DataFrame to a table of cells, and from cells to numbers."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from bs4.dammit import UnicodeDammit
from pyarrow import csv as arrow_csv

from csnet.reading.layout import COMMENT, GAPS, Layout, kind, layout_of, split
from csnet.reading.recording import FORMATS, MAX_BYTES, check_size, listed
from sensors.arrays import Floats, Mask
from sensors.errors import InputError

HEAD = 200  # lines that decide the layout, besides comments
FOREIGN = (".json", ".jsonl", ".xml", ".html", ".pdf")  # which would pass for text
UNKNOWN = f"is in an unknown format; csnet reads {FORMATS}"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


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
        text = text.str.replace(".", ";").str.replace(",", ".") if self.decimal == "," else text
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
        return np.where(bad, np.nan, values), bad

    def not_numbers(self, bad: dict[int, Mask], remedy: str = "") -> None:
        """Refuse the cells that these masks mark, with the first in each column."""
        if faults := [self.fault(column, mask) for column, mask in bad.items() if mask.any()]:
            raise InputError(
                f"{listed(faults, '; ')} is not a plain, finite number; write it like -1234{self.decimal}5, "
                f"with no unit or grouping{remedy}"
            )


def read_table(path: Path) -> Table:
    if path.suffix.lower() in WORKBOOKS:
        return _workbook(path)
    if path.suffix.lower() in FOREIGN:
        raise InputError(UNKNOWN)
    try:
        with path.open("rb") as file:
            data = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file).read(
                MAX_BYTES + 1
            )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unpacked: {error}") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_BYTES / 1e9:g} GB; split it into parts")
    data = (UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "").encode()
    if b"\0" in data:
        raise InputError(UNKNOWN)
    return _parsed(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig"))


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


def _workbook(path: Path) -> Table:
    """Its largest sheet, by way of text, since people lay out both alike."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"cannot be read as a workbook: {error}") from None
    sheet, text = max(sheets, key=lambda sheet: sheet.height * sheet.width), io.StringIO()
    check_size(sheet.height * sheet.width)
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in sheet.to_python(skip_empty_area=False):
        writer.writerow(
            repr(c).removesuffix(".0") if isinstance(c, float) else " ".join(str(c).split()) for c in row
        )
    table = _parsed(iter(text.getvalue().splitlines()))
    notes = [f"of {len(sheets)} sheets, the largest was read: {sheet.name}"] * (len(sheets) > 1)
    return replace(table, unit="row", separator=",", notes=[*notes, *table.notes])


def _parsed(lines: Iterator[str]) -> Table:
    head, left = [], HEAD
    for line in lines:
        head.append(line)
        if not (left := left - (not COMMENT.match(line))):
            break
    try:
        layout = layout_of(head)
        names, kept, numbers, comments = _header(layout, head), io.BytesIO(), [], []
        layout = layout._replace(width=len(names))
        blank, tidy = " \n" + "\t" * (layout.separator != "\t"), f'{layout.separator} "'
        for number, line in enumerate(chain(head[layout.start :], lines), start=layout.start + 1):
            if not line[:1].isdigit() and COMMENT.match(line):
                comments.append(number)
            elif (line := line.strip(blank)) or layout.width == 1:
                if (
                    layout.separator == " "
                    or line.count(layout.separator) != layout.width - 1
                    or tidy in line
                ):
                    line = _regular(line, number, layout)
                kept.write(f"{line}\n".encode())
                numbers.append(number)
        check_size(len(numbers) * layout.width)
        cells = _cells(kept.getbuffer(), layout).set_axis(numbers)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{error}; give every row the same fields, and close every quote") from None
    cells = cells.drop(
        columns=[column for column in cells if not names[column] and cells[column].isna().all()]
    )
    skipped = [index + 1 for index in layout.above] + comments
    notes = [f"lines of titles, units and comments were skipped: {listed(skipped)}"] * bool(skipped)
    return Table(
        cells.loc[: cells.last_valid_index()], names, "line", layout.separator, layout.decimal, notes
    )


def _header(layout: Layout, head: list[str]) -> list[str]:
    """With a name, which may be empty, for every column."""
    names, first = layout.names, split(head[layout.start], layout.separator)
    if names and any(first[len(names) :]):
        if (
            len(first) > len(names) + 1
            or len(names) == 1
            or not (head[layout.start][0] == '"' or first[0] == "1" or not first[0].isdigit())
        ):
            raise InputError(
                f"line {layout.start + 1} has {len(first)} fields, but the header has {len(names)}; "
                "name every column, and use semicolons between fields if numbers have a decimal comma"
            )
        names = ["", *names]  # over row names, or a date that a space parts from its time
    names = [name[1:] if name[:2] in ("'+", "'-", "'=", "'@") else name for name in names]  # as we write them
    return names + [""] * (max(layout.width, len(first)) - len(names))


def _regular(line: str, number: int, layout: Layout) -> str:
    """With as many fields as the table has. Between spaces, it is not clear which of them are missing."""
    cells, width = split(line, layout.separator), layout.width
    if line.count('"') % 2:
        raise InputError(f"line {number}: a quote is not closed, or a cell holds a line break")
    short = layout.separator == " " and 0 < len(cells) < width
    if any(cells[width:]) or short:
        if "number" not in map(kind, cells[2:]) and "text" in map(kind, cells):  # an event, in words
            cells = cells[:1] + [" ".join(cells[1:])] * (width > 1)
        else:
            raise InputError(
                f"line {number} has {len(cells)} fields, not {width}: {line[:40]!r}; "
                "give every row the same fields, with NaN for a gap"
            )
    cells = (cells + [""] * width)[:width]
    return layout.separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)


def _cells(data: Any, layout: Layout) -> Any:
    names = [str(column) for column in range(layout.width)]
    cells = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=names, block_size=2**22),
        arrow_csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[spell(gap) for gap in GAPS for spell in (str.lower, str.upper, str.title)],
            strings_can_be_null=True,
        ),
    )
    return cells.to_pandas().set_axis(range(layout.width), axis=1)
