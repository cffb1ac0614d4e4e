"""Parameters that follow from the noise and the prior, so that no decoder needs tuning to be compared."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from pydantic import PositiveInt
from scipy.special import chdtrc

from fusion.decoders.columns import ColumnDecoder, Data
from fusion.decoders.systems import System
from sensors.arrays import Floats
from sensors.denoisers.minimax import minimax
from sensors.errors import InputError

REACH = 0.6  # non-zeros to a measurement beyond which one sensor cannot hope to find them all
AFFORDABLE = 0.2  # and how many to a measurement it then looks for
MISSED = 3e-3  # the share of the entries out of reach that a penalty treats as noise
LEAST_PENALTY = 1e-4  # as a share of the penalty that leaves only zeros


@dataclass(frozen=True, eq=False)
class SparseView:
    """The prior as a sparse decoder sees it: the entries that it can find, and the rest as more noise."""

    probabilities: Floats  # (n,)
    variances: Floats  # (n,): of a non-zero amplitude of a unit column
    noise: float
    complete: bool  # whether it can hope to find every non-zero

    @property
    def count(self) -> float:
        return float(self.probabilities.sum())


def sparse_view(data: Data, system: System, reach: float = REACH) -> SparseView:
    prior, m = data.prior, len(system.y)
    noise = max(float(data.noise_variance[system.sensor]), system.least_noise)
    sizes = np.diff(prior.edges)
    power = np.add.reduceat(system.squared_norms, prior.edges[:-1]) / sizes
    variances = prior.mean_squares[system.sensor]
    seen = variances * power[:, None]
    weights = prior.weights * (seen > 0)
    found, kept = weights, weights
    expected = float(sizes @ weights.sum(axis=1))
    complete = m >= data.n or expected <= reach * m
    if not complete:
        # Keep the entries above the level that the affordable number of them exceed.
        log_seen = np.log(np.where(seen > 0, seen, seen.max()))

        def above(log_level: float, degrees: int) -> Floats:
            shares: Floats = weights * chdtrc(degrees, np.exp(np.minimum(log_level - log_seen, 50)))
            return shares

        bracket = log_seen.min() - 50, log_seen.max() + 10
        affordable = min(AFFORDABLE * m, expected / 2)
        level = scipy.optimize.brentq(
            lambda level: sizes @ above(level, 1).sum(axis=1) - affordable, *bracket
        )
        found, kept = above(level, 1), above(level, 3)  # three degrees give the share of the energy
        noise += float(sizes @ ((weights - kept) * seen).sum(axis=1)) / m
    probabilities = np.minimum(found.sum(axis=1), 1)
    slab = (kept * variances).sum(axis=1) / np.where(probabilities > 0, probabilities, 1)
    return SparseView(
        np.repeat(probabilities, sizes), np.repeat(slab, sizes) * system.squared_norms, noise, complete
    )


class Greedy(ColumnDecoder):
    nonzeros: PositiveInt | None = None

    def check(self, data: Data, pick: Callable[[Iterable[int]], int]) -> None:
        """Against the measurements of the sensor that `pick` takes."""
        m = pick(map(len, data.measurements))
        if self.nonzeros and self.nonzeros > min(m, data.n):
            raise InputError(
                f"nonzeros = {self.nonzeros} is more than {m} measurements of {data.n} entries allow"
            )


def default_nonzeros(data: Data, system: System) -> int:
    """The expected number and a margin, since a missed non-zero costs far more than a spare one."""
    seen, m = sparse_view(data, system), len(system.y)
    most = data.n if m >= data.n else max(seen.count, 0.4 * m)
    return int(np.ceil(min(seen.count + 2.5 * np.sqrt(seen.count) * seen.complete, most)))


def default_penalty(data: Data, systems: Sequence[System], largest: float) -> float:
    """The minimax threshold at the noise's level. `largest` is the least penalty that gives only zeros."""
    if not largest:
        return 0.0
    sparsity = float(data.prior.sparsity @ data.prior.shares)
    rate = max(len(system.y) for system in systems) / data.n
    risk, threshold = minimax(min(sparsity, rate / 2, 0.5), len(systems))
    noise = np.mean([data.noise_variance[system.sensor] for system in systems])
    if risk > rate:  # recovery cannot be exact, so a tiny penalty would only be slow
        heard = [system for system in systems if system.energy]
        noise = max(noise, MISSED * np.mean([sparse_view(data, system, reach=0).noise for system in heard]))
    return max(threshold * float(np.sqrt(noise)), LEAST_PENALTY * largest)
