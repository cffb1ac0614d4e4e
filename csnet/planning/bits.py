"""Choosing the bits of an upload's values, with its measurements or after them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from csnet.planning.problem import Problem
from sensors.arrays import Floats
from sensors.packets import MOST_PLANNED_BITS, framing

HARMLESS = 1.03  # the growth of an error that counts as none

Score = tuple[float, ...]  # lower is better


def priced(problem: Problem, bits: Floats, costs: Floats) -> Problem:
    """With these bits, and a measurement's cost and the budget in bytes, so that any policy can plan."""
    fixed, each = framing(bits, problem.sends_mean, problem.payload)
    spare = None if problem.bytes is None else problem.bytes - float((fixed - each * problem.reserved).sum())
    return replace(problem, bits=bits, cost=costs * each * problem.n, budget=spare)


def hedged_bits(doubt: Floats, dear: bool) -> Floats:
    """The least: the error of a sensor that was at rest in training says nothing of what it will need.

    Bits are `dear` where measurements have to pay for them.
    """
    return np.ceil(np.interp(doubt, [0.1, 1], [1, 6]) if dear else np.interp(doubt, [0, 0.25], [1, 9]))


def best_bits(
    least: Floats, tried: Callable[[Floats], tuple[Score, Floats] | None], alike: bool
) -> Floats | None:
    """The same for all and then, unless `alike`, moved for a few groups; but never below each one's `least`.

    `tried` gives a score and rates.
    """
    count, known = len(least), cache(lambda bits: tried(np.array(bits, float)))

    def found(bits: Floats) -> tuple[Score, Floats] | None:
        return known(tuple(np.maximum(bits, least)))

    def score(bits: Floats) -> Score:
        answer = found(bits) if 1 <= bits.min() <= bits.max() <= MOST_PLANNED_BITS else None
        return answer[0] if answer else (np.inf,)

    def climbed(bits: Floats, move: Floats) -> Floats:
        for step in (move, -move):
            while score(bits + step) < score(bits):
                bits = bits + step
        return bits

    starts = (np.full(count, float(b)) for b in (6, 10, MOST_PLANNED_BITS, 3, 1))
    if (bits := next((start for start in starts if found(start)), None)) is None:
        return None
    bits = climbed(bits, np.ones(count))
    rates = (found(bits) or ((), bits))[1]
    groups = (
        (rates > np.median(rates[rates < rates.max()])) + 1 * (rates == rates.max())
        if np.ptp(rates) and not alike
        else []
    )
    for group in np.unique(groups):
        bits = climbed(bits, 1.0 * (groups == group))
    return np.maximum(bits, least)


def fewest_bits(problem: Problem, rates: Floats) -> Floats:
    """That cost each sensor no accuracy at these rates or, where it would be exact, leave its target easy."""
    classes, first, entry = problem.classes(rates)

    def errors(bits: Floats) -> Floats:
        return replace(classes, bits=bits).predictor.evolve(rates[first]).mse

    exact, bits = errors(np.zeros(classes.count)), np.full(classes.count, float(MOST_PLANNED_BITS))
    easy = 0.0 if classes.target is None else 0.1 * classes.target * classes.prior.energy
    for fewer in range(MOST_PLANNED_BITS - 1, 0, -1):
        trying = bits == fewer + 1
        harmless = trying & (errors(bits - trying) <= np.where(exact > 0, HARMLESS * exact, easy))
        if not harmless.any():
            break
        bits[harmless] = fewer
    return bits[entry]
