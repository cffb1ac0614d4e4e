"""Checking a recording's plan for a target on held-out training windows."""

from dataclasses import replace

import numpy as np

from csnet.fitting.training import folds
from csnet.planning.smooth_search import raised
from csnet.reading.recording import listed
from csnet.results.plans import Plan
from csnet.simulation.backend import Backend
from csnet.simulation.network import Network
from csnet.simulation.recorded import Recorded
from csnet.simulation.simulation import Simulation
from csnet.simulation.trials import run_trial
from sensors.arrays import Floats

# The budget is to be the signal's own, whatever failures and the batteries will do to it.
IDEAL = {"link.delay": None, "link.failures": None, "energy.battery_joules": 1e30}
LOSSLESS = {"link.loss": None, "link.burst": None}  # unless what is lost stays lost


def held_out(simulation: Simulation) -> list[Simulation]:
    """Simulations on which a plan can be tried without a look at the signals that it is for."""
    scenario, signals, model = simulation.scenario, simulation.signals, simulation.model
    if not (
        isinstance(signals, Recorded) and model.ensemble.basis and scenario.signal.prior in (None, "fitted")
    ):
        return []
    network = Network.of(
        scenario.updated(IDEAL | (LOSSLESS if simulation.network.radio.confirmed else {})), model.names
    )
    return [
        replace(simulation, signals=fold, network=network, model=replace(model, prior=prior), workers=1)
        for fold, prior in folds(signals, model.ensemble.basis, model.ensemble.subsamples)
    ]


def validated(backend: Backend, simulation: Simulation, equal: bool) -> Plan:
    """With the rates raised, `equal`ly or not, until every sensor reaches its target there."""
    plan, planner, problem = simulation.model.plan, simulation.planner, simulation.planner.problem
    if not (trials := held_out(simulation)):
        return replace(
            plan, notes=[*plan.notes, "There was too little training data to check this budget on."]
        )

    def excess(rates: Floats) -> Floats:
        tried = (
            run_trial(Backend(), fold.under(planner.allotted(plan, problem, rates), planner), 1)
            for fold in trials
        )
        return np.asarray(np.max([np.asarray(trial.totals.excess(plan)) for trial in tried], axis=0))

    rates, missing = raised(problem, plan.rates, excess, equal)
    note = f"Checked on held-out training windows, which raised the budget from {plan.budget:.4g}."
    if missing.any():
        names = [plan.names[k] for k in np.flatnonzero(missing)]
        note += f" Even so, these miss the target there: {listed(names)}."
    elif (rates == plan.rates).all():
        note = "Checked on held-out training windows: every sensor reaches the target there."
    checked = backend.ask_planner(planner.describe, rates)
    return replace(checked, notes=[*checked.notes, note])
