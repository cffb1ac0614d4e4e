"""Trying a recording's plan on held-out training windows: for its matrix, and for its target."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.special import ndtri

from csnet.fitting.training import folds
from csnet.planning.budget import rounded_up
from csnet.planning.planner import Planner
from csnet.planning.powers import column_rule
from csnet.planning.smooth_search import raised
from csnet.reading.recording import listed
from csnet.results.plans import Plan, decibels
from csnet.simulation.backend import Backend
from csnet.simulation.network import Network
from csnet.simulation.recorded import Recorded
from csnet.simulation.simulation import Simulation
from csnet.simulation.trials import run_trial
from sensors.arrays import Floats
from sensors.packets import MOST_PLANNED_BITS
from sensors.steps.linear import solved_directly

# The budget is to be the signal's own, whatever failures and the batteries will do to it.
IDEAL = {"link.delay": None, "link.failures": None, "energy.battery_joules": 1e30}
LOSSLESS = {"link.loss": None, "link.burst": None}  # unless what is lost stays lost
CLEARLY = 0.5  # dB by which a rival must lead on a few windows, which is more than their luck


def held_out(simulation: Simulation) -> Iterator[Simulation]:
    """Simulations on which a plan can be tried without a look at the signals that it is for."""
    scenario, signals, model, planner = (
        simulation.scenario,
        simulation.signals,
        simulation.model,
        simulation.planner,
    )
    if not (isinstance(signals, Recorded) and model.profile and scenario.signal.prior != "learned"):
        return
    network = Network.of(
        scenario.updated(IDEAL | (LOSSLESS if simulation.network.radio.confirmed else {})), model.names
    )
    for fold, prior, profile in folds(signals, model, scenario.signal.prior in (None, "fitted")):
        problem = replace(planner.problem, profile=planner.problem.profile and profile)
        parts = replace(model, prior=prior, profile=profile), replace(planner, problem=problem)
        yield Simulation(scenario, fold, network, *parts)


def compared(simulation: Simulation) -> tuple[str, list[str]]:
    """The matrix that errs least at the plan's rates, and a note that says so."""
    model, problem, errors = simulation.model, simulation.planner.problem, {}
    own, affordable = model.ensemble.name, solved_directly(int(model.counts.max()), model.plan.n)
    for fold in islice(held_out(simulation), int(affordable)):
        plan = fold.planner.allotted(model.plan, fold.planner.problem, model.plan.rates)
        plan = replace(plan, bits=None) if simulation.planner.bits == "after" else plan
        for name in (own, *simulation.rivals):
            ensemble = replace(model.ensemble, kind=name)
            if name != own:
                rule = "uniform" if ensemble.subsamples else simulation.scenario.allocation.column_power
                columns = (
                    rule if isinstance(rule, list) else column_rule(replace(problem, profile=None), rule)
                )
                plan = replace(
                    plan, chosen=None, column_power=problem.with_powers(None, columns).column_power
                )
            tried = replace(fold, model=replace(fold.model, plan=plan, ensemble=ensemble))
            totals = run_trial(Backend(), tried, 1).totals
            excess = totals.excess(plan) if problem.budget is None else None
            errors[name] = decibels(problem.summed(totals.error if excess is None else excess))
    if not errors:
        return own, [f"The matrix is {own}."]
    best = min(errors, key=lambda name: errors[name] + CLEARLY * (name != own))
    others = " and ".join(f"{name} {errors[name] - errors[best]:+.1f} dB" for name in errors if name != best)
    return best, [f"The matrix is {best}. Against its error on held-out training windows: {others}."]


def validated(backend: Backend, simulation: Simulation, equal: bool) -> tuple[Plan, Planner]:
    """With the rates raised, `equal`ly or not, until every sensor reaches its target there reliably."""
    plan, planner, problem = simulation.model.plan, simulation.planner, simulation.planner.problem

    if unforeseen := simulation.model.ensemble.subsamples:  # which may do better than Gaussian matrices
        planner = replace(planner, trusted=False)

    def at(planner: Planner, rates: Floats) -> Planner:
        """Planned bits were just enough for the planned rates."""
        more = np.floor(1.5 * np.log2(np.maximum(rates / plan.rates, 1)) + 0.5) + 2 * (
            rates >= problem.max_rate
        )
        bits = np.minimum(problem.bits + more, MOST_PLANNED_BITS) if planner.bits == "with" else problem.bits
        return replace(planner, problem=replace(planner.problem, bits=bits))

    def excess(rates: Floats) -> Floats:
        planners = (at(fold.planner, rates) for fold in trials)
        tried = [
            run_trial(Backend(), fold.under(own.allotted(plan, own.problem, rates), own), 1)
            for fold, own in zip(trials, planners, strict=True)
        ]
        windows, posed = (
            np.concatenate([np.asarray(trial.excess) for trial in tried]),
            at(planner, rates).problem,
        )
        tail = windows.mean(axis=0) + ndtri(problem.reliability) * windows.std(axis=0, ddof=1)
        predicted = posed.excess(
            posed.predictor.tail_nmse(rates)
        )  # one sensor's rate moves the others' choice
        return np.asarray(
            np.max(
                [tail, predicted * (not unforeseen), *(trial.totals.excess(plan) for trial in tried)], axis=0
            )
        )

    if simulation.growth is not None:
        rates = rounded_up(problem, plan.rates * (simulation.growth.max() if equal else simulation.growth))
        note = f"The saved prior's margins moved the budget from {plan.budget:.4g}."
    elif trials := list(held_out(simulation)):
        rates, missing = raised(problem, rounded_up(problem, plan.rates / (1 + unforeseen)), excess, equal)
        note = f"Checked on held-out training windows, which moved the budget from {plan.budget:.4g}."
        if missing.any():
            names = [plan.names[k] for k in np.flatnonzero(missing)]
            note += f" Even so, these miss the target there: {listed(names)}."
        elif (rates == plan.rates).all():
            note = "Checked on held-out training windows: every sensor reaches the target there."
    else:
        note = "There was too little training data to check this budget on."
        return replace(plan, notes=[*plan.notes, note]), planner
    checked = backend.ask_planner((planner := at(planner, rates)).describe, rates)
    return replace(checked, notes=[*checked.notes, note], growth=rates / plan.rates), planner
