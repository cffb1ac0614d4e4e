"""Searching the rates for real signals, whose error falls smoothly, about as a power of the rate."""

from collections.abc import Callable

import numpy as np

from csnet.planning.problem import Problem
from csnet.planning.spending import filled, rounded_down, rounded_up
from sensors.arrays import Floats

PACE = 0.3  # a little under the inverse of that power, so that steps fall short and never overshoot far


def most_accurate(problem: Problem, budget: float) -> Floats:
    """Move towards equal errors or, for the mean, towards equal gains for the last unit of cost."""
    rates = rounded_down(problem, filled(problem, budget, 0.0, 1.0))
    mse = problem.outlook.evolve(rates).mse
    for _ in range(4):
        pull = mse if problem.objective == "worst" else mse / (problem.cost * rates)
        moved = rounded_down(
            problem, filled(problem, budget, 0.0, rates * (pull / max(pull.max(), 1e-300)) ** PACE)
        )
        moved_mse = problem.outlook.evolve(moved).mse
        if problem.summed(moved_mse) > 0.99 * problem.summed(mse):
            break
        rates, mse = moved, moved_mse
    return rates


def cheapest(problem: Problem, equal: bool = False) -> Floats | None:
    """Rates that just reach the target, by state evolution."""
    rates, nmse = rounded_up(problem, np.full(problem.count, 0.1)), problem.outlook.unlucky_nmse
    for _ in range(6):
        excess = problem.excess(nmse(rates))
        rates = rounded_up(problem, rates * np.clip(excess.max() if equal else excess, 0.01, 100) ** PACE)
    rates, reached = raised(problem, rates, nmse, equal)
    return rates if reached else None


def raised(
    problem: Problem, rates: Floats, nmse: Callable[[Floats], Floats], equal: bool
) -> tuple[Floats, bool]:
    """Raise the rates of the sensors whose `nmse` misses the target; also whether all now reach it."""
    for attempt in range(12):
        excess = problem.excess(nmse(rates))
        if (excess <= 1).all():
            return rates, True
        excess = np.full(problem.count, excess.max()) if equal else excess
        growth = np.minimum(excess, 30) ** PACE * (1.03 + 0.02 * attempt)
        previous, rates = rates, rounded_up(problem, np.where(excess > 1, rates * growth, rates))
        if (previous == rates).all():
            break
    return rates, False
