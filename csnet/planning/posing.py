"""The planning problem that a scenario poses."""

import math
from dataclasses import replace

import numpy as np

from csnet.planning.advice import noise_floor
from csnet.planning.planner import Brief
from csnet.planning.powers import column_rule
from csnet.planning.problem import Problem
from csnet.planning.spending import ROUNDING
from csnet.scenario.plugins import name_of, resolve
from csnet.scenario.rules import given
from csnet.scenario.schema import Scenario
from csnet.scenario.sections import MAX_RATE, POLICIES
from csnet.scenario.sensors import class_names, for_each, sensor_values
from csnet.simulation.signals import Signals
from fusion.methods import round_limit
from sensors.arrays import Floats
from sensors.errors import InputError
from sensors.operators.drawing import Design

DEFAULT_TARGET = 1e-4
BAYESIAN = ("joint", "individual", "sequential", "adaptive-pursuit", "oracle")


def brief_of(scenario: Scenario, signals: Signals, design: Design) -> Brief:
    allocation, rule = scenario.allocation, scenario.allocation.column_power
    problem = _problem(scenario, signals, design)
    fixed = design.subsamples or not (design.basis is None or design.basis.orthonormal)
    if fixed and rule not in ("optimal", "uniform"):
        raise InputError(
            "allocation.column_power: must be uniform with subsampling, and with a learned basis"
        )
    # The search is for decoders that use the prior. To the others, weak columns are only harder to estimate.
    if rule == "optimal" and (fixed or scenario.fusion.decoder not in BAYESIAN):
        rule = "minimax" if problem.sparse and not fixed else "uniform"
    try:
        problem = problem.with_powers(
            column_power=rule if isinstance(rule, list) else column_rule(problem, rule)
        )
    except InputError as error:
        raise InputError(f"allocation.{error}") from None

    policy = allocation.rates
    if isinstance(policy, list):
        spent = problem.spent(for_each(policy, problem.count, "allocation.rates"))
        if problem.budget is not None and not math.isclose(spent, problem.budget, rel_tol=1e-6):
            raise InputError(
                f"allocation.rates: the listed rates cost {spent:.6g}, not the budget of {problem.budget:.6g}"
            )
    elif policy not in POLICIES and not callable(policy := resolve(policy, "allocation.rates")):
        raise InputError("allocation.rates: a policy should be a function of the problem")
    if not isinstance(policy, list) and problem.budget is None and problem.target is None:
        raise InputError(
            "allocation.budget: real input needs a budget or a mean_rate, or a target_db or target_rmse"
        )
    if signals.learn and not isinstance(policy, list) and problem.budget is None:
        raise InputError("allocation.budget: is needed where the prior is learned from the measurements")
    notes = signals.notes + _assumptions(scenario, design)
    return Brief(
        problem,
        policy,
        name_of(allocation.rates),
        rule == "optimal",
        fixed,
        signals.names,
        class_names(scenario),
        notes,
        not signals.learn,
    )


def _problem(scenario: Scenario, signals: Signals, design: Design) -> Problem:
    allocation, prior, count = scenario.allocation, signals.planning_prior, len(signals.names)
    prior = prior.uncorrelated() if design.shared else prior
    values = sensor_values(scenario, count)
    most = np.minimum(np.nan_to_num(values["max_rate"], nan=MAX_RATE), design.most_measurements / prior.n)
    if scenario.signal.file is not None:
        most = np.where(np.isnan(values["max_rate"]), np.minimum(most, 1.0), most)
    least = np.maximum(np.ceil(values["min_rate"] * prior.n - ROUNDING), 1 + signals.reserved) / prior.n
    most = np.floor(most * prior.n + ROUNDING) / prior.n
    if (least > most).any():
        k = int((least > most).argmax())
        raise InputError(
            f"sensors.min_rate: sensor {k + 1}'s least rate, {least[k]:g}, is above its greatest, {most[k]:g}"
        )
    # Noise is set against the signal that is really there, which a prior only estimates.
    ratio = np.nan_to_num(10 ** (-values["snr_db"] / 10)) * signals.energy / np.maximum(prior.energy, 1e-300)
    problem = Problem(
        prior=prior,
        noise_variance=values["noise_variance"],
        noise_to_signal=ratio,
        power=np.full(count, allocation.power_budget / count) if allocation.power_budget else values["power"],
        cost=values["cost"],
        min_rate=least,
        max_rate=most,
        column_power=np.ones(len(prior.shares)),
        budget=allocation.mean_rate * float(values["cost"].sum())
        if allocation.mean_rate
        else allocation.budget,
        power_budget=allocation.power_budget,
        target=None,
        reliability=allocation.reliability,
        windows=signals.windows,
        objective=allocation.objective,
        finite_size=allocation.finite_size,
        max_rounds=max(scenario.fusion.max_rounds or 0, round_limit(prior.n)),
        reserved=signals.reserved,
        copies=np.ones(count),
    )
    return replace(problem, target=_target(scenario, problem))


def _target(scenario: Scenario, problem: Problem) -> Floats | None:
    if scenario.target_db is not None:
        return np.full(problem.count, 10 ** (scenario.target_db / 10))
    if scenario.target_rmse is not None:
        return scenario.target_rmse**2 / np.maximum(problem.prior.energy, 1e-100)
    if scenario.signal.file is not None:
        return None
    floor = noise_floor(problem, rate=1.0)
    target = np.maximum(DEFAULT_TARGET, np.minimum(10 * floor, (1 + floor) / 2))
    # The error of a few non-zeros scatters by more than 10 dB, and a default must be within reach.
    kinds, _, entry = problem.kinds()
    within_reach = kinds.outlook.unlucky_nmse(np.full(kinds.count, 1 + problem.sparsity))[entry]
    return np.asarray(np.maximum(target, 1.001 * within_reach) if floor.any() else target)


def _assumptions(scenario: Scenario, design: Design) -> list[str]:
    """Where the prediction takes for granted more than the run has."""
    lacking = {
        "a perfect link": given(scenario, ["link.loss", "link.bits", "link.delay", "link.failures"]),
        "the joint decoder": scenario.fusion.decoder != "joint",
        "a fully shared support": scenario.signal.private_sparsity,
        "signals that follow the prior": given(scenario, ["signal.amplitudes", "signal.source"]),
        "independent Gaussian matrices": not design.independent or design.shared,
        "the DCT as the basis": design.basis and not design.basis.orthonormal,
    }
    assumed = [what for what, lacks in lacking.items() if lacks]
    return (
        [f"The prediction assumes {' and '.join(assumed)}, which this run does not have."] if assumed else []
    )
