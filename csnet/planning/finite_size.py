"""What signals of finite length do to state evolution's predictions.

A trial lies in the tail in three ways: its support is larger than the mean, its support is harder to find,
and its error strays from the mean. State evolution is run at a tail quantile, a number of `deviations` out.
"""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import bdtrik, chdtrc, chdtri, fdtrc, fdtri, ndtr, ndtri, pdtr

from csnet.theory.evolution import EXACT, UNLIMITED, Doubt, Evolution, evolve
from csnet.theory.quantisers import Quantisers
from fusion.decoders.message_passing import round_limit
from fusion.schedules import lead_of
from sensors.arrays import Floats
from sensors.packets import part_counts
from sensors.priors.mixture import GaussianMixture, MmseFunction

if TYPE_CHECKING:
    from csnet.planning.problem import Problem

HARDNESS = 0.8  # growth of the doubt for each deviation, times sqrt(positions in doubt); from simulations
SHORT = 0.25  # exponent of its growth below MANY non-zeros: AMP is erratic on a few dozen measurements
USABLE_ROUNDS = 0.7  # of the limit: damping and chance use up the rest
FALLEN = 3.0  # a tail trial's error over a typical one's, beyond which it is past the phase transition
LAG = 0.5  # deviations by which the median trial is behind state evolution, at the transition
CROWDED = 0.85  # a tail trial's spare measurements over a typical one's, below which its support decides
PLAIN = 30  # rounds of real input that are predicted one by one
MANY = 30  # non-zeros, from which the scatter of their number adds little to that of their values


