"""One trial: every window acquired, decoded and scored."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from csnet.planning.problem import Observation
from csnet.runtime.backend import Backend
from csnet.simulation.hosts import GroupReport
from csnet.simulation.orders import Orders
from csnet.simulation.signals import Canvas, Totals
from fusion.centre import Ending, Status, worst
from sensors.arrays import Floats, Ints
from sensors.priors import GaussianMixture
from sensors.streams import Streams


@dataclass(frozen=True, eq=False)
class Trial:
    totals: Totals  # sums over the windows
    status: Status
    rounds: float  # a window's mean
    seconds: float
    # Only in the first trial:
    canvas: Canvas | None
    history: Floats  # the first window's NMSE after each round
    prior: GaussianMixture | None  # as it was learned in the first window


def run_trial(
    backend: Backend, orders: Orders, index: int, on_window: Callable[[int], None] | None = None
) -> Trial:
    setup, signals = orders.setup, orders.setup.signals
    if setup.brief.adaptive:
        orders = orders.under(backend.ask_planner("plan", setup.brief))
    canvas = signals.canvas(int(orders.keep.sum())) if index == 0 else None
    radio, seconds, rounds = setup.network.radio, 0.0, 0
    sums: Totals = {}
    status: Status = "converged"
    history: Floats = np.empty(0)
    learned = None
    for number in range(signals.windows):
        backend.prepare(0 if setup.scenario.uploads else len(orders.groups))
        started, streams = time.perf_counter(), Streams(setup.scenario.seed, index, number)
        window, sensing = (
            signals.window(streams, orders.plan, orders.design),
            setup.sensing_joules(orders.samples),
        )
        radio = replace(radio, battery=radio.battery - sensing)
        ending, reports = backend.decode(*orders.for_window(streams, window, radio))

        totals = {
            key: _gathered(orders.groups, [r.totals[key] for r in reports]).astype(float)
            for key in reports[0].totals
        }
        if index == number == 0:
            history = _history(reports) / max(totals["energy"].sum(), 1e-300)
            learned = _learned(orders, ending, reports)
        kept = [sensors[orders.keep[sensors]] for sensors in orders.groups]
        truth, estimates = (
            _gathered(kept, [r.signals for r in reports]),
            _gathered(kept, [r.estimates for r in reports]),
        )
        totals = window.score(totals, truth, estimates, canvas)
        residual, expected_nmse = totals.pop("residual"), totals.pop("expected_nmse")
        radio_joules = radio.joules(totals["bytes_sent"], totals["bytes_received"])
        totals |= {
            "measurements": orders.plan.measurements * 1.0,
            "sensing_joules": sensing,
            "radio_joules": radio_joules,
        }
        sums = {key: sums.get(key, 0.0) + value for key, value in totals.items()}
        radio = replace(
            radio, battery=radio.battery - radio_joules, fail_round=radio.fail_round - ending.rounds
        )
        status, rounds = worst([status, ending.status]), rounds + ending.rounds
        seconds += time.perf_counter() - started

        if setup.brief.adaptive and number + 1 < signals.windows:
            support = (
                orders.prior.sparsity.repeat(np.diff(orders.prior.edges))
                if ending.support is None
                else ending.support
            )
            seen = Observation(
                number, orders.plan.rates, residual, expected_nmse, support, np.maximum(radio.battery, 0)
            )
            if plan := backend.ask_planner("update", seen):
                orders = orders.under(plan)
        if on_window:
            on_window(number + 1)
    status = "degraded" if sums["failed"].any() else "diverged" if sums["diverged"].any() else status
    return Trial(sums, status, rounds / signals.windows, seconds, canvas, history, learned)


def _gathered(groups: Sequence[Ints], parts: Sequence[Floats]) -> Floats:
    """The groups' rows, in the sensors' order."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)[np.argsort(np.concatenate(groups))]


def _history(reports: Sequence[GroupReport]) -> Floats:
    """The squared error after each round. A group that sat a round out keeps its last one."""
    rounds = np.arange(max(max(report.history, default=-1) for report in reports) + 1)
    total = np.zeros(len(rounds))
    for report in reports:
        heard, errors = np.array(list(report.history)), np.array(list(report.history.values()))
        total += errors[np.searchsorted(heard, rounds, side="right") - 1]
    return total


def _learned(orders: Orders, ending: Ending, reports: Sequence[GroupReport]) -> GaussianMixture | None:
    priors = [report.prior for report in reports if report.prior]
    if not priors or ending.weights is None:
        return None
    variances = _gathered(orders.groups, [prior.variances for prior in priors])
    factors = _gathered(orders.groups, [prior.factors for prior in priors])
    return GaussianMixture(orders.prior.edges, ending.weights, variances, factors)
