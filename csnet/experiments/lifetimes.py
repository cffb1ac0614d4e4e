"""`lifetime`: the verdict on how to get a scenario's signals to fusion."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from csnet.experiments import ways
from csnet.experiments.raw import raw_totals
from csnet.experiments.ways import CODING, METHODS, PASSING, RAW, UPLOAD
from csnet.fitting.steps import planned, prepared
from csnet.output.presentable import Experiment
from csnet.output.saving import claimed
from csnet.reading.recording import ASSUMED
from csnet.results.experiments import attributed
from csnet.results.plans import Plan
from csnet.results.totals import Totals, ratio
from csnet.runtime.sessions import backend_named
from csnet.scenario.schema import Scenario, ScenarioLike
from csnet.scenario.sensors import for_each
from csnet.simulation.backend import Backend
from csnet.simulation.duty import duty_notes, over_duty
from csnet.simulation.recorded import Recorded
from csnet.simulation.results import Progress, simulate
from csnet.simulation.simulation import Simulation
from sensors.errors import InputError

SAME_ERROR = 1.06  # half a decibel
COUNTED = [  # without a cost of computing, and with one
    "Energy counts sleep, the samples taken, sending and receiving, but not computation.",
    "Energy counts sleep, the samples taken, sending, receiving and computation.",
]

Tried = dict[str, tuple[Simulation, Totals]]


def lifetime(
    scenario: ScenarioLike,
    *,
    backend: str = "ray",
    address: str | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Experiment:
    """Tune each way to get the signals to fusion, and say which lasts longest while it meets the target.

    A synthetic scenario has message passing, upload and raw transmission. A recording also has chosen
    coefficients, subsampling and coding on the node, each tuned on the training part and scored on the rest.
    With a budget and no target, the least error that the budget buys serves as the target.

    Args:
        scenario: as for `run`, like the other arguments.

    Returns:
        An experiment whose `table` has a row for each way, and whose `recommended` names the best.
    """
    scenario = Scenario.load(scenario)
    with claimed(scenario, out, overwrite):
        experiment = _lifetime(scenario, backend, address, workers, progress)
        if out is not None:
            experiment.save(out, overwrite)
    return experiment


def _lifetime(
    scenario: Scenario, backend: str, address: str | None, workers: int | None, progress: Progress | None
) -> Experiment:
    with scenario.blamed():
        if scenario.fusion.kind.needs_upload:
            raise InputError("fusion.decoder: lifetimes are compared with a decoder that runs in rounds")
    first = prepared(scenario)
    with backend_named(backend, address, workers) as place:
        tried, said = _tried(place, scenario, first, workers or place.capacity(), progress)
    reference = tried.get(UPLOAD, next(iter(tried.values())))[0]
    tried[RAW] = reference, (totals := raw_totals(reference))
    said[RAW] = duty_notes(reference, totals["sending_seconds"] / first.signals.windows, "This way")

    goal = reference.model.plan if first.scenario.has_target or not scenario.real else None
    table = pd.DataFrame([{"way": way} | _row(*tried[way], goal) for way in METHODS if way in tried])
    table.insert(1, "method", table["way"].map(METHODS))
    notes = first.notes + attributed(
        {way: said[way] for way in METHODS if way in said}, max(len(said) - 1, 3)
    )
    budget = scenario.allocation.bytes
    if goal:
        table["meets_target"] = table["on_target"] == table["sensors"]
    else:
        least = table["rmse"][~table["way"].isin([*CODING[2 if budget else 0 :], RAW])].min()
        table["meets_target"] = table["rmse"] <= SAME_ERROR * least
        notes.append(
            f"With no target, a way must come within 0.5 dB of the best RMSE at the budget, {least:.3g}."
        )
    # Raw samples are sent until they arrive, and a recording's lossless code stands for them.
    able = table["meets_target"] & (
        table["way"] != RAW if scenario.real or scenario.link.confirmed is False else True
    )
    able &= table["way"].map(
        lambda way: over_duty(tried[way][0], tried[way][1]["sending_seconds"] / first.signals.windows) <= 1
    )
    if budget:  # in which only an upload's packets are counted
        able &= table["way"].map(
            lambda way: way != RAW and (tried[way][0].model.plan.bytes or np.inf) <= budget
        )
    best = table[able].fillna({"days": np.inf}).sort_values(["days", "bytes"], ascending=[False, True])
    table["recommended"] = table.index.isin(best.index[:1])
    table["command"] = [
        ""
        if way == RAW
        else ways.command("run" if way == PASSING else "fit", scenario, tried[way][0].scenario)
        for way in table["way"]
    ]
    notes += [f"{ASSUMED}."] * (not (scenario.real or scenario.signal.sample_seconds))
    notes.append(COUNTED[bool(first.network.radio.transceiver.compute_joules)])
    return Experiment("lifetime", scenario, ["way"], table, table.iloc[:0], notes)


def _tried(
    place: Backend, scenario: Scenario, first: Simulation, workers: int, progress: Progress | None
) -> tuple[Tried, dict[str, list[str]]]:
    """Each way's totals, and what there is to say of it. One that real input does not allow is left out."""
    recorded = first.signals if isinstance(first.signals, Recorded) else None
    if scenario.coded and not (scenario.has_target or scenario.has_budget):
        scenario = first.scenario
    tried: Tried = {}
    said: dict[str, list[str]] = {}
    refusals = []

    def attempt(way: str, base: Scenario, changes: dict[str, Any]) -> None:
        try:
            simulation = prepared(base.updated(changes), recorded=recorded)
            # The days come from the pace at which energy is used.
            network = replace(simulation.network, radio=simulation.network.radio.undying())
            simulation = planned(place, replace(simulation, network=network, workers=workers, notes=[]))
            result = simulate(place, simulation)
            tried[way], said[way] = (simulation, result.mean), result.plan.notes + result.notes
        except InputError as error:
            if not recorded:
                raise
            refusals.append(error)
            said[way] = [f"Left out: {str(error).removeprefix(f'{scenario.origin}: ')}."]
        if progress:
            progress(len(said), len(METHODS) - 1 if recorded else 2)

    uploading = scenario.uploading()
    attempt(UPLOAD, uploading, ways.projecting(scenario))
    attempt(PASSING, scenario, ways.passing(scenario, tried[UPLOAD][0].model.plan if tried else None))
    if recorded:
        for way, changes in ways.measuring(scenario):
            attempt(way, uploading, changes)
        least = min((totals for _, totals in tried.values()), key=lambda own: own.error.sum(), default=None)
        errors = np.sqrt(ratio(least.error, least.samples)) if least else np.empty(0)
        for way, changes in ways.coding(
            scenario, [float(f"{max(rmse, 1e-30):.3g}") for rmse in errors.tolist()]
        ):
            attempt(way, uploading, changes)
    if not tried:
        raise refusals[0]
    return tried, said


