"""Getting a plan for a setup: from the planner and, for a recording, checked on held-out windows."""

from dataclasses import replace

import numpy as np

from csnet.planning.plans import Plan
from csnet.planning.smooth_search import raised
from csnet.runtime.backend import Backend
from csnet.runtime.local import LocalBackend
from csnet.simulation.orders import Orders
from csnet.simulation.results import ratio
from csnet.simulation.setup import Setup
from csnet.simulation.trials import run_trial
from csnet.theory import minimax_mse
from sensors.arrays import Floats
from sensors.sources.recording import listed


def make_plan(backend: Backend, setup: Setup) -> Plan:
    plan: Plan = backend.ask_planner("plan", setup.brief)
    problem, policy = setup.brief.problem, setup.brief.policy
    if setup.scenario.signal.amplitudes == "three-point":
        return _for_the_worst_case(setup, plan)
    if not setup.real or problem.budget is not None or policy not in ("optimal", "equal"):
        return plan
    # The budget is to be the signal's own, whatever the link and the batteries will do to it.
    ideal = {f"link.{key}": None for key in ("loss", "burst", "delay", "failures")} | {
        "energy.battery_joules": 1e30
    }
    scenario = setup.scenario.updated(ideal)
    network = type(setup.network).of(scenario, plan.names)
    folds = [replace(setup, signals=fold, network=network) for fold in setup.signals.held_out()]
    if not folds:
        return replace(
            plan, notes=[*plan.notes, "There was too little training data to check this budget on."]
        )
    excess = np.ones(problem.count)

    def measured(rates: Floats) -> Floats:
        counts = np.rint(rates * plan.n).astype(np.int64)
        trial = replace(plan, measurements=counts, noise_variance=problem.noise_at(rates))
        runs = [run_trial(LocalBackend(), Orders(fold, trial), 1).totals for fold in folds]
        scales = [
            run["samples"] * problem.prior.energy if scenario.target_rmse else run["energy"] for run in runs
        ]
        nmse: Floats = np.max(
            [ratio(run["error"], scale) for run, scale in zip(runs, scales, strict=True)], axis=0
        )
        excess[:] = problem.excess(nmse)
        return nmse

    rates, reached = raised(problem, plan.rates, measured, equal=policy == "equal")
    note = f"Checked on held-out training windows, which raised the budget from {plan.budget:.4g}."
    if not reached:
        missing = [plan.names[k] for k in np.flatnonzero(excess > 1)]
        note += f" Even so, these miss the target there: {listed(missing)}."
    elif (rates == plan.rates).all():
        note = "Checked on held-out training windows: every sensor reaches the target there."
    checked: Plan = backend.ask_planner("describe", rates)
    return replace(checked, notes=[*checked.notes, note])


def _for_the_worst_case(setup: Setup, plan: Plan) -> Plan:
    """Three-point signals take their size from the plan. Soft thresholding's error on them is known."""
    prior = setup.signals.prior_for(plan)
    worst = [
        minimax_mse(prior.sparsity, rate, plan.column_power, prior.shares) for rate in plan.rates.tolist()
    ]
    mse = worst * plan.noise_variance / plan.power
    note = "The prediction is soft thresholding's worst case (4.30), whatever the decoder and the link."
    return replace(
        plan, energy=prior.energy, predicted_mse=mse, predicted_history=mse.mean(keepdims=True), notes=[note]
    )


def provisional_plan(setup: Setup) -> Plan:
    """A lower estimate of the measurements, made at once, for a first look at the memory that they need."""
    problem, policy = setup.brief.problem, setup.brief.policy
    rate = (problem.budget or 0) / problem.cost.sum() or (problem.sparsity if problem.sparse else 0)
    rates = np.clip(policy if isinstance(policy, list) else rate, problem.min_rate, problem.max_rate)
    counts, unknown = np.rint(rates * problem.n).astype(np.int64), np.zeros(problem.count)
    powers = problem.power, problem.column_power
    return Plan(
        "", [], [], problem.n, counts, *powers, unknown, problem.cost, unknown, unknown, unknown, None, []
    )
