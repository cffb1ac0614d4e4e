"""The command line. Commands import what they need when they run, so that `--help` starts at once."""

import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from csnet.commands import decoding, learning, models, scenarios
from csnet.errors import InputError, NotSaved, WorkerLost

app = typer.Typer(
    help="Simulate and plan compressed-sensing sensor networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(scenarios.list_bundled)
for command in (
    scenarios.show,
    scenarios.plan,
    scenarios.run,
    scenarios.compare,
    scenarios.sweep,
    scenarios.lifetime,
    models.fit,
    models.encode,
    models.decode,
    decoding.reconstruct,
    learning.learn,
    learning.separate,
):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"csnet {version('csnet')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # a sensor's name may be beyond the terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (InputError, NotSaved, WorkerLost) as error:
        print(f"csnet: {' '.join(str(error).split())}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
