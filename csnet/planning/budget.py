"""Rates in whole measurements, within each sensor's limits and within a budget."""

from collections.abc import Callable

import numpy as np

from csnet.planning.problem import Problem
from sensors.arrays import Floats
from sensors.errors import InputError

ROUNDING = 1e-6  # of a measurement: 0.29 * 100 is 29, although the float falls short of it


class Unaffordable(InputError):
    pass


def rounded_down(problem: Problem, rates: Floats) -> Floats:
    return np.asarray(
        np.clip(np.floor(rates * problem.n + ROUNDING) / problem.n, problem.min_rate, problem.max_rate)
    )


def rounded_up(problem: Problem, rates: Floats) -> Floats:
    return np.asarray(
        np.clip(np.ceil(rates * problem.n - ROUNDING) / problem.n, problem.min_rate, problem.max_rate)
    )


def filled(problem: Problem, budget: float, base: Floats | float, slope: Floats | float) -> Floats:
    """`base + level * slope` within the limits, at the highest level that the budget pays for."""

    def at(level: float) -> Floats:
        return np.minimum(np.maximum(base + level * slope, problem.min_rate), problem.max_rate)

    low, high = -30.0, 30.0  # the level's arsinh
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if problem.spent(at(np.sinh(middle))) <= budget else (low, middle)
    return at(np.sinh(low))


def topped_up(problem: Problem, budget: float, rates: Floats) -> Floats:
    """Hand out what rounding left of the budget, a measurement each, from the highest rate down."""
    rates = rounded_down(problem, rates)
    order = np.argsort(-rates, kind="stable")
    order = order[rates[order] < problem.max_rate[order]]
    left = (budget - problem.spent(rates)) * problem.n + ROUNDING
    rates[order[np.cumsum(problem.cost[order]) <= left]] += 1 / problem.n
    return rounded_down(problem, rates)


def least(problem: Problem, rates_at: Callable[[float], Floats], low: float, high: float) -> Floats | None:
    """The rates at the least level in [low, high] that reaches the target, by bisection."""
    reaches = problem.predictor.reaches_target
    passing = rounded_up(problem, rates_at(high))
    if not reaches(passing):
        return None
    failing = rounded_up(problem, rates_at(low))
    if reaches(failing):
        return failing
    while (passing - failing).max() * problem.n > 1.5 and high > low * (1 + 1e-4):
        middle = (low * high) ** 0.5
        rates = rounded_up(problem, rates_at(middle))
        if reaches(rates):
            high, passing = middle, rates
        else:
            low, failing = middle, rates
    return passing


def check_affordable(problem: Problem, budget: float, rates: Floats, what: str) -> None:
    if (needed := problem.spent(rates)) > budget * (1 + 1e-9):
        framing = 0 if problem.bytes is None else problem.bytes - budget
        raise Unaffordable(
            f"allocation: a budget of {budget + framing:.6g}{problem.unit} is too little for {what}; "
            f"the least is {needed + framing:.6g}"
        )
