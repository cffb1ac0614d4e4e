"""The cells of an experiment, and running their trials wherever there is room."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from csnet.experiments.journal import Journal, fingerprint
from csnet.planning.plans import Plan, decibels
from csnet.runtime.backend import Backend, Call
from csnet.runtime.local import LocalBackend
from csnet.runtime.memory import check_memory
from csnet.scenario.schema import Scenario
from csnet.simulation.orders import Orders
from csnet.simulation.planning import make_plan
from csnet.simulation.results import on_target, ratio
from csnet.simulation.setup import Setup
from csnet.simulation.trials import run_trial

Row = dict[str, Any]

DEFAULT_TRIALS = 20
BATCH_SECONDS = 0.25  # quick trials travel in batches of about this much work


@dataclass(frozen=True, eq=False)
class Cell:
    labels: Row
    setup: Setup

    @classmethod
    def of(cls, labels: Row, scenario: Scenario) -> "Cell":
        with scenario.blamed():
            return cls(labels, Setup.of(scenario))

    @property
    def trials(self) -> int:
        return self.setup.scenario.trials or DEFAULT_TRIALS


def plan_cells(backend: Backend, cells: Sequence[Cell], workers: int) -> list[Plan]:
    planned = dict(
        backend.spread(((_plan, (index, cell.setup)) for index, cell in enumerate(cells)), workers)
    )
    return [planned[index] for index in range(len(cells))]


def run_cells(
    backend: Backend,
    cells: Sequence[Cell],
    plans: Sequence[Plan],
    workers: int,
    journal: Journal,
    progress: Callable[[float, float], object] | None,
) -> list[list[Row]]:
    """Each cell's rows, one a trial. Trials that the journal already holds are not run again."""
    orders = [Orders(cell.setup, plan) for cell, plan in zip(cells, plans, strict=True)]
    largest, nodes = max(order.bytes_needed()[0] for order in orders), backend.memory()
    with cells[0].setup.scenario.blamed():
        check_memory([largest], [min(nodes)])
    workers = min(workers, int(min(nodes) / largest) * len(nodes))
    keys = [fingerprint(order) for order in orders]
    done = journal.resume(keys)
    wanted = {key: max(c.trials for c, k in zip(cells, keys, strict=True) if k == key) for key in keys}
    pace: dict[str, float] = {}

    def calls() -> Iterator[Call]:
        for key, order in dict(zip(keys, orders, strict=True)).items():
            left, shared = (
                [trial for trial in range(wanted[key]) if trial not in done[key]],
                backend.share(order),
            )
            while left:
                size = max(int(BATCH_SECONDS / pace[key]), 1) if key in pace else 1
                yield _trials, (key, shared, left[:size])
                left = left[size:]

    for key, rows, seconds in backend.spread(calls(), workers):
        pace[key] = seconds / len(rows)
        journal.add(key, rows)
        if progress:
            progress(sum(min(len(done[key]), count) for key, count in wanted.items()), sum(wanted.values()))
    return [[done[key][trial] for trial in range(cell.trials)] for cell, key in zip(cells, keys, strict=True)]


def _plan(index: int, setup: Setup) -> tuple[int, Plan]:
    with setup.scenario.blamed():
        return index, make_plan(LocalBackend(), setup)


def _trials(key: str, orders: Orders, indices: Sequence[int]) -> tuple[str, list[Row], float]:
    backend, scenario, rows = LocalBackend(), orders.setup.scenario, []
    backend.prepare(1)
    started = time.perf_counter()
    for index in indices:
        with scenario.blamed():
            trial = run_trial(backend, orders, index)
        totals, success = trial.totals, on_target(scenario, orders.plan, trial.totals)
        error, energy = totals["error"].sum(), totals["energy"].sum()
        rows.append(
            {
                "trial": index,
                "nmse_db": decibels(float(ratio(error, energy))),
                "worst_nmse_db": decibels(float(ratio(totals["error"], totals["energy"]).max())),
                "mse": float(ratio(error, totals["samples"].sum())),
                "success": None if success is None else bool(success.all()),
                "status": trial.status,
                "rounds": trial.rounds,
                "sensor_updates": float(totals["updates"].sum()),
                "measurements": float(totals["measurements"].sum() / orders.setup.signals.windows),
                "bytes": float((totals["bytes_sent"] + totals["bytes_received"]).sum()),
                "seconds": trial.seconds,
            }
            | (
                {"spline_nmse_db": decibels(float(ratio(totals["spline_error"].sum(), energy)))}
                if "spline_error" in totals
                else {}
            )
        )
    return key, rows, time.perf_counter() - started
