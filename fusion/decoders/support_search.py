"""An estimate by a search among supports, for matrices on which message passing is not to be trusted.

The rounds' belief, greedy steps and the LASSO's path each propose an order of the columns. From the likeliest
beginning of each, a Gibbs sampler adds, drops and swaps columns. The answer is a weighted mean over the
supports that it visits from the best one. All sensors share the support.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from fusion.decoders.lasso_path import lasso_path
from fusion.decoders.regression import RIDGES, Fit, Regression
from sensors.arrays import Floats, Ints, energy_of, row_squares, squares

SWEEPS, AVERAGED = 4, 128  # over the support: from each start, and for the mean
WORK = 2e9  # operations, about, after which a chain takes no further sweep for the mean
MOVES = 100  # in a sweep, at most
LONGEST = 600  # columns in a support
SOFTNESS = 3  # of the loss: differences within this many of the best fit's own errors count as squares
CLEAR = 6  # the difference of costs from which one account is clearly the better: odds of 20 to 1


class Support(NamedTuple):
    cost: float
    columns: Ints
    ridges: Floats  # (sensors,)

    @property
    def exact(self) -> bool:
        return bool(len(self.columns) and (self.ridges <= RIDGES[2]).all())


@dataclass(frozen=True, eq=False)
class Finding:
    signals: Floats  # (sensors, n)
    errors: Floats  # (sensors,): the expected squared error
    noise: Floats  # (sensors,)
    probabilities: Floats  # (n,), of a non-zero
    sparse: bool  # whether a few columns account for the measurements clearly better than all do
    noisy: bool  # whether its account is clearly better than all columns with no noise


class SupportSearch:
    def __init__(self, sensors: Sequence[Regression]) -> None:
        self.sensors, self.n = sensors, len(sensors[0].atoms)
        self.lead = max(sensors, key=lambda own: len(own.y))
        self.longest = min(len(self.lead.y), self.n, LONGEST)
        sizes = np.arange(self.n + 1)
        self.size_costs = -2 * betaln(sizes + 1, self.n - sizes + 1)  # every size is as likely as any other
        self.random = np.random.default_rng(0)

    def run(self, belief: Floats) -> Finding:
        """`belief` (n,) ranks the positions as the rounds did."""
        best = self._beginning(np.arange(0))
        for start in self._starts(belief):
            best = min(best, start, *self._chain(start, SWEEPS), key=_cost)
            if best.exact and 2 * len(best.columns) <= self.longest:  # no sparser one can fit as well
                break
        dense = np.array([own.dense_costs for own in self.sensors]) + self.size_costs[-1] / len(self.sensors)
        visited = list(self._chain(best, AVERAGED)) or [best]
        least = min(best, *visited, key=_cost).cost
        sparse = least < dense.min(axis=1).sum() - CLEAR
        noisy = min(least, dense.min(axis=1).sum()) < dense[:, 0].sum() - CLEAR
        if least > dense.min(axis=1).sum():
            return _centre([[own.dense_fit() for own in self.sensors]], False, noisy)
        fits = [
            [own.fit(each.columns, ridge) for own, ridge in zip(self.sensors, each.ridges, strict=True)]
            for each in visited
        ]
        return _centre(fits, sparse, noisy)

    def _starts(self, belief: Floats) -> Iterator[Support]:
        yield self._beginning(np.argsort(-belief)[: self.longest])
        yield self._beginning(self._greedy())
        norms = np.sqrt(np.where(self.lead.powers > 0, self.lead.powers, 1))
        matrix, y = self.lead.atoms.T / norms, self.lead.y
        if self.lead.parts > 1:  # the path is that of the real and imaginary parts
            matrix, y = (
                np.kron(matrix.real, np.eye(2)) + np.kron(matrix.imag, [[0, -1], [1, 0]]),
                y.view(float),
            )
        penalties, path = lasso_path(matrix, y, (5 * self.longest + 50) * self.lead.parts)
        points = np.unique(np.searchsorted(-penalties[:-1], [-0.1, -0.03, -0.01, -1e-3, -1e-4, 0]))
        orders = (
            np.argsort(-abs(z))[: min(np.count_nonzero(z), self.longest)]
            for z in path.T[points].copy().view(self.lead.y.dtype)
        )
        yield from sorted(map(self._beginning, orders), key=_cost)[:2]

    def _greedy(self) -> Ints:
        """Orthogonal least squares: each column is the one that lowers the residuals most."""
        atoms, residuals = [own.atoms.copy() for own in self.sensors], [own.y.copy() for own in self.sensors]
        order: list[int] = []
        for _ in range(min(2 * self.longest // 3 + 1, self.longest)):
            gains = np.zeros(self.n)
            for a, r in zip(atoms, residuals, strict=True):
                gains += len(r) * squares(a @ r.conj()) / (row_squares(a) + 1e-14) / (energy_of(r) + 1e-14)
            gains[order] = -1
            order.append(int(gains.argmax()))
            for a, r in zip(atoms, residuals, strict=True):
                direction = a[order[-1]] / (np.linalg.norm(a[order[-1]]) + 1e-14)
                a -= np.outer(a @ direction.conj(), direction)
                r -= (r @ direction.conj()) * direction
            if max(energy_of(r) for r in residuals) < 1e-13:
                break
        return np.array(order)

    def _beginning(self, order: Ints, least: int = 0) -> Support:
        """The likeliest support that the order begins with, of at least this size."""
        costs = np.array([own.prefixes(order) for own in self.sensors])
        totals = costs.min(axis=1).sum(axis=0) + self.size_costs[: len(order) + 1]
        size = least + int(totals[least:].argmin())
        return Support(totals[size], order[:size], RIDGES[costs[:, :, size].argmin(axis=1)])

    def _chain(self, state: Support, sweeps: int) -> Iterator[Support]:
        """The support after each sweep. A move empties one of a row of slots, and draws what fills it."""

        @cache
        def chances(others: tuple[int, ...], ridges: tuple[float, ...], free: int) -> Floats:
            """Cumulative: that a slot stays empty, and that it gets each column."""
            support, size = np.array(others, dtype=int), len(others)
            costs = np.full(self.n, self.size_costs[size + 1] - self.size_costs[size])
            for own, ridge in zip(self.sensors, ridges, strict=True):
                costs += own.additions(support, ridge)
            costs[support] = np.inf
            odds = np.append(0, -costs / 2 - np.log(free))
            sums = np.exp(odds - odds.max()).cumsum()
            return np.asarray(sums[:-1] / sums[-1])

        @cache
        def scored(columns: tuple[int, ...]) -> Support:
            return self._beginning(np.array(columns, dtype=int), len(columns))

        for sweep in range(sweeps if len(state.columns) else 0):
            size, ridges = len(state.columns), tuple(state.ridges)
            if sweep >= SWEEPS and chances.cache_info().misses * len(ridges) * self.n * size**2 > WORK:
                return
            slots = state.columns.tolist() + [-1] * min(size // 2 + 3, self.longest - size)
            for slot in self.random.permutation(len(slots))[:MOVES].tolist():
                slots[slot] = -1
                others = tuple(sorted(slots)[(free := slots.count(-1)) :])
                slots[slot] = (
                    int(chances(others, ridges, free).searchsorted(self.random.random(), "right")) - 1
                )
            columns = [column for column in slots if column >= 0]
            yield (state := scored(tuple(sorted(columns)))._replace(columns=np.array(columns, dtype=int)))


def _cost(support: Support) -> float:
    return support.cost


def _centre(fits: Sequence[Sequence[Fit]], sparse: bool, noisy: bool) -> Finding:
    """Of least expected error in decibels. The plain mean would take a share of every unlikely column."""
    signals, errors, noise = (np.array([[own[part] for own in each] for each in fits]) for part in range(3))
    centre, least = signals.mean(axis=0), SOFTNESS * errors.min(axis=0) + 1e-300
    for _ in range(20):
        apart = squares(signals - centre).sum(axis=2)
        weights = least / (least + apart) + 1e-200
        centre = np.einsum("sk,skn->kn", weights / weights.sum(axis=0), signals)
    used = signals.any(axis=1).mean(axis=0)
    return Finding(centre, (errors + apart).mean(axis=0), noise.mean(axis=0), used, sparse, noisy)
