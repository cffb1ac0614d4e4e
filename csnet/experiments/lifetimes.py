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
from csnet.scenario.sections import AUTO
from csnet.scenario.sensors import for_each
from csnet.simulation.duty import duty_notes
from csnet.simulation.recorded import Recorded
from csnet.simulation.results import Progress, simulate
from csnet.simulation.simulation import Simulation
from sensors.arrays import Floats, Ints
from sensors.errors import InputError
from sensors.links.hops import Hops
from sensors.links.upload import upload
from sensors.packets import FULL_BITS, packet_sizes
from sensors.quantising import Quantised
from sensors.streams import Purpose, Streams

RAW_BITS = 16  # of a plain sample, where the planner chooses the others' bits
COUNTED = [  # without a cost of computing, and with one
    "Energy counts sleep, the samples taken, sending and receiving, but not computation.",
    "Energy counts sleep, the samples taken, sending, receiving and computation.",
]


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

    The first two are each planned for the scenario. Subsampling, for real input, gets the same budget
    or, if there is none, the least samples with which a spline reaches the target on the training part.

    Args:
        scenario: as for `run`, like the other arguments.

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
        if scenario.fusion.kind.needs_upload:
            raise InputError("fusion.decoder: lifetimes are compared with a decoder that runs in rounds")
    uploading, ways, notes = _undying(prepared(scenario.uploading())), {}, list[str]()
    with backend_named(backend, address, workers) as place, scenario.blamed():
        uploading = planned(place, uploading)
        passing = _undying(prepared(_passing(scenario, uploading)))
        passing = planned(place, replace(passing, workers=workers or place.capacity()))
        for way, simulation in (("message passing", passing), ("upload", uploading)):
            result = simulate(place, simulation, progress)
            ways[way] = _row(simulation, result.mean)
            notes += [f"{way}: {note}" for note in result.plan.notes + result.notes]
    plain = {"subsampling": _spline_counts(uploading)} if scenario.real else {}
    for way, counts in (
        plain | {"raw": np.full(len(passing.model.names), passing.model.ensemble.size)}
    ).items():
        totals = _plain(uploading, counts)
        ways[way] = _row(uploading, totals)
        notes += duty_notes(
            uploading, totals["sending_seconds"] / uploading.signals.windows, f"{way}: This way"
        )
    table = pd.DataFrame([{"way": way} | row for way, row in ways.items()])
    notes.append(COUNTED[bool(uploading.network.radio.transceiver.compute_joules)])
    return Experiment("lifetime", scenario, ["way"], table, table.iloc[:0], notes)


def _undying(simulation: Simulation) -> Simulation:
    """The days come from the pace at which energy is used."""
    return replace(simulation, network=replace(simulation.network, radio=simulation.network.radio.undying()))


def _passing(scenario: Scenario, uploading: Simulation) -> Scenario:
    """A budget in bytes means nothing to message passing, which then gets the upload's measurements."""
    changes: dict[str, Any] = {"link.mode": None, "link.confirmed": None}
    if scenario.allocation.bytes:
        changes |= {"allocation.budget": uploading.model.plan.budget, "link.bits": scenario.link.bits or AUTO}
    return scenario.updated(changes)


def _row(simulation: Simulation, totals: Totals) -> dict[str, Any]:
    plan, windows = simulation.model.plan, simulation.signals.windows
    batteries = for_each(simulation.scenario.energy.battery_joules, len(plan.names), "energy.battery_joules")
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
        "packets": totals["packets"].sum(),
        "airtime": totals["airtime"].sum(),
        "latency": totals.latency(windows, simulation.window_seconds),
        "radio_joules": totals.radio_joules[first],
        "compute_joules": totals["compute_joules"][first],
        "nmse_db": totals.nmse_db,
        "rmse": float(np.sqrt(totals.error.sum() / totals.samples.sum())),
        "worst_rmse": float(np.sqrt(ratio(totals.error, totals.samples).max())),
    } | ({} if met is None else {"on_target": int(met.sum()), "sensors": len(met)})


def _plain(simulation: Simulation, counts: Ints) -> Totals:
    """Each sensor takes `counts` evenly spaced samples in a window, and uploads them until they arrive."""
    signals, model, windows = simulation.signals, simulation.model, []
    radio, zeros = replace(simulation.network.radio, confirmed=True), np.zeros(len(counts))
    bits = radio.bits or (RAW_BITS if model.plan.bits is not None else None)
    packets = packet_sizes(counts, np.full(len(counts), bits or FULL_BITS), False, radio.transceiver.payload)
    for streams in (Streams(model.seed, 0, window) for window in range(signals.windows)):
        scores, hops = np.empty((3, len(counts))), Hops(radio, streams)
        for count in np.unique(counts).tolist():
            np.copyto(scores, _plain_score(simulation, streams, count, bits), where=counts == count)
        failed = np.bincount(packets[0], ~upload(hops, *packets)) > 0
        scores[0, failed] = scores[1, failed]
        windows.append(
            Totals.of(scores, counts, hops, simulation.sensing_joules(counts), zeros, zeros, failed, zeros)
        )
    return Totals.combined(windows, sum)


def _plain_score(
    simulation: Simulation, streams: Streams, count: int, bits: int | None
) -> tuple[Floats, ...]:
    """A sample has noise of the same SNR as the plan's measurements."""
    signals, plan = simulation.signals, simulation.model.plan
    if isinstance(signals, Recorded):
        return signals.spline_score(streams, plan, count, bits)
    values = signals.draw(simulation.model.prior, streams, np.arange(len(plan.names)))
    deviation = np.sqrt(plan.noise_variance * plan.rates / plan.power)[:, None]
    noisy = streams.of(Purpose.BASELINE).normal(values, deviation)
    return signals.score(values, Quantised.of(noisy, bits).values() if bits else noisy)


def _spline_counts(simulation: Simulation) -> Ints:
    plan, length = simulation.model.plan, simulation.model.ensemble.size
    counts = np.full(len(plan.names), length)
    if simulation.planner.problem.budget or plan.target is None or not (folds := held_out(simulation)):
        return np.full(len(counts), min(length, plan.equal_count))
    for count in np.unique(np.geomspace(2, length, 40).astype(int))[::-1]:
        trials = (_plain(fold, np.full(len(counts), count)) for fold in folds)
        enough = np.all([np.asarray(totals.on_target(plan)) for totals in trials], axis=0)
        counts[enough & (counts <= 1.3 * count + 1)] = count  # a lucky low count after misses does not stand
    return counts
