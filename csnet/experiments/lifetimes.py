"""`lifetime`: how long the batteries last, in four ways to get the same signals to fusion."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from csnet.fitting.steps import planned, prepared
from csnet.fitting.validation import held_out
from csnet.output.presentable import Experiment
from csnet.output.saving import claimed
from csnet.results.totals import Totals, ratio
from csnet.runtime.sessions import backend_named
from csnet.scenario.schema import Scenario, ScenarioLike
from csnet.simulation.recorded import Recorded
from csnet.simulation.results import Progress, simulate
from csnet.simulation.simulation import Simulation
from sensors.arrays import Floats, Ints
from sensors.errors import InputError
from sensors.links.radio import Hops
from sensors.links.upload import upload
from sensors.packets import payload_size
from sensors.streams import Streams

COUNTED = "Energy counts sleep, the samples taken, sending and receiving, but not computation."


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
    """Days until the first battery is empty: by message passing, upload, subsampling and raw transmission.

    The first two follow the scenario's plan. Subsampling gets the same budget or, if there is none, the least
    samples with which a spline reaches the target on the training part.

    Args:
        scenario: one with real input. The other arguments are those of `run`.

    Returns:
        An experiment whose `table` has a row for each way.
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
        if not scenario.real or scenario.fusion.kind.needs_upload:
            raise InputError(
                "signal.file: lifetimes are compared on real input, with a decoder that runs in rounds"
            )
    simulation = prepared(scenario.updated({"link.mode": None}))
    uploading = scenario.updated({"link.mode": "upload", "link.delay": None})
    # Nobody dies in these runs: the days come from the pace at which energy is used.
    radio, ways, notes = simulation.network.radio, {}, list[str]()
    network = replace(simulation.network, radio=replace(radio, battery=radio.battery * np.inf))
    with backend_named(backend, address, workers) as place, scenario.blamed():
        simulation = planned(place, replace(simulation, network=network, workers=workers or place.capacity()))
        for way, variant in (
            ("message passing", simulation),
            ("upload", replace(simulation, scenario=uploading)),
        ):
            result = simulate(place, variant, progress)
            ways[way], notes = result.mean, notes + [f"{way}: {note}" for note in result.notes]
    ways["subsampling"] = _plain(simulation, _spline_counts(simulation))
    ways["raw"] = _plain(simulation, np.full(len(radio.battery), simulation.model.ensemble.size))
    table = pd.DataFrame(
        [{"way": way} | _row(simulation, radio.battery, totals) for way, totals in ways.items()]
    )
    notes = [*simulation.model.plan.notes, *notes, COUNTED]
    return Experiment("lifetime", scenario, ["way"], table, table.iloc[:0], notes)


def _row(simulation: Simulation, batteries: Floats, totals: Totals) -> dict[str, Any]:
    plan, windows = simulation.model.plan, simulation.signals.windows
    first, met = (
        int((totals.joules / batteries).argmax()),
        totals.on_target(plan),
    )
    return {
        "days": totals.lifetime_days(batteries, windows * simulation.window_seconds),
        "first_empty": plan.names[first],
        "radio_share": float(ratio(totals.radio_joules, totals.joules)[first]),
        "rate": totals.measurements.mean() / windows / simulation.model.ensemble.size,
        "bytes": totals.bytes.sum(),
        "nmse_db": totals.nmse_db,
        "rmse": float(np.sqrt(totals.error.sum() / totals.samples.sum())),
        "worst_rmse": float(np.sqrt(ratio(totals.error, totals.samples).max())),
    } | ({} if met is None else {"on_target": int(met.sum()), "sensors": len(met)})


def _plain(simulation: Simulation, counts: Ints) -> Totals:
    """Each sensor takes `counts` evenly spaced samples in a window, and uploads them."""
    signals, model, radio, windows = simulation.signals, simulation.model, simulation.network.radio, []
    assert isinstance(signals, Recorded)
    for streams in (Streams(model.seed, 0, window) for window in range(signals.windows)):
        scores, zeros = np.empty((3, len(counts))), np.zeros(len(counts))
        for count in np.unique(counts).tolist():
            np.copyto(
                scores, signals.spline_score(streams, model.plan, count, model.bits), where=counts == count
            )
        traffic = upload(Hops(radio, streams), payload_size(counts, model.encoder.bits, mean=False))
        joules = simulation.sensing_joules(counts), radio.joules(traffic.bytes_sent, traffic.bytes_received)
        windows.append(Totals.of(scores, counts, zeros, traffic, *joules, zeros))
    return Totals.combined(windows, sum)


def _spline_counts(simulation: Simulation) -> Ints:
    plan, length = simulation.model.plan, simulation.model.ensemble.size
    counts = np.full(len(plan.names), length)
    if (
        simulation.planner.problem.budget is not None
        or plan.target is None
        or not (folds := held_out(simulation))
    ):
        return np.full(len(counts), min(length, plan.equal_count))
    for count in np.unique(np.geomspace(2, length, 40).astype(int))[::-1]:
        trials = (_plain(fold, np.full(len(counts), count)) for fold in folds)
        enough = np.all([np.asarray(totals.on_target(plan)) for totals in trials], axis=0)
        counts[enough & (counts <= 1.3 * count + 1)] = count  # a lucky low count after misses does not stand
    return counts
