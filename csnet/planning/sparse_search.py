"""Searching the rates for sparse signals.

The error is not convex in the rates: it drops at the phase transition. Good plans have one
shape, though. Each sensor gets what its own noise needs once the support is known, and one lead gets more, to
find it. So the search scans that family, and then polishes. Equal sensors are one entry throughout.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from csnet.planning.budget import filled, least, rounded_down, rounded_up
from csnet.planning.problem import Problem
from sensors.arrays import Floats, Ints

FEW_CLASSES = 6  # up to which every class of sensor is tried as the lead, and is polished on its own


@dataclass(frozen=True, eq=False)
class Led:
    """The problem by classes of sensor, with the lead as a class of its own."""

    problem: Problem
    lead: int
    entry: Ints  # of each sensor

    @property
    def is_lead(self) -> Floats:
        return np.asarray((np.arange(self.problem.count) == self.lead).astype(float))


def leads(problem: Problem) -> Iterator[Led]:
    """The problem under each lead that is worth trying, in the sensors' order."""
    classes, first, _ = problem.classes()
    if len(first) > FEW_CLASSES:
        noise = classes.noise_at(np.ones(classes.count)) / classes.power
        roomy = -np.minimum(classes.max_rate, 3 * classes.sparsity)
        first = first[
            [np.lexsort((*keys, roomy))[0] for keys in ((noise, classes.cost), (classes.cost, noise))]
        ]
    for sensor in np.unique(first):
        split, _, entry = problem.classes(np.arange(problem.count) == sensor)
        yield Led(split, int(entry[sensor]), entry)


def own_needs(problem: Problem) -> Floats:
    """The least rate with which each sensor reaches its target, if it is told the support."""
    low, high = problem.min_rate, problem.max_rate
    for _ in range(16):
        middle = np.sqrt(low * high)
        reached = problem.excess(problem.predictor.tail_nmse(middle, support_known=True)) <= 1
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return high


def cheapest_lead(led: Led, followers: Floats, limit: float = np.inf) -> Floats | None:
    """The least that the lead must add to these rates, if that keeps the cost within `limit`."""
    problem, lead = led.problem, led.lead
    followers = rounded_up(problem, followers)
    most = min(
        problem.max_rate[lead], followers[lead] + (limit - problem.spent(followers)) / problem.cost[lead]
    )
    if most < followers[lead]:
        return None
    return least(problem, lambda rate: np.where(led.is_lead, rate, followers), followers[lead], most)


def cheapest(problem: Problem, corner: bool = False) -> tuple[int, Floats] | None:
    """The lead and the cheapest rates that reach the target. A `corner` has none below the support size."""
    classes, _, kind_of = problem.classes()
    needs = own_needs(classes)[kind_of]
    if corner:
        needs = np.maximum(needs, problem.predictor.enough_for_support())
    # Correlated followers can borrow from the lead, and so go below their own needs.
    scales = [1.0, 1.01, 1.02, 1.04, 1.07, 1.12, 1.2, 1.35, 1.6, 2.0, 3.0, 5.0, 10.0, 30.0, 100.0, 1e4]
    scales += [0.9, 0.75, 0.5, 0.25, 0.0] if problem.prior.rank and not corner else []
    best, limit = None, np.inf
    for led in leads(problem):
        own = np.empty(led.problem.count)
        own[led.entry] = needs
        for scale in scales:
            rates = cheapest_lead(led, own * scale, limit)
            if rates is not None and led.problem.spent(rates) < limit * (1 - 1e-9):
                best, limit = (
                    (int(led.is_lead[led.entry].argmax()), rates[led.entry]),
                    led.problem.spent(rates),
                )
            if rates is not None and corner and not problem.noise_at(needs).any():
                break
    return best


def most_accurate(problem: Problem, budget: float, deviations: float) -> Floats:
    """The rates within the budget whose error is least at this tail quantile."""
    found = []
    for led in leads(problem):
        predictor = led.problem.predictor
        candidates = (_whole(led.problem, rates) for rates in _family(led, budget))
        found.append(
            (*min(((predictor.score(r, deviations), r) for r in candidates), key=lambda pair: pair[0]), led)
        )
    found.sort(key=lambda triple: triple[0])
    polished = [(*_polish(led, budget, deviations, score, rates), led) for score, rates, led in found[:2]]
    _, rates, led = min(polished, key=lambda triple: triple[0])
    return rates[led.entry]


def _whole(problem: Problem, rates: Floats) -> Floats:
    """A numerous class can spend a fraction of a measurement each, by giving some of its sensors one more."""
    return np.where(problem.copies <= FEW_CLASSES, rounded_down(problem, rates), rates)


def _family(led: Led, budget: float) -> Iterator[Floats]:
    """Followers share what is above the support size by their noise; the lead takes ever more."""
    problem = led.problem
    floor = problem.predictor.enough_for_support()
    noise = problem.noise_at(np.full(problem.count, max(2 * floor, 1e-9))) / problem.power
    noise = noise / noise.max() + 1e-6 if noise.any() else np.ones(problem.count)
    # With the support known, error is noise / (rate - sparsity) and a constant: hence these shares.
    best_slope = noise if problem.objective == "worst" else np.sqrt(noise / problem.cost)
    slopes = [np.ones(problem.count)] + ([best_slope] if np.ptp(best_slope) else [])
    followers, cost = 1 - led.is_lead, problem.cost[led.lead]
    for slope in slopes:
        even = filled(problem, budget, floor, slope)
        yield even
        corner = (budget - problem.spent(np.maximum(floor, problem.min_rate) * followers)) / cost
        everything = (budget - problem.spent(problem.min_rate * followers)) / cost
        start = max(corner, even[led.lead])
        between = np.geomspace(even[led.lead], start, 9 if corner > even[led.lead] else 1)[1:]
        for rate in [*between, *np.geomspace(start, max(everything, start), 7)[1:]]:
            yield filled(
                problem, budget, np.where(followers, floor, min(rate, everything)), slope * followers
            )


def _polish(led: Led, budget: float, deviations: float, score: float, rates: Floats) -> tuple[float, Floats]:
    """Move one entry at a time at the cost of the others, in ever smaller steps."""
    problem = led.problem
    movable = range(problem.count) if 2 < problem.count <= FEW_CLASSES + 1 else [led.lead]
    step = 0.08 * rates[led.lead]
    for _ in range(40):
        if step < max(0.5 / problem.n, 1e-4 * rates[led.lead]) or problem.count == 1:
            break
        before = score
        for index in movable:
            mover = np.arange(problem.count) == index
            for change in (step, -step):
                others = np.where(mover, 0.0, np.maximum(rates - problem.sparsity, 0.1 * rates))
                moved = _whole(problem, filled(problem, budget, rates + change * mover, others))
                left = max(budget - problem.spent(moved), 0) / problem.spent(mover * 1.0)
                moved = _whole(problem, np.minimum(moved + left * mover, problem.max_rate))
                if problem.spent(moved) > budget * (1 + 1e-9):
                    continue
                if (new := problem.predictor.score(moved, deviations)) < score * (1 - 1e-4):
                    score, rates = new, moved
                    break
        step = step if score < before else step / 2
    return score, rates
