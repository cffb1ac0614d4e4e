"""`compare` and `sweep`."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from csnet.experiments.cells import Row, plan_cells, run_cells
from csnet.experiments.journal import Journal
from csnet.experiments.statistics import summarised, threshold_ratio
from csnet.fitting.steps import prepared
from csnet.output.presentable import Experiment
from csnet.output.saving import claimed
from csnet.results.experiments import DENOISER, attributed
from csnet.running import plan
from csnet.runtime.sessions import backend_named
from csnet.scenario.files import plain
from csnet.scenario.plugins import name_of
from csnet.scenario.rules import unused_by
from csnet.scenario.schema import Scenario, ScenarioLike
from csnet.scenario.sections import Fusion
from csnet.simulation.recorded import Recorded
from csnet.simulation.results import Progress
from csnet.simulation.simulation import Simulation
from fusion.decoders.table import DEFAULT
from sensors.errors import InputError
from sensors.operators.ensemble import GAUSSIAN

Cell = tuple[dict[str, Any], Scenario]  # its labels, and what it runs
Choices = Sequence[Any] | Mapping[str, Any] | None

MAX_CELLS = 10_000


def compare(
    scenario: ScenarioLike,
    policies: Choices = None,
    decoders: Choices = None,
    denoisers: Choices = None,
    *,
    backend: str = "ray",
    address: str | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Experiment:
    """Run policies, decoders or denoisers on the same signals and at the same budget.

    With none of them, the built-in policies are compared. Where the scenario sets no budget, that of its own
    plan is used. Each of the three is a list, or maps labels to its entries.

    Args:
        policies: names, lists of rates, functions or `module:name`.
        decoders: names, functions or `module:name`. Default: the scenario's.
        denoisers: functions or `module:name`; each gets a row after the decoders'. Default: the scenario's.
        workers: trials at a time. The other arguments are those of `run`.

    Returns:
        An experiment whose `table` has a row for each combination, with paired differences from the first.
    """
    scenario = Scenario.load(scenario)
    fusion, allocation = scenario.fusion, scenario.allocation
    if scenario.coded:
        raise InputError(
            "sensors.encoder: a coder has no policy or decoder to compare; use lifetime or sweep"
        )
    if not (policies or decoders or denoisers):
        policies = ["optimal", "equal"] + ["corner"] * (not scenario.real)
    methods = {fusion.name: (fusion.decoder, fusion.denoiser)}
    if decoders or denoisers:
        methods = {name: (decoder, None) for name, decoder in _named(decoders or [fusion.decoder]).items()}
        own = _named(denoisers or [fusion.denoiser] * bool(fusion.denoiser))
        methods |= {name + DENOISER: (DEFAULT, denoiser) for name, denoiser in own.items()}
    named, common, cells = _named(policies or [allocation.rates]), {}, []
    if len(named) > 1 and not (allocation.budget or allocation.mean_rate or allocation.bytes):
        common["allocation.budget"] = plan(scenario).budget
    for (name, policy), (label, method) in itertools.product(named.items(), methods.items()):
        labels = ({"policy": name} if policies else {}) | (
            {"decoder": label} if decoders or denoisers else {}
        )
        cells.append(
            (
                labels,
                scenario.updated(common | {"allocation.rates": policy} | _for_decoder(scenario, *method)),
            )
        )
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
    """Run every combination of the values of some keys.

    Args:
        over: the values of each key, as in `{"allocation.budget": [0.3, 0.4]}`.
        out: trials are written down here as they finish, and the same call later resumes where it stopped.
        workers: trials at a time. The other arguments are those of `run`.

    Returns:
        An experiment whose `table` has a row for each combination.
    """
    scenario = Scenario.load(scenario)
    if not over or any(
        isinstance(values, str) or not isinstance(values, Iterable) for values in over.values()
    ):
        raise InputError("over: should map at least one key to a list of values")
    grid = {key: [plain(value, key.rpartition(".")[2]) for value in values] for key, values in over.items()}
    if not 0 < (size := math.prod(map(len, grid.values()))) <= MAX_CELLS:
        raise InputError(f"over: the grid should have between 1 and {MAX_CELLS:,} cells, not {size:,}")
    cells, applied = [], set[str]()
    for values in itertools.product(*grid.values()):
        changes = dict(zip(grid, values, strict=True))
        method = [
            changes.get(f"fusion.{key}", getattr(scenario.fusion, key)) for key in ("decoder", "denoiser")
        ]
        labels = {key: _label(value) for key, value in changes.items()}
        own = {key: value for key, value in changes.items() if _applies(key, *method)}
        applied |= own.keys()
        cells.append((labels, scenario.updated(_for_decoder(scenario, *method) | own)))
    if idle := [key for key in grid if key not in applied]:
        raise InputError(f"over: {idle[0]} applies to none of the decoders")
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
    journal = Journal(None if out is None else Path(out), overwrite)
    with claimed(scenario, out, overwrite or journal.exists()):
        simulations = _prepared(cells)
        with backend_named(backend, address, workers) as place:
            workers = workers or place.capacity()
            simulations = plan_cells(place, simulations, workers)
            rows = run_cells(place, simulations, workers, journal, progress)
        experiment = _tabulated(kind, scenario, cells, simulations, rows)
        if out is not None:
            experiment.save(out, overwrite=True)
    return experiment


def _prepared(cells: list[Cell]) -> list[Simulation]:
    """A recording that is the same in all cells is read and learned from once."""
    first, *others = _alike(cells)
    signals = (simulation := prepared(first)).signals
    varies = any(
        key.lower().startswith(("signal", "sensors.count", "sensors.classes")) for key in cells[0][0]
    )
    shared = signals if isinstance(signals, Recorded) and not (varies or first.signal.mixed) else None
    return [simulation, *(prepared(variant, recorded=shared) for variant in others)]


def _alike(cells: list[Cell]) -> list[Scenario]:
    """Decoders and links are compared on the same matrices, not each on the best that it allows."""
    if not any(
        key == "decoder" or key.startswith(("fusion.", "link.mode", "link.delay")) for key in cells[0][0]
    ):
        return [variant for _, variant in cells]
    return [
        variant.updated(
            {"sensors.matrix": GAUSSIAN} if variant.sensors.matrix is None and not variant.coded else {}
        )
        for _, variant in cells
    ]


def _tabulated(
    kind: str, scenario: Scenario, cells: list[Cell], simulations: list[Simulation], rows: list[list[Row]]
) -> Experiment:
    table, trials, said = [], [], {}
    for (labels, _), cell, own in zip(cells, simulations, rows, strict=True):
        table.append(labels | summarised(cell, own, rows[0]))
        if kind == "sweep" and len(labels) == 2:
            table[-1]["threshold_ratio"] = threshold_ratio(cell)
        trials += [labels | row for row in own]
        notes = cell.model.plan.notes if kind == "compare" else cell.notes + cell.planner.draft.notes
        said[", ".join(map(str, labels.values()))] = notes
    frames = pd.DataFrame(table), pd.DataFrame(trials)
    return Experiment(kind, scenario, list(cells[0][0]), *frames, attributed(said, len(said)))


def _named(choices: Any) -> dict[str, Any]:
    if isinstance(choices, Mapping):
        return dict(choices)
    named: dict[str, Any] = {}
    for choice in [choices] if isinstance(choices, str) or callable(choices) else plain(choices):
        name = str(_label(choice))
        named[f"{name} ({len(named) + 1})" if name in named else name] = choice
    return named


def _label(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    return str(value) if isinstance(value, list | dict | None) else name_of(value)


def _fusion(decoder: Any, denoiser: Any) -> tuple[Fusion, dict[str, Any]]:
    keys = {"fusion.decoder": decoder, "fusion.denoiser": denoiser if decoder in (None, DEFAULT) else None}
    return Scenario.load({}, keys).fusion, keys


def _applies(key: str, decoder: Any, denoiser: Any) -> bool:
    """One decoder's setting can be swept beside another decoder, whose rows then repeat."""
    fusion, (section, _, option) = _fusion(decoder, denoiser)[0], key.lower().rpartition(".")
    if section == "fusion.options":
        return option in fusion.option_names
    return option == "denoiser" or key.lower() not in unused_by(fusion)


def _for_decoder(scenario: Scenario, decoder: Any, denoiser: Any) -> dict[str, Any]:
    """Change the decoder, and drop the settings that were meant for another one."""
    fusion, keys = _fusion(decoder, denoiser)
    if fusion.kind is scenario.fusion.kind:
        return keys
    options = {
        name: value for name, value in (scenario.fusion.options or {}).items() if name in fusion.option_names
    }
    changes = dict.fromkeys([*unused_by(fusion), "fusion.track"]) | keys | {"fusion.options": options or None}
    return changes | (dict.fromkeys(["link.mode", "link.delay"]) if fusion.kind.needs_upload else {})
