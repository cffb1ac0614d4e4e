"""Trying a recording's plan on held-out training windows: for its matrix, and for its target."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
from scipy.special import gammaincinv

from csnet.fitting.training import folds
from csnet.planning.budget import rounded_up
from csnet.planning.planner import Planner
from csnet.planning.policies import optimal
from csnet.planning.powers import column_rule
from csnet.planning.smooth_search import eased, most_accurate, raised
from csnet.reading.recording import listed
from csnet.results.plans import Plan, decibels
from csnet.simulation.backend import Backend
from csnet.simulation.network import Network
from csnet.simulation.recorded import Recorded
from csnet.simulation.simulation import Simulation
from csnet.simulation.trials import run_trial
from sensors.arrays import Floats
from sensors.operators.ensemble import SUBSAMPLING
from sensors.packets import MOST_PLANNED_BITS
from sensors.steps.linear import solved_directly

# The budget is to be the signal's own, whatever failures and the batteries will do to it.
IDEAL = {"link.delay": None, "link.failures": None, "energy.battery_joules": 1e30}
LOSSLESS = {"link.loss": None, "link.burst": None}  # unless what is lost stays lost
FEW, MANY = 4, 16  # windows of each half: where they take rounds to decode, and where they take none
COMPARED = 64  # sensors' windows that are enough to compare matrices on
CLEARLY = 0.5  # dB by which a rival must lead on a few windows, which is more than their luck
HEDGE = 1.5  # dB more, which chosen coefficients give up on purpose where training is in doubt


def held_out(simulation: Simulation, windows: int) -> Iterator[Simulation]:
    """Simulations on which a plan can be tried without a look at the signals that it is for."""
    scenario, signals, model, planner = (
        simulation.scenario,
        simulation.signals,
        simulation.model,
        simulation.planner,
    )
    if not (
        isinstance(signals, Recorded)
        and signals.training
        and model.profile
        and scenario.signal.prior != "learned"
    ):
        return
    network = Network.of(
        scenario.updated(IDEAL | (LOSSLESS if simulation.network.radio.confirmed else {})), model.names
    )
    for fold, prior, profile in folds(signals, model, scenario.signal.prior in (None, "fitted"), windows):
        problem = replace(planner.problem, profile=planner.problem.profile and profile)
        parts = (
            replace(model, prior=prior, profile=profile),
            replace(planner, problem=problem, policy=optimal),
        )
        yield Simulation(scenario, fold, network, *parts)


def compared(simulation: Simulation) -> tuple[str, list[str]]:
    """The matrix that errs least for what the plan spends, and a note that says so."""
    model, problem, errors = simulation.model, simulation.planner.problem, {}
    own, affordable = model.ensemble.name, solved_directly(int(model.counts.max()), model.plan.n)
    windows = int(np.clip(COMPARED // problem.count, 1, FEW))
    for fold in islice(held_out(simulation, windows), int(affordable)):
        plans = {own: fold.planner.allotted(model.plan, fold.planner.problem, model.plan.rates)}
        for name, plan in (plans | _rival_plans(simulation)).items():
            plan = replace(plan, bits=None) if simulation.planner.bits == "after" else plan
            tried = replace(fold.model, plan=plan, ensemble=replace(model.ensemble, kind=name))
            totals = run_trial(Backend(), replace(fold, model=tried), 1, baseline=False).totals
            excess = totals.excess(plan) if problem.budget is None else None
            errors[name] = decibels(problem.summed(totals.error if excess is None else excess))
    if not errors:
        return own, [f"The matrix is {own}."]
    lead = CLEARLY + (HEDGE * float(problem.profile.doubt.mean()) if problem.profile else 0.0)
    best = min(errors, key=lambda name: errors[name] + lead * (name != own))
    others = " and ".join(f"{name} {errors[name] - errors[best]:+.1f} dB" for name in errors if name != best)
    return best, [f"The matrix is {best}. Against its error on held-out training windows: {others}."]


def _rival_plans(simulation: Simulation) -> dict[str, Plan]:
    """With the rates that they would get themselves."""
    planner, plan, rule = (
        simulation.planner,
        simulation.model.plan,
        simulation.scenario.allocation.column_power,
    )
    problem, rates = replace(planner.problem, profile=None), plan.rates
    problem = problem.with_powers(None, rule if isinstance(rule, list) else column_rule(problem, rule))
    if planner.policy is optimal:
        aim = problem.objective if problem.budget else "worst"
        rates = most_accurate(replace(problem.unlinked(), objective=aim), problem.spent(rates))
    uniform = problem.with_powers(None, np.ones(len(problem.column_power)))
    return {
        name: planner.allotted(plan, uniform if name in SUBSAMPLING else problem, rates)
        for name in simulation.rivals
    }


def validated(backend: Backend, simulation: Simulation, equal: bool) -> tuple[Plan, Planner]:
    """With the rates moved, `equal`ly or not, until every sensor reaches its target there reliably."""
    plan, problem, ensemble = simulation.model.plan, simulation.planner.problem, simulation.model.ensemble
    if simulation.growth is not None:
        rates = rounded_up(problem, plan.rates * (simulation.growth.max() if equal else simulation.growth))
        note = f"The saved prior's margins moved the budget from {plan.budget:.4g}."
    elif trials := list(held_out(simulation, MANY if ensemble.selects else FEW)):
        excess, half = _excess(simulation, trials), rounded_up(problem, plan.rates / 2)
        rates, missing = raised(problem, half if ensemble.subsamples else plan.rates, excess, equal)
        rates = rates if equal or missing.any() else eased(problem, rates, half, excess)
        note = f"Checked on held-out training windows, which moved the budget from {plan.budget:.4g}."
        if missing.any():
            names = [plan.names[k] for k in np.flatnonzero(missing)]
            note += f" Even so, these miss the target there: {listed(names)}."
        elif (rates == plan.rates).all():
            note = "Checked on held-out training windows: every sensor reaches the target there."
    else:
        note = "There was too little training data to check this budget on."
        return replace(plan, notes=[*plan.notes, note]), simulation.planner
    planner = replace(_grown(simulation.planner, plan, rates), trusted=False)  # the check has the last word
    checked = backend.ask_planner(planner.describe, rates)
    return replace(checked, notes=[*checked.notes, note], growth=rates / plan.rates), planner


def _grown(planner: Planner, plan: Plan, rates: Floats) -> Planner:
    """Planned bits were just enough for the planned rates."""
    if planner.bits != "with":
        return planner
    problem, growth = planner.problem, np.maximum(rates / plan.rates, 1)
    more = np.floor(1.5 * np.log2(growth) + 0.5) + 2 * (rates >= problem.max_rate)
    return replace(
        planner, problem=replace(problem, bits=np.clip(MOST_PLANNED_BITS, problem.bits, problem.bits + more))
    )


def _excess(simulation: Simulation, folds: list[Simulation]) -> Callable[[Floats], Floats]:
    """From rates to each sensor's error over its target: in a bad window, in each fold and as predicted."""
    plan = simulation.model.plan

    @cache
    def excess(each: tuple[float, ...]) -> Floats:
        rates, trials = np.array(each), []
        for fold in folds:
            own = _grown(fold.planner, plan, rates)
            tried = fold.under(own.allotted(plan, own.problem, rates), own)
            trials.append(run_trial(Backend(), tried, 1, baseline=False))
        problem = _grown(simulation.planner, plan, rates).problem
        found = [
            _quantile(np.concatenate([np.asarray(trial.excess) for trial in trials]), problem.reliability)
        ]
        found += [np.asarray(trial.totals.excess(plan)) for trial in trials]
        if not simulation.model.ensemble.subsamples:  # of which the prediction knows nothing
            found.append(problem.excess(problem.predictor.tail_nmse(rates)))
        return np.asarray(np.max(found, axis=0))

    return lambda rates: excess(tuple(rates))


def _quantile(errors: Floats, chance: float) -> Floats:
    """Of a window's squared error, by the gamma distribution with these windows' mean and variance."""
    mean = errors.mean(axis=0)
    shape = np.square(mean + 1e-9) / (errors.var(axis=0, ddof=1) + 1e-24)
    return np.asarray(mean * gammaincinv(shape, chance) / shape)