class FiniteSize:
    def __init__(self, problem: Problem) -> None:
        self.problem, prior = problem, problem.prior
        self.support = problem.sparsity * problem.n
        # Strong blocks are found first and alone, so their own, larger relative scatter counts.
        members, weights = np.diff(prior.edges) * prior.sparsity, np.array([problem.column_power])
        weights = np.vstack([weights, np.ones(len(members))])
        relative = np.sqrt(weights**2 @ (members * (1 - prior.sparsity))) / np.maximum(
            weights @ members, 1e-300
        )
        self.scatter = float(self.support * relative.max())
        self.finite = problem.finite_size and problem.sparse and self.support > 0
        # The lead can miss the support and the others can be too few for it: each gets half of the risk.
        self.deviations = (
            float(ndtri((1 + problem.reliability ** (1 / problem.windows)) / 2)) if self.finite else 0.0
        )
        # The default limit is ample for a typical trial, whose slow last part the finishing solve cuts off.
        self.limit = problem.max_rounds if problem.max_rounds < round_limit(problem.n) else UNLIMITED
        self.rounds = int(USABLE_ROUNDS * problem.max_rounds) + 1 if self.finite else self.limit
        self.hardness = HARDNESS * max((MANY / max(self.support, 1.0)) ** SHORT, 1.0)
        self.quantised, self.lossy = bool(problem.bits.any()), bool(problem.lost.any())
        self.power = np.outer(problem.power, problem.column_power)

    def largest_support(self, deviations: float) -> float:
        """As a share of the positions. The last term is the binomial's skew."""
        size = self.support + deviations * self.scatter + deviations**2 / 6
        return min(size / self.problem.n, 1.0)

    def enough_for_support(self) -> float:
        """The least rate with which a sensor that is told the support converges in time."""
        if not self.finite:
            return self.problem.sparsity
        return float(self.largest_support(self.deviations) * 1e4 ** (1 / self.rounds) + 1 / self.problem.n)

    def evolve(
        self, rates: Floats, deviations: float = 0.0, *, support_known: bool = False, exact: bool = False
    ) -> Evolution:
        """To the end if `exact`, else to the accuracy that a search needs and with rounds to spare."""
        problem, prior = self.problem, self.problem.prior
        if deviations:
            growth = self.largest_support(deviations) / problem.sparsity
            most = 1 / np.maximum(prior.sparsity, 1e-300)[:, None]
            prior = replace(prior, weights=prior.weights * np.minimum(growth, most))
        mmse = self._mmse(prior, self.witnesses(rates), support_known, not exact)
        doubt = Doubt(0.0) if support_known else Doubt(1.0, self.hardness * deviations)
        projections = np.maximum(rates - problem.reserved / problem.n, 0.5 / problem.n)
        tolerance = (1e-8 if exact else 1e-5) if problem.sparse else 3e-3
        share, counts = self.arriving(rates, deviations), projections * problem.n
        if exact and self.lossy:  # windows in which nothing arrives are counted below
            share = np.maximum(share, 1 / self._runs(rates))
        arguments = (
            projections * share,
            self.power * share[:, None],
            problem.noise_at(projections),
            problem.copies,
        )
        quantisers = (
            Quantisers.of(problem.bits, counts, 1 - self._chance(deviations / 2)) if self.quantised else None
        )
        rounds = self.limit if exact else self.rounds
        leaps = rounds == UNLIMITED and not problem.sparse and (problem.sends_mean or not exact)
        plain = (PLAIN if exact else 1) if leaps else np.inf
        found = evolve(mmse, prior, *arguments, rounds, tolerance, 0.0, doubt, quantisers, plain)
        if not (self.quantised or self.lossy):
            return found
        # Signs have the scale of their range code, which is rounded, and is the mean of so many magnitudes.
        lost = (problem.bits == 1) * (6e-4 + 0.57 / counts) * (1 + deviations**2)
        mse = found.mse + np.minimum(lost, 1) * (prior.energy - found.mse)
        return replace(found, mse=self.with_missing(mse, rates, exact) if exact or not self.finite else mse)

    def with_missing(self, mse: Floats, rates: Floats, exact: bool) -> Floats:
        """Over all windows, from `mse` in those of which anything arrives.

        A search does not rely on filling the others: in a short run, one bad fill would miss the target.
        """
        problem, missing = self.problem, self.problem.prior.energy
        if exact and problem.missing_mse is not None:
            missing = problem.missing_mse + mse
        return np.asarray(mse + problem.lost ** self._runs(rates) * (missing - mse))

    def witnesses(self, rates: Floats) -> Floats:
        """How many real sensors' evidence each entry is worth."""
        problem = self.problem
        witnesses = problem.novelty * problem.copies
        if problem.novelty < 1:
            witnesses[lead_of(rates, problem.noise_at(rates))] += 1 - problem.novelty
        return witnesses * problem.parts

    def _mmse(self, prior: GaussianMixture, *arguments: Any) -> MmseFunction:
        if not self.problem.hint:
            return prior.mmse(*arguments)
        cases = [(share, case.mmse(*arguments)) for share, case in self.problem.hint.cases(prior)]
        return lambda precision: np.asarray(sum(share * mmse(precision) for share, mmse in cases))

    def arriving(self, rates: Floats, deviations: float) -> Floats:
        """The share of each sensor's measurements that is not lost, in a trial at this quantile."""
        if not self.lossy:
            return np.ones(len(rates))
        lost, runs = np.minimum(self.problem.lost, 1 - 1e-9), self._runs(rates)
        if not deviations:  # of the windows in which anything arrives
            return np.asarray((1 - lost) / (1 - lost**runs))
        enough = np.nan_to_num(bdtrik(self._chance(deviations), runs, 1 - lost))
        return np.asarray(np.where(lost > 0, np.maximum(np.ceil(enough - 1e-6) / runs, 1e-9), 1.0))

    def _runs(self, rates: Floats) -> Floats:
        """The independent chances that each sensor's packets have."""
        problem = self.problem
        return np.ceil(part_counts(*problem.uploads(rates)) / (2 * problem.burst - 1))

    def _chance(self, deviations: float) -> float:
        """Of a sensor's own bad luck, which any of them may have."""
        return float(ndtr(-deviations) / (max(self.problem.copies.sum() / 2, 1) if deviations else 1))

    def tail_nmse(self, rates: Floats, support_known: bool = False) -> Floats:
        """The NMSE that every sensor stays below, with the reliability asked."""
        problem = self.problem
        nmse = self.evolve(rates, self.deviations, support_known=support_known).mse
        nmse = nmse / np.maximum(problem.prior.energy, 1e-300)
        if not self.finite:
            return nmse
        # Given the support, error over energy is about an F ratio, which few spare measurements widen.
        largest = self.largest_support(self.deviations)
        noisy = (problem.noise_at(rates) > 0) | (problem.bits > 0)
        rates = rates * self.arriving(rates, self.deviations)
        noisy &= (spare := (rates - largest) * problem.n) > 0
        size, risk = max(self.support, 1.0), (1 - problem.reliability) / problem.copies.sum()
        crowding = np.where(noisy, spare / np.maximum((rates - problem.sparsity) * problem.n, 1), 1.0)
        crowding = np.maximum(crowding, CROWDED)
        # Where a few large non-zeros hold most of the energy, it scatters like that of a smaller support.
        strong = self.support / (1 if problem.absolute else max((problem.prior.kurtosis - 1) / 2, 1))
        widths = np.where(noisy, crowding / np.maximum(spare, 1), 0.0) + (
            1e-9 if problem.absolute else 1 / max(strong, 1)
        )
        distinct, which = np.unique(np.maximum(1 / widths, 1.0), return_inverse=True)
        scatter = fdtri(size, distinct, 1 - risk)[which] * _widening(strong, risk, problem.absolute)
        if not problem.absolute:  # one F ratio is more skewed than the product that it stands for
            scatter *= np.exp(noisy * (1 - ndtri(risk) ** 2) / (3 * np.maximum(spare, MANY) + 1.5 * size))
        # A trial seldom has both a large support and an unlucky error: their logarithms add in quadrature.
        both = np.exp(np.hypot(np.log(np.maximum(scatter, 1)), np.log(crowding)))
        strayed: Floats = nmse * crowding * both * problem.sparsity / largest
        return strayed

    def reaches_target(self, rates: Floats) -> bool:
        return bool((self.problem.excess(self.tail_nmse(rates)) <= 1).all())

    def score(self, rates: Floats, deviations: float) -> float:
        """What the planner makes least: the error, and among exact recoveries the rounds that they take."""
        evolution = self.evolve(rates, deviations)
        return self.problem.summed(evolution.mse) + 1e-30 * len(evolution.history)

    def expected(self, rates: Floats) -> tuple[Floats, Floats, float]:
        """Each sensor's MSE, the typical trial's history, and the risk of failing if it is too high."""
        problem, typical = self.problem, self.evolve(rates, exact=True)
        harmless = EXACT if problem.target is None else problem.target
        edge = np.maximum(FALLEN * typical.mse, harmless * problem.prior.energy)

        def at(deviations: float) -> Floats:
            """Without the error that a larger support brings with it even where it is found."""
            growth = self.largest_support(deviations) / problem.sparsity
            return self.evolve(rates, deviations, exact=True).mse / growth

        # Whole measurements and the search's tolerance blur the margin a little.
        passed, fallen = 0.0, 0.97 * self.deviations
        if not self.finite or ((worst := at(fallen)) <= edge).all():
            return typical.mse, typical.history, 0.0
        for _ in range(6):
            middle = (passed + fallen) / 2
            passed, fallen = (middle, fallen) if (at(middle) <= edge).all() else (passed, middle)
        risk = float(ndtr(LAG * (1 - passed / self.deviations) - passed))
        return typical.mse + risk * (worst - typical.mse), typical.history, risk


@lru_cache
def _widening(support: float, risk: float, absolute: bool) -> float:
    """The error's quantile over supports of every size, against that at the mean size.

    Among few non-zeros, the smallest supports set the relative error, and the largest the absolute one.
    """
    if support >= MANY:
        return 1.0
    sizes, size = np.arange(1, 4 * MANY), max(support, 1.0)
    chances = np.diff(pdtr(np.arange(4 * MANY), support))
    levels = np.geomspace(1e-2, 1e12, 1000)[:, None]
    beyond = chdtrc(sizes, levels * support) if absolute else fdtrc(sizes, sizes, levels)
    quantile = levels[np.minimum((beyond @ chances > risk).sum(), len(levels) - 1), 0]
    return float(quantile / (chdtri(size, risk) / size if absolute else fdtri(size, size, 1 - risk)))
