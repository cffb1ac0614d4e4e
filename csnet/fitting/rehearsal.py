"""A prediction by simulation, for a recording whose matrices state evolution does not describe."""

from dataclasses import replace

import numpy as np

from csnet.fitting.validation import IDEAL, LOSSLESS
from csnet.planning.policies import optimal
from csnet.planning.problem import Allocation
from csnet.results.plans import Plan
from csnet.results.totals import ratio
from csnet.scenario.sections import Signal
from csnet.simulation.backend import Backend
from csnet.simulation.network import Network
from csnet.simulation.recorded import Recorded
from csnet.simulation.simulation import Simulation
from csnet.simulation.synthetic import Synthetic
from csnet.simulation.trials import run_trial
from sensors.streams import Streams

VALUES, FEWEST, MOST = 2**13, 2, 16  # drawn in all, and the limits on the windows


def rehearsed(simulation: Simulation) -> Plan:
    """With the error on windows that are drawn from the prior, and what state evolution adds for losses."""
    plan, problem = simulation.model.plan, simulation.planner.problem
    scenario = simulation.scenario.updated(IDEAL | LOSSLESS)
    network, planner = Network.of(scenario, plan.names), replace(simulation.planner, policy=optimal)
    rehearsal = Simulation(scenario, drawn(simulation), network, simulation.model, planner)
    trial = run_trial(Backend(), rehearsal, 1, baseline=False)
    assert trial.expected_error is not None
    mse = trial.totals.error / trial.totals.samples
    if problem.lost.any():
        lossless = replace(problem, lost=0 * problem.lost).predict(Allocation(plan.rates))
        mse += plan.predicted_mse - lossless.mse
    return replace(
        plan,
        predicted_mse=mse,
        predicted_history=np.maximum(np.append(plan.predicted_history[:-1], 0), mse.mean()),
        unforeseen=ratio(np.maximum(trial.totals.error - trial.expected_error, 0), trial.totals.energy),
    )


def drawn(simulation: Simulation) -> Recorded:
    """Windows from the prior, in place of the recording."""
    signals, model = simulation.signals, simulation.model
    prior, basis = model.prior, model.ensemble.basis
    assert isinstance(signals, Recorded) and basis
    (n,), count = signals.shape, len(model.names)
    source, windows = Synthetic(Signal(), count, None), np.clip(VALUES // (count * n), FEWEST, MOST)
    each = [source.draw(prior, Streams(model.seed, window), np.arange(count)) for window in range(windows)]
    return signals.holding(model.offsets + np.hstack([basis.synthesise(own) for own in each]))
