"""Predictions for coupled matrices, whose recovery must pass the densest stretch of the signal."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from csnet.planning.finite_size import USABLE_ROUNDS, FiniteSize
from csnet.theory.coupling import block_mmse, evolve_coupled
from csnet.theory.evolution import Evolution
from sensors.arrays import Floats
from sensors.priors.mixture import GaussianMixture, MmseFunction

if TYPE_CHECKING:
    from csnet.planning.problem import Problem

STRETCH = 0.3  # of the blocks that a row meets: those whose support decides whether the recovery moves on


class Wave(FiniteSize):
    """All of the signal is taken to be as dense as that stretch."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        assert problem.coupling
        self.coupling = problem.coupling
        stretches = max(self.coupling.blocks / (STRETCH * (self.coupling.reach + 2)), 1.0)
        self.scatter *= stretches**0.5
        if self.finite:
            self.deviations = float(ndtri(problem.reliability ** (1 / (problem.windows * stretches + 1))))
        self.limit, self.rounds = problem.max_rounds, int(USABLE_ROUNDS * problem.max_rounds) + 1

    def evolve(
        self, rates: Floats, deviations: float = 0.0, *, support_known: bool = False, exact: bool = False
    ) -> Evolution:
        problem, prior = self.problem, self.problem.prior
        growth = self.largest_support(deviations) / problem.sparsity
        mmse = _mmse(prior, growth, tuple(problem.copies), self.coupling.blocks, support_known)
        network = growth * prior.energy, rates, problem.noise_at(rates) / problem.power, problem.copies
        return evolve_coupled(mmse, self.coupling, *network, self.limit if exact else self.rounds, 1e-5)


@lru_cache(maxsize=8)  # a search asks for the same table many times
def _mmse(
    prior: GaussianMixture, growth: float, copies: tuple[float], blocks: int, known: bool
) -> MmseFunction:
    return block_mmse(replace(prior, weights=prior.weights * growth), np.array(copies), blocks, known)
