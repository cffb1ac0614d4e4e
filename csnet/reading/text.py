"""From a text file or a workbook to a table."""

import csv
import gzip
import io
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv as arrow_csv

from csnet.reading.layout import COMMENT, GAPS, Layout, kind, layout_of, split
from csnet.reading.recording import FORMATS, MAX_BYTES, check_size, listed
from csnet.reading.tables import Table
from sensors.arrays import Ints, Mask
from sensors.errors import InputError

HEAD = 200  # lines that decide the layout, besides comments
FOREIGN = (".json", ".jsonl", ".xml", ".html", ".pdf")  # which would pass for text
UNKNOWN = f"is in an unknown format; csnet reads {FORMATS}"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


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
    if not data.isascii():  # which spares a large file two copies
        from bs4.dammit import UnicodeDammit

        data = (UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "").encode()
    if b"\0" in data:
        raise InputError(f"holds a NUL character, so it is damaged or {UNKNOWN}")
    return _parsed(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data)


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
    table = _parsed(text.getvalue().encode())
    notes = [f"of {len(sheets)} sheets, the largest was read: {sheet.name}"] * (len(sheets) > 1)
    return replace(table, unit="row", separator=",", notes=[*notes, *table.notes])


def _parsed(data: bytes) -> Table:
    data += b"" if data.endswith(b"\n") else b"\n"
    ends = np.append(0, _places(data, "\n") + 1)
    lines = pa.LargeStringArray.from_buffers(len(ends) - 1, pa.py_buffer(ends), pa.py_buffer(data))
    comment = np.isin(np.frombuffer(data, np.uint8)[ends[:-1]], list(b"#%/"))
    comment[comment] = [bool(COMMENT.match(line)) for line in lines.filter(comment).to_pylist()]
    head = lines[: np.searchsorted(np.cumsum(~comment), HEAD) + 1].to_pylist()
    try:
        names = _header(layout := layout_of(head), head)
        layout = layout._replace(width=len(names))
        cells = _cells(lines, ~comment & (np.arange(len(lines)) >= layout.start), layout)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{error}; give every row the same fields, and close every quote") from None
    cells = cells.drop(columns=[c for c in cells if not names[c] and cells[c].isna().all()])
    skipped = [
        1 + index for index in (*layout.above, *layout.start + np.flatnonzero(comment[layout.start :]))
    ]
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
    """With as many fields as the table has, or nothing. Between spaces, it is not clear which are missing."""
    cells, width, line = split(line, layout.separator), layout.width, line.strip()
    if not line and width > 1:
        return ""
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
    return layout.separator.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"


def _cells(lines: Any, kept: Mask, layout: Layout) -> Any:
    """Of the `kept` lines. Python sees only those that are not plainly a row of the table's width."""
    check_size(int(kept.sum()) * layout.width)
    if layout.separator == " ":
        space, end, nothing = (pa.scalar(text, lines.type) for text in (" ", "\n", ""))
        lines = compute.binary_join(
            compute.ascii_split_whitespace(compute.ascii_trim_whitespace(lines)), space
        )
        lines = compute.binary_join_element_wise(lines, end, nothing)
    data, starts = lines.buffers()[2], np.frombuffer(lines.buffers()[1], np.int64)[: len(lines) + 1]
    odd = np.diff(np.searchsorted(_places(data, layout.separator), starts)) != layout.width - 1
    if len(_places(data, '"')):
        odd |= np.array(compute.match_substring(lines, f'{layout.separator} "'))
    odd &= kept
    if odd.any():
        pairs = zip(lines.filter(odd).to_pylist(), (np.flatnonzero(odd) + 1).tolist(), strict=True)
        mended = [_regular(line, number, layout) for line, number in pairs]
        lines = compute.replace_with_mask(lines, pa.array(odd), pa.array(mended, lines.type))
        kept[odd] = list(map(bool, mended))
    lines = lines[layout.start :] if kept[layout.start :].all() else lines.filter(kept)
    first, last = np.frombuffer(lines.buffers()[1], np.int64)[[lines.offset, lines.offset + len(lines)]]
    names = [str(column) for column in range(layout.width)]
    cells = arrow_csv.read_csv(
        pa.BufferReader(lines.buffers()[2][first:last]),
        arrow_csv.ReadOptions(column_names=names, block_size=2**22),
        arrow_csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[spell(gap) for gap in GAPS for spell in (str.lower, str.upper, str.title)],
            strings_can_be_null=True,
        ),
    )
    if len(cells) != len(lines):
        raise InputError("a quoted cell holds a line break; remove it, or close the quote")
    return cells.to_pandas().set_axis(range(layout.width), axis=1).set_axis(np.flatnonzero(kept) + 1)


def _places(data: Any, letter: str) -> Ints:
    """A piece at a time, which stays in cache."""
    text, size = np.frombuffer(data, np.uint8), 2**20
    found = [np.flatnonzero(text[at : at + size] == ord(letter)) + at for at in range(0, len(text), size)]
    return np.concatenate(found)
