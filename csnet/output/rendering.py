"""Descriptions as text for the terminal, and as HTML for notebooks and reports."""

import io
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from csnet.output.report import describe

WIDE = 200


def show(subject: Any, console: Console) -> None:
    """The answer comes last, where a terminal leaves the eye. Users' text is never read as markup."""
    description = describe(subject)
    for table in description.tables:
        if table.brief:
            columns = [
                Column(Text(name), justify="right" if i else "left", overflow="fold")
                for i, name in enumerate(table.columns)
            ]
            grid = Table(
                *columns,
                title=Text(table.title),
                title_justify="left",
                box=box.SIMPLE_HEAD,
                pad_edge=False,
                collapse_padding=True,
            )
            for row in table.rows:
                grid.add_row(*map(_text, row))
            console.print(grid)
    for line in description.setting + description.answer:
        console.print(_text(line), soft_wrap=True)
    for note in description.notes:
        console.print(_text(f"Note: {note}"), style="yellow", soft_wrap=True)


def as_text(subject: Any) -> str:
    page = io.StringIO()
    show(subject, Console(file=page, width=WIDE, force_jupyter=False, color_system=None))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def as_html(subject: Any, template: str = "summary.html", **more: Any) -> str:
    from jinja2 import Environment, FileSystemLoader

    pages = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    return pages.get_template(template).render(description=describe(subject), **more)


def printable(words: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in words)


def _text(words: str) -> Text:
    return Text(printable(words))
