"""Options and progress bars that the commands share. Importing this loads no numerical library."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import csnet
from sensors.errors import InputError

ScenarioName = Annotated[
    list[str],
    typer.Argument(metavar="SCENARIO...", help="A TOML file, a name from `csnet list`, or data files."),
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Change a key; may be repeated."),
]
Out = Annotated[Path | None, typer.Option(help="Write the results to this folder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in the folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the table.")]
BackendName = Annotated[str, typer.Option("--backend", metavar="ray|local", help="Where the actors run.")]
Address = Annotated[str | None, typer.Option(help="An existing Ray cluster. Default: start one privately.")]
Workers = Annotated[int | None, typer.Option(help="Sensor actors, or trials at a time. Default: one a CPU.")]


@contextmanager
def progress(label: str) -> Iterator[Callable[[float, float], None]]:
    """A bar on standard error, which the function that this gives moves to (done, total)."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def assignments(texts: list[str] | None, option: str) -> dict[str, str]:
    """From KEY=VALUE."""
    if bad := [text for text in texts or [] if "=" not in text]:
        raise InputError(f"{option}: expected KEY=VALUE, not {bad[0]!r}")
    return {key.strip(): value.strip() for key, _, value in (text.partition("=") for text in texts or [])}


def loaded(scenario: list[str], changes: list[str] | None) -> csnet.Scenario:
    from csnet.scenario.files import parse_value

    values = {key: parse_value(text) for key, text in assignments(changes, "--set").items()}
    return csnet.Scenario.load(scenario if scenario[1:] else scenario[0], values)
