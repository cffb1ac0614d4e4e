"""`lifetime`: how long the batteries last, in four ways to get the same signals to fusion."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from csnet.experiments.outcomes import Experiment
from csnet.output.saving import claim_for
from csnet.planning.plans import Plan, decibels
from csnet.running import Progress, simulate
from csnet.runtime.sessions import backend_named
from csnet.scenario.schema import Scenario, ScenarioLike
from csnet.scenario.sections import ROUND_DECODERS
from csnet.simulation.orders import Orders
from csnet.simulation.planning import make_plan
from csnet.simulation.real_window import RealWindow
from csnet.simulation.results import lifetime_days, on_target, ratio
from csnet.simulation.setup import Setup
from csnet.simulation.signals import Signals, Totals
from sensors.arrays import Floats, Ints
from sensors.errors import InputError
from sensors.links.radio import Hops
from sensors.links.upload import upload
from sensors.streams import Streams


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
    """
    scenario = Scenario.load(scenario)
    claim_for(scenario, out, overwrite)
    with scenario.blamed():
        if scenario.signal.file is None or scenario.fusion.decoder not in ROUND_DECODERS:
            raise InputError(
                "signal.file: lifetimes are compared on real input, with a decoder that runs in rounds"
            )
        setup = Setup.of(scenario.updated({"link.mode": None}))
        uploading = scenario.updated({"link.mode": "upload", "link.delay": None})
    # Nobody dies in these runs: the days come from the pace at which energy is used.
    batteries = setup.network.radio.battery
    setup = replace(
        setup, network=replace(setup.network, radio=replace(setup.network.radio, battery=batteries * np.inf))
    )
    rows, notes = [], []
    with backend_named(backend, address, workers) as place, scenario.blamed():
        plan = make_plan(place, setup)
        for way, variant in (("message passing", setup), ("upload", replace(setup, scenario=uploading))):
            result = simulate(place, Orders(variant, plan, workers or place.capacity()), progress)
            rows.append(_row(way, setup, batteries, plan, {key: result.each(key) for key in result.totals}))
            notes += [f"{way}: {note}" for note in result.notes]
    everything = np.full(len(plan.names), np.prod(setup.signals.shape))
    for way, counts in (("subsampling", _spline_counts(setup, plan)), ("raw", everything)):
        rows.append(_row(way, setup, batteries, plan, _plain(setup, plan, counts)))
    notes = [
        *plan.notes,
        *notes,
        "Energy counts sleep, the samples taken, sending and receiving, but not computation.",
    ]
    table = pd.DataFrame(rows)
    experiment = Experiment("lifetime", scenario, ["way"], table, table.iloc[:0], notes)
    if out is not None:
        experiment.save(out, overwrite)
    return experiment


def _row(way: str, setup: Setup, batteries: Floats, plan: Plan, totals: Totals) -> dict[str, Any]:
    seconds = setup.signals.windows * setup.window_seconds
    joules, met = totals["sensing_joules"] + totals["radio_joules"], on_target(setup.scenario, plan, totals)
    first = int((joules / batteries).argmax())
    return {
        "way": way,
        "days": lifetime_days(batteries, joules, seconds),
        "first_empty": plan.names[first],
        "radio_share": float(ratio(totals["radio_joules"], joules)[first]),
        "rate": totals["measurements"].mean() / setup.signals.windows / np.prod(setup.signals.shape),
        "bytes": (totals["bytes_sent"] + totals["bytes_received"]).sum(),
        "nmse_db": decibels(float(ratio(totals["error"].sum(), totals["energy"].sum()))),
        "rmse": float(np.sqrt(totals["error"].sum() / totals["samples"].sum())),
        "worst_rmse": float(np.sqrt(ratio(totals["error"], totals["samples"]).max())),
    } | ({} if met is None else {"on_target": int(met.sum()), "sensors": len(met)})


def _plain(setup: Setup, plan: Plan, counts: Ints) -> Totals:
    """Each sensor takes `counts` evenly spaced samples in a window, and uploads them."""
    radio, sensors = setup.network.radio, np.arange(len(counts))
    totals = _spline(setup, setup.signals, plan, counts)
    traffic = [
        upload(Hops(radio, Streams(setup.scenario.seed, 0, w), sensors, len(counts)), counts)
        for w in range(setup.signals.windows)
    ]
    sent, received = (
        np.sum([getattr(t, key) for t in traffic], axis=0) for key in ("bytes_sent", "bytes_received")
    )
    return totals | {
        "measurements": len(traffic) * counts * 1.0,
        "bytes_sent": sent,
        "bytes_received": received,
        "radio_joules": radio.joules(sent, received),
        "sensing_joules": len(traffic) * setup.sensing_joules(counts * 1.0),
    }


def _spline(setup: Setup, signals: Signals, plan: Plan, counts: Ints) -> Totals:
    totals: Totals = {}
    for number in range(signals.windows):
        window = signals.window(Streams(setup.scenario.seed, 0, number), plan, setup.design)
        assert isinstance(window, RealWindow)
        error: Floats = np.empty(len(counts))
        for count in np.unique(counts).tolist():
            error[counts == count] = window.spline_error(count, setup.scenario.link.bits)[counts == count]
        totals = {
            key: totals.get(key, 0.0) + value for key, value in ({"error": error} | window.sizes()).items()
        }
    return totals


def _spline_counts(setup: Setup, plan: Plan) -> Ints:
    folds, scenario, length = (
        list(setup.signals.held_out()),
        setup.scenario,
        int(np.prod(setup.signals.shape)),
    )
    if setup.brief.problem.budget is not None or plan.target is None or not folds:
        return np.full(len(plan.names), min(plan.equal_count, length))
    counts = np.full(len(plan.names), length)
    for count in np.unique(np.geomspace(2, length, 40).astype(int))[::-1]:
        trials = (_spline(setup, fold, plan, np.full(len(counts), count)) for fold in folds)
        enough = np.all([np.asarray(on_target(scenario, plan, totals)) for totals in trials], axis=0)
        counts[enough & (counts <= 1.3 * count + 1)] = count  # a lucky low count after misses does not stand
    return counts
