"""Searching the rates for real signals, whose error falls smoothly, about as a power of the rate."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from csnet.planning.budget import filled, rounded_down, rounded_up
from csnet.planning.coefficients import Chosen
from csnet.planning.problem import Problem
from sensors.arrays import Floats, Mask

PACE = 0.3  # a little under the inverse of that power, so that steps fall short and never overshoot far
LEAST_SHARE = 0.25  # of the equal rate: a sensor that was quiet in training, or has small units, still counts


def most_accurate(problem: Problem, budget: float) -> Floats:
    """Move towards equal errors or, for the mean, towards equal gains for the last unit of cost."""
    rates = rounded_down(problem, filled(problem, budget, 0.0, 1.0))
    problem = replace(problem, min_rate=rounded_up(problem, LEAST_SHARE * rates))
    if isinstance(problem.predictor, Chosen) and problem.objective == "mean":
        return _best_first(problem, budget, problem.predictor.gains(rates))
    mse = problem.predictor.evolve(rates).mse
    for _ in range(4):
        pull = mse if problem.objective == "worst" else mse / (problem.cost * rates)
        moved = rounded_down(
            problem, filled(problem, budget, 0.0, rates * (pull / max(pull.max(), 1e-300)) ** PACE)
        )
        moved_mse = problem.predictor.evolve(moved).mse
        if problem.summed(moved_mse) > 0.99 * problem.summed(mse):
            break
        rates, mse = moved, moved_mse
    return rates


def _best_first(problem: Problem, budget: float, gains: Floats) -> Floats:
    """The rates at which the budget buys the coefficients that gain most for their cost."""
    worth, places = -np.sort(-gains / problem.cost[:, None], axis=1), np.arange(2, problem.n + 2) / problem.n
    rounding = 0.5 / problem.n
    free = (places > problem.min_rate[:, None] + rounding) & (places < problem.max_rate[:, None] + rounding)
    sensors = np.nonzero(free)[0][np.argsort(-worth[free], kind="stable")]
    bought = np.cumsum(problem.cost[sensors]) <= (budget - problem.spent(problem.min_rate)) * problem.n
    return problem.min_rate + np.bincount(sensors[bought], minlength=problem.count) / problem.n


def cheapest(problem: Problem, equal: bool = False) -> Floats | None:
    """Rates that just reach the target, by state evolution."""

    def excess(rates: Floats) -> Floats:
        return problem.excess(problem.predictor.tail_nmse(rates))

    rates = rounded_up(problem, np.full(problem.count, 0.1))
    for _ in range(6):
        over = excess(rates)
        rates = rounded_up(problem, rates * np.clip(over.max() if equal else over, 0.01, 100) ** PACE)
    rates, missing = raised(problem, rates, excess, equal)
    return None if missing.any() else rates


def raised(
    problem: Problem, rates: Floats, excess: Callable[[Floats], Floats], equal: bool
) -> tuple[Floats, Mask]:
    """Raise the rates of the sensors whose error over its target is above 1; also which still miss it."""
    for attempt in range(12):
        missing = (over := excess(rates)) > 1
        over = np.full(problem.count, over.max()) if equal else over
        growth = np.minimum(over, 30) ** PACE * (1.03 + 0.02 * attempt)
        previous, rates = rates, rounded_up(problem, np.where(over > 1, rates * growth, rates))
        if (previous == rates).all():
            break
    return rates, missing


def eased(problem: Problem, rates: Floats, least: Floats, excess: Callable[[Floats], Floats]) -> Floats:
    """Take back what raising all sensors at once gave too much, as long as every one keeps its target."""
    over, pace = excess(rates), PACE
    for _ in range(4):
        lower = rounded_up(problem, np.maximum(rates * np.clip(1.1 * over, 0.3, 1) ** pace, least))
        if problem.spent(lower) > 0.98 * problem.spent(rates):
            break
        if ((new := excess(lower)) <= 1).all():
            rates, over = lower, new
        else:
            pace /= 2
    return rates
