"""The cells of an experiment, and running their trials wherever there is room."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from csnet.experiments.fingerprints import fingerprints
from csnet.experiments.journal import Journal
from csnet.fitting.steps import planned
from csnet.results.plans import EVEN, decibels
from csnet.results.totals import ratio
from csnet.simulation.backend import Backend, Call
from csnet.simulation.results import Progress
from csnet.simulation.simulation import Simulation
from csnet.simulation.trials import run_trial

Row = dict[str, Any]

DEFAULT_TRIALS = 20
BATCH_SECONDS = 0.25  # quick trials travel in batches of about this much work


def plan_cells(backend: Backend, cells: Sequence[Simulation], workers: int) -> list[Simulation]:
    plans = dict(backend.spread(((_plan, pair) for pair in enumerate(map(_portable, cells))), workers))
    return [replace(cell, **plans[index]) for index, cell in enumerate(cells)]


def run_cells(
    backend: Backend, cells: Sequence[Simulation], workers: int, journal: Journal, progress: Progress | None
) -> list[list[Row]]:
    """Each cell's rows, one a trial. Trials that the journal already holds are not run again."""
    largest = max(sum(cell.bytes_needed()) for cell in cells)
    with cells[0].scenario.blamed():
        backend.reserve([largest])
    keys, counts = (
        fingerprints(cells),
        [cell.scenario.trials or DEFAULT_TRIALS for cell in cells],
    )
    done, wanted = journal.resume(keys), dict(sorted(zip(keys, counts, strict=True)))
    pace: dict[str, float] = {}

    def calls() -> Iterator[Call]:
        for key, cell in dict(zip(keys, cells, strict=True)).items():
            left, shared = (
                [trial for trial in range(wanted[key]) if trial not in done[key]],
                backend.share(cell),
            )
            while left:
                size = max(int(BATCH_SECONDS / pace[key]), 1) if key in pace else 1
                yield _trials, (key, shared, left[:size])
                left = left[size:]

    for key, rows, seconds in backend.spread(calls(), workers, largest):
        pace[key] = seconds / len(rows)
        journal.add(key, rows)
        if progress:
            progress(sum(min(len(done[key]), count) for key, count in wanted.items()), sum(wanted.values()))
    return [[done[key][trial] for trial in range(count)] for key, count in zip(keys, counts, strict=True)]


def _portable(cell: Simulation) -> Simulation:
    """Planning may build the network again, on a node that does not have the file of positions."""
    if (positions := cell.network.positions) is None:
        return cell
    return replace(cell, scenario=cell.scenario.updated({"link.positions": positions[:-1].tolist()}))


def _plan(index: int, cell: Simulation) -> tuple[int, dict[str, Any]]:
    """The signals need not travel back."""
    cell = planned(Backend(), cell)
    return index, {"model": cell.model, "planner": cell.planner}


def _trials(key: str, cell: Simulation, indices: Sequence[int]) -> tuple[str, list[Row], float]:
    (backend := Backend()).prepare(1)
    started, rows = time.perf_counter(), []
    for index in indices:
        with cell.scenario.blamed():
            trial = run_trial(backend, cell, index)
        totals, success = trial.totals, trial.totals.on_target(cell.model.plan)
        row: Row = {
            "trial": index,
            "nmse_db": totals.nmse_db,
            "worst_nmse_db": decibels(float(totals.nmse.max())),
            "mse": float(ratio(totals.error.sum(), totals.samples.sum())),
            "success": None if success is None else bool(success.all()),
            "status": trial.status,
            "rounds": trial.rounds,
            "sensor_updates": float(totals.updates.sum()),
            "measurements": float(totals.measurements.sum() / cell.signals.windows),
            "bytes": float(totals.bytes.sum()),
            "joules": float(totals.joules.sum()),
            "lifetime_days": totals.lifetime_days(
                cell.network.radio.battery, cell.signals.windows * cell.window_seconds
            ),
            "seconds": trial.seconds,
        }
        if trial.tally is not None:
            row |= {"active": trial.tally[0].sum(), "missed": trial.tally[0, : EVEN + 1].sum()}
            row |= {"inactive": trial.tally[1].sum(), "false_alarms": trial.tally[1, EVEN + 1 :].sum()}
        rows.append(row | ({"spline_nmse_db": totals.spline_nmse_db} if cell.scenario.real else {}))
    return key, rows, time.perf_counter() - started
