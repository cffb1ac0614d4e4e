"""The built-in policies. They follow the same protocol as users' own."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from csnet.planning import smooth_search, sparse_search
from csnet.planning.budget import check_affordable, filled, least, rounded_down, rounded_up, topped_up
from csnet.planning.problem import Allocation, Observation, Problem
from sensors.arrays import Floats
from sensors.errors import InputError


class Unreachable(InputError):
    def __init__(self, message: str = "no rates within the limits reach the target") -> None:
        super().__init__(message)


def equal(problem: Problem) -> Allocation:
    """The same rate for all, as far as their limits allow."""
    if problem.budget is not None:
        return Allocation(rounded_down(problem, filled(problem, problem.budget, 0.0, 1.0)))
    if not problem.sparse:
        return _found(smooth_search.cheapest(problem, equal=True))
    classes, _, entry = problem.classes()
    limits = float(classes.min_rate.min()), float(classes.max_rate.max())
    rates = least(classes, lambda rate: np.full(classes.count, rate), *limits)
    return _found(None if rates is None else rates[entry])


def corner(problem: Problem) -> Allocation:
    """Followers get just enough for a known support. The lead that makes the plan cheapest gets the rest."""
    if not problem.sparse:
        raise InputError(
            "allocation.rates: 'corner' needs a sparse signal; real input takes 'optimal' or 'equal'"
        )
    cheapest = sparse_search.cheapest(problem, corner=True)
    if problem.budget is None:
        return _found(None if cheapest is None else cheapest[1])
    lead = int(problem.cost.argmin()) if cheapest is None else cheapest[0]
    rates = rounded_up(problem, np.full(problem.count, problem.predictor.enough_for_support()))
    if cheapest is not None and problem.finite_size and problem.spent(cheapest[1]) <= problem.budget:
        rates = cheapest[1]  # whose followers have their margin for noise too
    would_do = "" if cheapest is None else f" (it reaches the target with {problem.outlay(cheapest[1]):.6g})"
    check_affordable(problem, problem.budget, rates, f"the corner{would_do}")
    rates[lead] += (problem.budget - problem.spent(rates)) / problem.cost[lead]
    return Allocation(rounded_down(problem, rates))


def optimal(problem: Problem) -> Allocation:
    """The least error for the budget or, without one, the least budget for the target."""
    budget = problem.budget
    if not problem.sparse:
        if budget is None:
            return _found(smooth_search.cheapest(problem))
        return Allocation(topped_up(problem, budget, smooth_search.most_accurate(problem, budget)))
    if budget is None:
        found = sparse_search.cheapest(problem)
        candidates = [found[1]] if found else []
        with suppress(Unreachable):
            candidates.append(np.asarray(equal(problem).rates))
        return _found(min(candidates, key=problem.spent, default=None))

    def error(rates: Floats) -> float:
        return problem.summed(problem.predict(Allocation(rates)).mse)

    deviations = problem.predictor.deviations
    best = topped_up(problem, budget, sparse_search.most_accurate(problem, budget, deviations))
    lowest = error(best)
    # Where no plan finds the support reliably, one that finds it most of the time beats one that never does.
    for bolder in (deviations / 2, 0.0) if deviations and not _finds_support(problem, best) else ():
        rates = topped_up(problem, budget, sparse_search.most_accurate(problem, budget, bolder))
        if (new := error(rates)) < 0.8 * lowest:
            best, lowest = rates, new
    for rival in (equal, corner) if lowest else ():
        with suppress(InputError):
            if (new := error(rates := np.asarray(rival(problem).rates))) < lowest:
                best, lowest = rates, new
    return Allocation(best)


class Adaptive:
    """Starts from the optimal plan, and follows what the sensors report of their own errors.

    A sensor that misses its target gets more. With a budget, those that reach theirs pay for it. Without one,
    none goes back to near a rate at which it has missed.
    """

    def __call__(self, problem: Problem) -> Allocation:
        self.problem = problem
        self.least = np.asarray(optimal(problem).rates)
        return Allocation(self.least)

    def update(self, observation: Observation) -> Allocation:
        problem, nmse = self.problem, observation.expected_nmse
        missed = nmse > (np.median(nmse) if problem.target is None else problem.target)
        rates = np.where(missed, 1.15 * observation.rates, np.maximum(0.98 * observation.rates, self.least))
        if problem.budget is None:
            self.least = np.where(missed, rates, self.least)
        else:
            rates = filled(problem, problem.budget, 0.0, rates)
        return Allocation(rounded_down(problem, rates))


@dataclass(frozen=True)
class Listed:
    rates: list[float]

    def __call__(self, problem: Problem) -> Allocation:
        return Allocation(self.rates)


def _finds_support(problem: Problem, rates: Floats) -> bool:
    classes, first, _ = problem.classes(rates)
    predictor = classes.predictor
    told, untold = (
        predictor.evolve(rates[first], predictor.deviations, support_known=flag).mse for flag in (True, False)
    )
    return bool(
        (untold <= 2 * told + 1e-6 * classes.prior.energy).all()
        and (told < 0.01 * classes.prior.energy).all()
    )


def _found(rates: Floats | None) -> Allocation:
    if rates is None:
        raise Unreachable
    return Allocation(rates)


BUILT_IN: dict[str, Any] = {"optimal": optimal, "equal": equal, "corner": corner, "adaptive": Adaptive}
