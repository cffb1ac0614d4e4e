"""Telling the user where a plan falls short, and what would do."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from csnet.planning.budget import least
from csnet.planning.policies import Unreachable, corner, equal, optimal
from csnet.planning.problem import Prediction, Problem
from csnet.results.plans import decibels
from sensors.arrays import Floats

Cost = Callable[[Any], float]  # from a policy to the least budget with which it reaches the target


def noise_floor(problem: Problem, rate: float = 1e9) -> Floats:
    """The NMSE that no number of measurements removes, with the noise that goes with this rate."""
    fixed = replace(problem, noise_variance=problem.noise_at(np.full(problem.count, rate)))
    classes, _, entry = replace(fixed.unlinked(), noise_to_signal=np.zeros(problem.count)).classes()
    mse = classes.predictor.evolve(np.full(classes.count, 1e9)).mse
    return (mse / np.maximum(classes.prior.energy, 1e-300))[entry]


def unreachable(problem: Problem) -> str:
    assert problem.target is not None
    floor = noise_floor(problem)
    classes, _, entry = problem.classes()
    best = classes.predictor.tail_nmse(classes.max_rate)[entry]
    k = int((best / problem.target).argmax())
    key = "target_rmse" if problem.absolute and not problem.sparse else "target_db"
    wanted = f"the target of {decibels(problem.target[k]):.1f} dB"
    if floor[k] >= problem.target[k]:
        return f"{key}: {wanted} is below sensor {k + 1}'s noise floor of {decibels(floor[k]):.1f} dB"
    rounds = f" in {problem.max_rounds} rounds" if classes.predictor.limit == problem.max_rounds else ""
    lost = f", as {problem.lost[k]:.0%} of its packets are lost for good" * bool(problem.lost[k])
    keys = ["fusion.max_rounds" if rounds else "sensors.max_rate"]
    keys += ["link.bits"] * bool(0 < problem.bits[k] < 16) + ["link.retries"] * bool(problem.lost[k])
    return (
        f"{key}: {wanted} cannot be met: at its greatest rate of {problem.max_rate[k]:g}, sensor {k + 1} "
        f"reliably reaches {decibels(min(best[k], 1)):.1f} dB{rounds}{lost}; "
        f"raise the target or {' or '.join(keys)}"
    )


def notes(problem: Problem, rates: Floats, prediction: Prediction, policy: Any, cost: Cost) -> list[str]:
    found = []
    if prediction.risk:
        found.append(
            f"This plan is near the cliff of the phase transition: about {prediction.risk:.0%} of trials "
            "will fail. "
            "The predicted error is the mean over all trials."
        )
    classes, first, _ = problem.classes(rates)
    if problem.target is not None and not classes.predictor.reaches_target(rates[first]):
        found.append(_shortfall(problem, rates, policy, cost))
    return found


def _shortfall(problem: Problem, rates: Floats, policy: Any, cost: Cost) -> str:
    unlimited, enough = replace(problem, budget=None), None
    if policy in (optimal, equal, corner) or not problem.sparse:
        policy = policy if policy in (equal, corner) else optimal
        who = f"{policy.__name__} rates"
        with suppress(Unreachable):
            enough = cost(policy)
    else:
        classes, first, entry = unlimited.classes(rates)
        scaled = least(
            classes, lambda factor: factor * rates[first], 1.0, float((problem.max_rate / rates).max())
        )
        who, enough = "these rates, scaled up,", None if scaled is None else problem.outlay(scaled[entry])
    if enough is None:
        return f"The plan is short: {unreachable(problem).partition(': ')[2]}."
    spent = problem.outlay(rates)
    digits = 9 if problem.unit else 4
    how = f" in {problem.reliability:.0%} of trials" if problem.predictor.finite else ""
    remedy = f"{who} reach the target{how} with a least budget of {enough:.{digits}g}{problem.unit}"
    if enough <= spent:
        return f"The plan is short of the target at some sensors. With no budget set, {remedy}."
    return f"The plan is short by {enough - spent:.{digits - 1}g}: it spends {spent:.{digits}g}; {remedy}."