def _row(simulation: Simulation, totals: Totals, goal: Plan | None) -> dict[str, Any]:
    plan, windows = simulation.model.plan, simulation.signals.windows
    batteries = for_each(simulation.scenario.energy.battery_joules, len(plan.names), "energy.battery_joules")
    first, met = (
        int((totals.joules / batteries).argmax()),
        totals.on_target(goal) if goal else None,
    )
    return {
        "days": totals.lifetime_days(batteries, windows * simulation.window_seconds),
        "first_empty": plan.names[first],
        "radio_share": float(ratio(totals.radio_joules, totals.joules)[first]),
        "rate": totals.measurements.mean() / windows / simulation.model.ensemble.size,
        "bytes": totals.bytes.sum(),
        "packets": totals["packets"].sum(),
        "airtime": totals["airtime"].sum(),
        "latency": totals.latency(windows, simulation.window_seconds),
        "radio_joules": totals.radio_joules[first],
        "compute_joules": totals["compute_joules"][first],
        "nmse_db": totals.nmse_db,
        "rmse": float(np.sqrt(totals.error.sum() / totals.samples.sum())),
        "worst_rmse": float(np.sqrt(ratio(totals.error, totals.samples).max())),
        "max_error": float(totals["max_error"].max()),
    } | ({} if met is None else {"on_target": int(met.sum()), "sensors": len(met)})
