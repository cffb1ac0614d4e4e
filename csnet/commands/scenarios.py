"""The commands that take a scenario."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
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
    progress,
)
from csnet.scenario.bundled import bundled, summary


def list_bundled() -> None:
    """List the bundled scenarios."""
    for name, path in bundled().items():
        print(f"{name:<14} {summary(path)}")


def show(scenario: ScenarioName, changes: Changes = None) -> None:
    """Print a scenario as TOML, to start your own from."""
    if not changes and scenario in bundled() and not Path(scenario).is_file():
        print(bundled()[scenario].read_text(encoding="utf-8"), end="")
    else:
        print(_load(scenario, changes).to_toml(), end="")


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
    from csnet.output.saving import claim_for, save

    loaded = _load(scenario, changes)
    claim_for(loaded, out, overwrite)
    made = _work(
        "Planning",
        lambda progress: csnet.plan(loaded, backend="ray" if address else backend, address=address),
    )
    if out:
        save(made, out, overwrite, loaded)
    _print(made, as_json, out)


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
) -> None:
    """Plan a network and simulate it."""
    call = partial(csnet.run, _load(scenario, changes), keep_signals=keep_signals)
    _carry_out("Running", call, out, overwrite, as_json, backend, address, workers)


def compare(
    scenario: ScenarioName,
    policies: Annotated[
        list[str] | None,
        typer.Option("--policy", "--policies", help="Names, module:name or [rates]; may be repeated."),
    ] = None,
    decoders: Annotated[
        list[str] | None, typer.Option("--decoder", "--decoders", help="May be repeated.")
    ] = None,
    changes: Changes = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    backend: BackendName = "ray",
    address: Address = None,
    workers: Workers = None,
) -> None:
    """Run policies or decoders on the same signals, at the same budget."""
    from csnet.scenario.files import parse_values

    chosen = [
        [value for text in texts or [] for value in parse_values(text)] for texts in (policies, decoders)
    ]
    call = partial(csnet.compare, _load(scenario, changes), *chosen)
    _carry_out("Comparing", call, out, overwrite, as_json, backend, address, workers)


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
    _carry_out(
        "Sweeping",
        partial(csnet.sweep, _load(scenario, changes), grid),
        out,
        overwrite,
        as_json,
        backend,
        address,
        workers,
    )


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
    """Compare battery life under message passing, upload, plain subsampling and raw transmission."""
    _carry_out(
        "Running",
        partial(csnet.lifetime, _load(scenario, changes)),
        out,
        overwrite,
        as_json,
        backend,
        address,
        workers,
    )


def _load(scenario: str, changes: list[str] | None) -> Any:
    from csnet.scenario.files import parse_value

    return csnet.Scenario.load(
        scenario, {key: parse_value(text) for key, text in assignments(changes, "--set").items()}
    )


def _carry_out(
    label: str,
    call: Callable[..., Any],
    out: Path | None,
    overwrite: bool,
    as_json: bool,
    backend: str,
    address: str | None,
    workers: int | None,
) -> None:
    outcome = _work(
        label, partial(call, backend=backend, address=address, workers=workers, out=out, overwrite=overwrite)
    )
    _print(outcome, as_json, out)


def _work(label: str, call: Callable[..., Any]) -> Any:
    with redirect_stdout(sys.stderr), progress(label) as advance:  # a policy's prints must not spoil the JSON
        return call(progress=advance)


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
