"""One trial: every window acquired, decoded and scored."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csnet.runtime.backend import Backend
from csnet.simulation.hosts import GroupReport
from csnet.simulation.orders import Orders
from csnet.simulation.signals import Score
from fusion.centre import Status, worst
from sensors.arrays import Floats
from sensors.streams import Streams


@dataclass(frozen=True, eq=False)
class Trial:
    totals: dict[str, Floats]  # sums over the windows, one entry a sensor
    status: Status
    rounds: int
    seconds: float
    history: Floats  # the first window's NMSE after each round, in the first trial
    signals: Floats  # in the first trial
    estimates: Floats


def run_trial(backend: Backend, orders: Orders, index: int) -> Trial:
    setup, started = orders.setup, time.perf_counter()
    streams = Streams(setup.scenario.seed, index)
    window = setup.signals.window(streams, orders.counts)
    ending, reports = backend.decode(orders.for_groups(streams, window), orders.fusion)
    back = np.argsort(np.concatenate(orders.groups))
    kept = np.argsort(np.concatenate([sensors[orders.keep[sensors]] for sensors in orders.groups]))
    totals = {
        key: np.concatenate([report.totals[key] for report in reports])[back] for key in reports[0].totals
    }
    signals, estimates = (
        np.concatenate(parts)[kept]
        for parts in zip(*((r.signals, r.estimates) for r in reports), strict=True)
    )
    score = window.score(
        Score(totals["error"], totals["energy"], np.full(len(back), orders.plan.n), signals, estimates)
    )
    totals |= {"error": score.error, "energy": score.energy, "samples": score.samples}
    status = worst([ending.status, "diverged" if totals["diverged"].any() else "converged"])
    history = (
        _history(reports, ending.rounds) / max(totals["energy"].sum(), 1e-300) if index == 0 else np.empty(0)
    )
    return Trial(
        totals, status, ending.rounds, time.perf_counter() - started, history, score.signals, score.estimates
    )


def _history(reports: Sequence[GroupReport], rounds: int) -> Floats:
    """The squared error after each round. A group that sat a round out keeps its last one."""
    total = np.zeros(rounds + 1)
    for report in reports:
        heard, errors = np.array(list(report.history)), np.array(list(report.history.values()))
        total += errors[np.searchsorted(heard, np.arange(rounds + 1), side="right") - 1]
    return total
