"""`compare` and `sweep`."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from csnet.experiments.cells import Cell, plan_cells, run_cells
from csnet.experiments.journal import Journal
from csnet.experiments.outcomes import Experiment, summarised
from csnet.running import Progress, plan
from csnet.runtime.sessions import backend_named
from csnet.scenario.files import plain
from csnet.scenario.plugins import name_of
from csnet.scenario.rules import unused_by
from csnet.scenario.schema import Scenario, ScenarioLike
from fusion.decoders.names import OPTIONS
from sensors.errors import InputError

MAX_CELLS = 10_000


def compare(
    scenario: ScenarioLike,
    policies: Sequence[Any] | Mapping[str, Any] | None = None,
    decoders: Sequence[str] | None = None,
    *,
    backend: str = "ray",
    address: str | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Experiment:
    """Policies or decoders on the same signals and at the same budget; differences are from the first.

    With neither, the built-in policies are compared. `policies` may map names to policies. Where the scenario
    sets no budget, that of its own plan is used.
    """
    scenario = Scenario.load(scenario)
    if not (policies or decoders):
        policies = ["optimal", "equal"] + (["corner"] if scenario.signal.file is None else [])
    named = _named(policies) if policies else {name_of(scenario.allocation.rates): scenario.allocation.rates}
    common, allocation = {}, scenario.allocation
    if len(named) > 1 and not (allocation.budget or allocation.mean_rate):
        common["allocation.budget"] = plan(scenario).budget
    cells = []
    decoders = [decoders] if isinstance(decoders, str) else decoders
    for (name, policy), decoder in itertools.product(named.items(), decoders or [scenario.fusion.decoder]):
        labels = ({"policy": name} if policies else {}) | ({"decoder": decoder} if decoders else {})
        changes = common | {"allocation.rates": policy} | _for_decoder(scenario, decoder)
        cells.append(Cell.of(labels, scenario.updated(changes)))
    return _experiment("compare", scenario, cells, backend, address, workers, out, overwrite, progress)


def sweep(
    scenario: ScenarioLike,
    over: Mapping[str, Iterable[Any]],
    *,
    backend: str = "ray",
    address: str | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Experiment:
    """Every combination of the values of some keys, as in `over={"allocation.budget": [0.3, 0.4]}`.

    With `out`, trials are written down as they finish, and the same call later resumes where it stopped.
    """
    scenario = Scenario.load(scenario)
    if not over or any(
        isinstance(values, str) or not isinstance(values, Iterable) for values in over.values()
    ):
        raise InputError("over: should map at least one key to a list of values")
    grid = {key: [plain(value, key.rpartition(".")[2]) for value in values] for key, values in over.items()}
    if not 0 < (size := math.prod(map(len, grid.values()))) <= MAX_CELLS:
        raise InputError(f"over: the grid should have between 1 and {MAX_CELLS:,} cells, not {size:,}")
    cells = []
    for values in itertools.product(*grid.values()):
        changes = dict(zip(grid, values, strict=True))
        decoder = _for_decoder(scenario, changes["fusion.decoder"]) if "fusion.decoder" in changes else {}
        cells.append(
            Cell.of(
                {key: _label(value) for key, value in changes.items()}, scenario.updated(decoder | changes)
            )
        )
    return _experiment("sweep", scenario, cells, backend, address, workers, out, overwrite, progress)


def _experiment(
    kind: str,
    scenario: Scenario,
    cells: list[Cell],
    backend: str,
    address: str | None,
    workers: int | None,
    out: str | Path | None,
    overwrite: bool,
    progress: Progress | None,
) -> Experiment:
    journal = Journal(scenario, None if out is None else Path(out), overwrite)
    with backend_named(backend, address, workers) as place:
        workers = workers or place.capacity()
        plans = plan_cells(place, cells, workers)
        rows = run_cells(place, cells, plans, workers, journal, progress)
    table, trials, notes = [], [], {}  # type: ignore[var-annotated]
    for cell, made, own in zip(cells, plans, rows, strict=True):
        table.append(cell.labels | summarised(made, own, rows[0] if kind == "compare" else None))
        trials += [cell.labels | row for row in own]
        for note in made.notes if kind == "compare" else cell.setup.brief.notes:
            notes.setdefault(note, []).append(", ".join(map(str, cell.labels.values())))
    lines = [
        note if len(who) == len(cells) else f"{'; '.join(who[:8])}: {note}" for note, who in notes.items()
    ]
    experiment = Experiment(
        kind, scenario, list(cells[0].labels), pd.DataFrame(table), pd.DataFrame(trials), lines
    )
    if out is not None:
        experiment.save(out, overwrite=True)
    return experiment


def _named(policies: Any) -> dict[str, Any]:
    if isinstance(policies, Mapping):
        return dict(policies)
    named: dict[str, Any] = {}
    for policy in [policies] if isinstance(policies, str) or callable(policies) else plain(policies):
        name = str(_label(policy))
        named[f"{name} ({len(named) + 1})" if name in named else name] = policy
    return named


def _label(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    return str(value) if isinstance(value, list | dict | None) else name_of(value)


def _for_decoder(scenario: Scenario, decoder: str) -> dict[str, Any]:
    """Change the decoder, and drop the settings that were meant for another one."""
    if decoder == scenario.fusion.decoder:
        return {}
    options = {
        key: value
        for key, value in (scenario.fusion.options or {}).items()
        if key in OPTIONS.get(decoder, ())
    }
    changes = dict.fromkeys(unused_by(decoder)) | {
        "fusion.decoder": decoder,
        "fusion.options": options or None,
    }
    return changes | ({"link.mode": None, "link.delay": None} if decoder in OPTIONS else {})
