"""The commands that take a scenario."""

import gc
import json
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import csnet
from csnet.commands.options import (
    Address,
    BackendName,
    Changes,
    Json,
    Out,
    Overwrite,
    ScenarioName,
    Workers,
    assignments,
    loaded,
    progress,
)
from csnet.errors import NotSaved
from csnet.scenario.bundled import bundled, summary


def list_bundled() -> None:
    """List the bundled scenarios."""
    for name, path in bundled().items():
        print(f"{name:<19} {summary(path)}")


def show(scenario: ScenarioName, changes: Changes = None) -> None:
    """Print a scenario as TOML, to start your own from."""
    if not (changes or scenario[1:]) and scenario[0] in bundled() and not Path(scenario[0]).is_file():
        print(bundled()[scenario[0]].read_text(encoding="utf-8"), end="")
    else:
        print(loaded(scenario, changes).to_toml(), end="")


def plan(
    scenario: ScenarioName,
    changes: Changes = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    backend: BackendName = "local",
    address: Address = None,
) -> None:
    """Allocate rates and power, and predict the error, with no simulation."""
    from csnet.output.saving import claimed, save

    chosen = loaded(scenario, changes)

    def planning(progress: object) -> Any:
        with claimed(chosen, out, overwrite):
            made = csnet.plan(chosen, backend="ray" if address else backend, address=address)
            if out:
                save(made, out, overwrite, chosen)
        return made

    _answer("Planning", planning, as_json, out)


def run(
    scenario: ScenarioName,
    changes: Changes = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    backend: BackendName = "ray",
    address: Address = None,
    workers: Workers = None,
    keep_signals: Annotated[
        bool, typer.Option("--keep-signals", help="Save every sensor's, even in a large network.")
    ] = False,
    keep_traces: Annotated[
        bool, typer.Option("--keep-traces", help="Save every sensor's error at each step.")
    ] = False,
) -> None:
    """Plan a network and simulate it."""
    _carry_out("Running", "run", locals(), keep_signals=keep_signals, keep_traces=keep_traces)


def compare(
    scenario: ScenarioName,
    policies: Annotated[
        list[str] | None,
        typer.Option("--policy", "--policies", help="Names, module:name or [rates]; may be repeated."),
    ] = None,
    decoders: Annotated[
        list[str] | None,
        typer.Option("--decoder", "--decoders", help="Names or module:name; may be repeated."),
    ] = None,
    denoisers: Annotated[
        list[str] | None, typer.Option("--denoiser", "--denoisers", help="module:name; may be repeated.")
    ] = None,
    changes: Changes = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    backend: BackendName = "ray",
    address: Address = None,
    workers: Workers = None,
) -> None:
    """Run policies, decoders or denoisers on the same signals, at the same budget."""
    from csnet.scenario.files import parse_values

    chosen = [
        [value for text in texts or [] for value in parse_values(text)]
        for texts in (policies, decoders, denoisers)
    ]
    _carry_out("Comparing", "compare", locals(), *chosen)


def sweep(
    scenario: ScenarioName,
    over: Annotated[
        list[str], typer.Option(metavar="SECTION.KEY=A,B,...", help="A key and its values; may be repeated.")
    ],
    changes: Changes = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    backend: BackendName = "ray",
    address: Address = None,
    workers: Workers = None,
) -> None:
    """Run a grid over any keys. With --out, the same command resumes a sweep that was killed."""
    from csnet.scenario.files import parse_values

    grid = {key: parse_values(text, unwrap=True) for key, text in assignments(over, "--over").items()}
    _carry_out("Sweeping", "sweep", locals(), grid)


def lifetime(
    scenario: ScenarioName,
    changes: Changes = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    backend: BackendName = "ray",
    address: Address = None,
    workers: Workers = None,
) -> None:
    """Say which way to send the signals meets the target and lasts longest."""
    _carry_out("Running", "lifetime", locals())


def _carry_out(label: str, name: str, options: dict[str, Any], *arguments: Any, **more: Any) -> None:
    shared = {key: options[key] for key in ("backend", "address", "workers", "out", "overwrite")}

    def call(progress: Any) -> Any:
        private = options["backend"] == "ray" and not options["address"]
        with csnet.session() if private else nullcontext() as backend:
            if backend and name == "run":
                backend.anticipate()
            function, scenario = getattr(csnet, name), loaded(options["scenario"], options["changes"])
            gc.freeze()  # or Ray's shutdown and the exit would each search all modules for garbage
            return function(scenario, *arguments, **shared, **more, progress=progress)

    _answer(label, call, options["as_json"], options["out"])


def _answer(label: str, call: Callable[..., Any], as_json: bool, out: Path | None) -> None:
    try:
        with redirect_stdout(sys.stderr), progress(label) as advance:  # users' prints must not spoil the JSON
            outcome = call(progress=advance)
    except NotSaved as error:
        _print(error.result, as_json, None)
        raise
    _print(outcome, as_json, out)


def _print(outcome: Any, as_json: bool, out: Path | None) -> None:
    from rich.console import Console

    from csnet.output.rendering import WIDE, show
    from csnet.output.summaries import summary

    if as_json:
        print(json.dumps(summary(outcome), allow_nan=False))
        return
    show(outcome, Console(width=None if sys.stdout.isatty() else WIDE))
    if out:
        print(f"The report is {out / 'report.html'}")
