"""What a text table's first lines show of its layout."""

import csv
import re
from statistics import mode
from typing import NamedTuple

from sensors.errors import InputError

GAPS = {"", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "none", "null", "missing"}
COMMENT = re.compile(r"^(#(?!N/A|DIV/|NUM!|REF!|VALUE!|NAME\?)|%|//)")
DATE = (
    r"(?i)\d+[-/.]\d+[-/.]\d+|\d{4}-\d\d$|\d+:\d\d|(\d+\.?[- ])?([a-z]{3,9}[-., ]+)+\d+(\W+\d\d|$(?<=\d{4}))"
)
NUMERIC = re.compile(rf"{DATE}|#[a-z/0]+[!?]|(true|false)$|[^\w#]*(\d(?!\d*[a-z]$)|inf(inity)?$)")


class Layout(NamedTuple):
    separator: str
    decimal: str
    names: list[str]  # of the header, if there is one
    above: list[int]  # the other lines before the data, from 0
    start: int
    width: int


def split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def kind(cell: str) -> str:
    """A date counts as a number, and so does one that is badly spelt."""
    return "gap" if cell.strip().lower() in GAPS else "number" if NUMERIC.match(cell.strip()) else "text"


def layout_of(head: list[str]) -> Layout:
    """The later lines with digits are taken to be data."""
    late = [line for line in head if re.search(r"\d", line) and not COMMENT.match(line)]
    if not (late := late[len(late) // 2 :]):
        raise InputError(f"no rows of numbers in its first {len(head)} lines")
    commas = all(re.fullmatch(r"[^,]*|-?\d+,\d+", word) for line in late for word in line.split())
    order = "\t;| ," if commas else "\t;|, "  # they may all be decimal
    separator = next((s for s in order if 2 * sum(len(split(line, s)) > 1 for line in late) > len(late)), ",")
    body, rows = ([split(COMMENT.sub("", line), separator) for line in part] for part in (late, head))
    width = mode(map(len, body))
    usual = {c: mode(kind(row[c]) for row in body if row[c:]) for c in range(width)}

    def is_data(index: int) -> bool:
        cells = [cell for c, cell in enumerate(rows[index][:width]) if usual[c] != "text"]
        kinds, dated = list(map(kind, cells)), any(re.match(DATE, cell) for cell in cells)
        mostly = (
            kinds.count("number") >= max(min(len(cells), 2), kinds.count("text"), 1) and kinds[0] != "text"
        )
        whole = dated and all(rows[index]) and len(rows[index]) == width > 2 and kinds.count("text") < 2
        return (mostly or whole) and not COMMENT.match(head[index])

    def likeness(index: int) -> tuple[int, bool, bool, int]:
        names = {cell for cell in rows[index] if cell}
        known = any(re.match("time|date|elapsed|id$|x$", name, re.I) for name in names)
        unlike = abs(len(names) - width) + list(map(kind, names)).count("number") // 2
        return known - unlike, known, any(name[0] not in "([" for name in names), index

    start = next(filter(is_data, range(len(rows))), head.index(late[0]))
    labels, whole = rows[start][not rows[start][0] :], any(cell.isdigit() for row in body for cell in row)
    if labels == [str(int(labels[0] == "1") + c) for c in range(len(labels))] and (
        not whole or labels != rows[start]
    ):
        header, start = start, start + 1  # columns that are named 0, 1, 2, ...
    else:
        least = 1 if width == 1 or (width == 2 and commas and separator == ",") else 2
        above = [
            i for i in range(start) if any(rows[i]) and sum(map(bool, rows[i])) + (not rows[i][0]) >= least
        ]
        header = max((i for i in above if kind(rows[i][0]) != "number"), key=likeness, default=-1)
    names, skipped = rows[header] * (header >= 0), [i for i in range(start) if i != header and any(rows[i])]
    return Layout(separator, _decimal(rows[start:], separator), names, skipped, start, width)


def _decimal(rows: list[list[str]], separator: str) -> str:
    """Commas that may all be those of thousands do not count."""
    numbers = [cell for row in rows for cell in row if re.fullmatch(r"\W?[\d.,\s]+([eE][-+]?\d+)?", cell)]
    commas, points = (
        [n for n in numbers if re.search(rf"\{mark}[^.,]*$", n) and n.count(mark) == 1] for mark in ",."
    )
    thousands = separator != ";" and all(re.fullmatch(r"\W?[1-9]\d?\d?,\d{3}", cell) for cell in commas)
    return "," if len(commas) > len(points) and not thousands else "."
