"""Text tables as people save them: finding the separator, the header and the numbers."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from csnet.reading.recording import check_size, listed, plain
from sensors.arrays import Floats
from sensors.errors import InputError

HEAD = 200  # lines that decide the layout
GAPS = {"", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "none", "null", "missing"}
NUMERIC = re.compile(r"[^\w#]*(\d|inf(inity)?$)|[a-z]{3,9}\.? \d\d?,? \d{4}", re.I)  # a number or a date
Rows = list[list[str]]


@dataclass(eq=False)
class Table:
    frame: Any  # a DataFrame whose columns are numbered from 0, and whose index counts the data rows
    header: list[str]  # "" where a column has no name
    where: Callable[[int], str]  # a data row as the user finds it: "line 7"
    separator: str = ","
    decimal: str = "."
    notes: list[str] = field(default_factory=list)

    def name(self, column: int) -> str:
        return self.header[column] or str(column + 1)

    def refusal(self, column: int, bad: Any, problem: str) -> InputError:
        """Names the first cell of the column that the mask `bad` marks."""
        cells, place = self.frame[column], int(np.argmax(bad))
        cell = "an empty cell" if pd.isna(cells.iloc[place]) else repr(str(cells.iloc[place])[:40])
        return InputError(f"{self.where(cells.index[place])}, column {self.name(column)}: {cell} {problem}")

    def is_text(self, column: int) -> bool:
        """Whether the column holds labels, as opposed to numbers however badly spelt."""
        cells = self.frame[column]
        if cells.dtype.kind != "O":
            return False
        return {_kind(cell.strip()) for cell in cells.dropna().astype(str).unique()} - {"gap"} == {"text"}

    def numbers(self, column: int) -> Floats:
        cells = self.frame[column]
        if cells.dtype.kind == "c":
            raise InputError(f"sensor {self.name(column)}: complex values are not supported")
        if cells.dtype.kind not in "biuf":
            spelling = {0x2212: "-"} | ({ord(","): ".", ord("."): ","} if self.decimal == "," else {})
            text = cells.astype(object).map(lambda c: c.strip().translate(spelling) if type(c) is str else c)
            cells = pd.to_numeric(text.astype(str), errors="coerce")
            bad = cells.isna() & text.notna() & ~text.astype(str).str.lower().isin(GAPS)
            if bad.any():
                fix = f"write it like -1234{self.decimal}5, with no unit or grouping, or leave it out"
                raise self.refusal(column, bad, f"is not a plain number; {fix}")
        values: Floats = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        if np.isinf(values).any():
            raise self.refusal(column, np.isinf(values), "is infinite; correct it or leave it out")
        return values


def read_table(path: Path) -> Table:
    try:
        return _read(path)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as CSV UTF-8") from None
    except (pd.errors.ParserError, csv.Error) as error:
        cause = " ".join(str(error).split("C error:")[-1].split())
        raise InputError(f"{cause}; give every row the same fields, and close every quote") from None


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, start=1):
            if "\0" in line:  # the parser would end the cell there
                raise InputError(f"line {number} holds a NUL character; save the table as CSV UTF-8")
            yield line


def _read(path: Path) -> Table:
    head = list(islice(_lines(path), HEAD))
    separator = _separator(head)
    rows = [_split(line, separator) for line in head]
    header, start, width = _layout(rows)
    names = rows[header] if header is not None else []
    if separator == " " and names[:1] == ["#"]:
        names = names[1:]
    if names and any(rows[start][len(names) :]):
        raise InputError(
            f"line {start + 1} has {len(rows[start])} fields, but the header has {len(names)}; "
            "name every column, and use semicolons between fields if numbers have a decimal comma"
        )
    width, decimal = max(width, len(names), len(rows[start])), _decimal(rows[start:], separator)

    def data_lines() -> Iterator[tuple[int, str]]:
        blank = " \n" if separator == "\t" else " \t\n"
        lines = islice(enumerate(_lines(path), start=1), start, None)
        return ((number, line) for number, line in lines if width == 1 or line.strip(blank))

    count = 0
    for number, line in data_lines():  # the parser would pad or cut some such rows, and shift their values
        count += 1
        if separator == " " or line.count(separator) != width - 1:
            cells = _split(line, separator)
            if any(cells[width:]) or (separator == " " and 0 < len(cells) < width):
                raise InputError(
                    f"line {number} has {len(cells)} fields, not {width}: {line.strip()[:40]!r}; "
                    "give every row the same fields, with NaN for a gap"
                )
    check_size(count * width)
    with path.open(encoding="utf-8-sig") as file:
        for _ in range(start):
            file.readline()
        chunks = pd.read_csv(
            file,
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            names=range(width),
            usecols=range(width) if len(rows[start]) >= width else None,
            index_col=False,
            na_values=[spell(gap) for gap in GAPS for spell in (str.lower, str.upper, str.title)],
            skipinitialspace=True,
            skip_blank_lines=width > 1,
            low_memory=False,
            chunksize=max(1000, 200_000 // width),
        )
        frame = _gathered(chunks, count)
    names = [name.removeprefix("# ") for name in names] + [""] * (width - len(names))
    table = Table(
        frame, names, lambda row: f"line {next(islice(data_lines(), row, None))[0]}", separator, decimal
    )
    frame = frame.drop(columns=[c for c in frame if not names[c] and frame[c].isna().all()])
    table.frame = frame.loc[: frame.last_valid_index()]
    if skipped := [index + 1 for index in range(start) if index != header and any(rows[index])]:
        table.notes.append(f"lines ignored above the data: {listed(skipped)}")
    return table


def _gathered(chunks: Any, count: int) -> Any:
    """Fills each column in place: joining the chunks would hold the table twice."""
    columns: dict[int, Any] = {}
    end = 0
    for chunk in chunks:
        start, end = end, end + len(chunk)
        if end > count:
            break
        for column, cells in chunk.items():
            part = cells.to_numpy()
            whole = columns[column] if start else np.zeros(count, part.dtype)
            columns[column] = whole.astype(np.result_type(whole, part), copy=False)
            columns[column][start:end] = part
    if end != count:
        raise InputError("a quoted cell holds a line break; remove it, or close the quote")
    return pd.DataFrame(columns, copy=False)


def _split(line: str, separator: str) -> list[str]:
    line = (" ".join(line.split()) if separator == " " else line).rstrip("\n")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _kind(cell: str) -> str:
    return "gap" if cell.lower() in GAPS else "number" if NUMERIC.match(cell) else "text"


def _separator(head: list[str]) -> str:
    """The first that splits most of the last lines with digits. Commas come late: they may be decimal."""
    lines = [line for line in head if re.search(r"\d", line)]
    lines = lines[len(lines) // 2 :]
    splitting = (s for s in "\t;|, " if 2 * sum(len(_split(line, s)) > 1 for line in lines) > len(lines))
    return next(splitting, ",")


def _decimal(rows: Rows, separator: str) -> str:
    cells = [cell for row in rows for cell in row]
    commas = [cell for cell in cells if re.fullmatch(r"\W?[\d.\s]*,\d+(e[-+]?\d+)?", cell, re.I)]
    points = [cell for cell in cells if re.fullmatch(r"\W?[\d,]*\.\d+(e[-+]?\d+)?", cell, re.I)]
    maybe_thousands = separator != ";" and all(re.fullmatch(r"\W?[1-9]\d?\d?,\d{3}", c) for c in commas)
    return "," if len(commas) > len(points) and not maybe_thousands else "."


def _layout(rows: Rows) -> tuple[int | None, int, int]:
    """The header's row, if there is one, the first row of data, and the number of columns."""
    kinds = [[_kind(cell) for cell in row] for row in rows]
    body = [index for index, row in enumerate(kinds) if "number" in row]
    body = body[len(body) // 2 :]
    if not body:
        raise InputError(f"no rows of numbers in its first {HEAD} lines")
    width = Counter(len(rows[index]) for index in body).most_common(1)[0][0]
    usual = list(zip_longest(*(kinds[index] for index in body)))[:width]
    numeric = [c for c, seen in enumerate(usual) if seen.count("number") >= seen.count("text")]

    def is_data(index: int) -> bool:
        found = {kinds[index][column] for column in numeric if column < len(rows[index])}
        return "text" not in found and any(rows[index]) and 2 * len(rows[index]) > width

    start = next(
        (i for i in range(len(rows)) if is_data(i) and ("number" in kinds[i] or width == 1)), body[0]
    )
    labels = rows[start][1:] if rows[start][0] == "" else rows[start]
    counts = any(labels == [str(first + c) for c in range(len(labels))] for first in (0, 1))
    whole = any(cell.lstrip("-").isdigit() for index in body for cell in rows[index][-len(labels) :])
    if counts and start < body[0] and (not whole or labels != rows[start]):  # columns named 0, 1, 2, ...
        return start, next(i for i in range(start + 1, len(rows)) if any(rows[i])), width

    def likeness(index: int) -> tuple[int, int, bool, bool, int]:
        names = {cell for cell in rows[index][:width] if cell}
        known = any(re.match("time|date|elapsed|id$|x$", plain(name)) for name in names)
        units = all(name[0] in "([" for name in names)
        return len(names) + known, -kinds[index].count("number"), known, not units, index

    above = [index for index in range(start) if any(rows[index])]
    pairs = width == 2 and all(re.fullmatch(r"-?\d+,\d+", ",".join(rows[index])) for index in body)
    header = max(
        (i for i in above if sum(map(bool, rows[i])) > 1 or width == 1 or pairs or not rows[i][0]),
        key=likeness,
        default=None,
    )
    if header is not None and kinds[header][0] == "number" and re.search(r"\d[-.,:/]\d", str(rows[header])):
        return None, header, width  # a row of data with a bad cell
    first = 0 if header is None else header + 1
    spoilt = (i for i in range(first, start) if "number" in kinds[i] and len(rows[i]) == width)
    return header, next(spoilt, start), width
