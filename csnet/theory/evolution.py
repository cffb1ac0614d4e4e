"""State evolution: the error of joint AMP, round by round, in the limit of long signals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from csnet.theory.quantisers import GRID, Quantisers
from sensors.arrays import Floats
from sensors.compiled import kernel
from sensors.likelihoods import NOISE_FLOOR
from sensors.priors.mixture import GaussianMixture, MmseFunction

UNLIMITED = 20_000  # rounds
EXACT = 1e-9  # an NMSE below this is as good as zero
GROWTH, LONGEST = 2.0, 30.0  # of a leap over the one before, and in steps
MOST_LEAPS = 100  # after which plain steps end any circling
FEW = 3.0  # how much more chance matters where fewer positions than the support are in doubt


@dataclass(frozen=True, eq=False)
class Evolution:
    """Where state evolution leads.

    Attributes:
        mse: (sensors,), where it ends.
        history: the mean MSE over the sensors at the start, and after each round.
        variance: (sensors,), of the last pseudo-data, at unit column power.
    """

    mse: Floats
    history: Floats
    variance: Floats


class Doubt(NamedTuple):
    """The error from not knowing the support counts `base + hardness / sqrt(support size)` times."""

    base: float = 1.0
    hardness: float = 0.0


class Secant:
    """Lengthens each entry's step towards a fixed point, by how little the last one has shrunk it."""

    def __init__(self, count: int) -> None:
        self.step: Floats = np.zeros(count)
        self.gain: Floats = np.full(count, 1 / GROWTH)

    def leap(self, step: Floats) -> Floats:
        shrunk = 1 - np.divide(step, self.step, out=np.ones(len(step)), where=self.step != 0)
        self.step, self.gain = step, np.clip(self.gain / np.maximum(shrunk, 1 / GROWTH), 1, LONGEST)
        return np.asarray(self.gain * step)


def evolve(
    mmse: MmseFunction,
    prior: GaussianMixture,
    rates: Floats,
    power: Floats,
    noise: Floats,
    copies: Floats,
    rounds: int = UNLIMITED,
    tolerance: float = 1e-8,
    enough: float = 0.0,
    doubt: Doubt = Doubt(),  # noqa: B008
    quantisers: Quantisers | None = None,
    plain: float = np.inf,
) -> Evolution:
    """Iterate `variance = noise + sum over bands of share * power * error / rate`, and what a quantiser adds.

    It ends once no variance falls by more than `tolerance`, or the first sensor's is below `enough`. After
    the `plain` rounds it leaps, which ends sooner, but could skip a phase transition.
    """
    load, parts = power * prior.shares / rates[:, None], np.array([prior.band_energy, 0 * power])
    squares = noise + (load * prior.band_energy).sum(axis=1)
    floor = np.maximum(NOISE_FLOOR * squares, 1e-100)
    steps, added = quantisers or (0 * noise, np.zeros((0, 0)))
    variance, precision, history = np.full(len(rates), np.inf), np.zeros(power.shape), np.empty(rounds + 1)
    tables = np.array([np.outer(copies / copies.sum(), prior.shares), load, power])
    fixed = (
        tables,
        steps * squares,
        added,
        noise,
        floor,
        prior.sparsity,
        float(prior.n),
        doubt.base,
        doubt.hardness,
    )
    secant = Secant(len(rates))
    for round in range(rounds + 1):
        before = variance.copy() if round >= plain else variance
        history[round], fall = _renew(parts, fixed, variance, precision)
        if round >= plain:
            fall = np.abs(step := np.log(variance / before)).max()
            if fall > tolerance and round < plain + MOST_LEAPS:
                np.maximum(before * np.exp(secant.leap(step)), floor, out=variance)
                np.divide(power, variance[:, None], out=precision)
        if fall <= tolerance or variance[0] < enough or round == rounds:
            break
        parts = mmse(precision)
    mse = parts[0] @ prior.shares
    mse[(noise == 0) & (mse <= EXACT * prior.energy) & (variance <= floor)] = 0.0
    return Evolution(mse, history[: round + 1].copy(), variance)


@kernel
def _renew(parts: Floats, fixed: Any, variance: Floats, precision: Floats) -> tuple[float, float]:
    """Leave the whole error in `parts[0]`, and renew `variance` and `precision` from it.

    Gives the mean error, and the greatest relative fall of a variance.
    """
    tables, steps, added, noise, floor, sparsity, n, base, hardness = fixed
    error, weights, load, power = parts[0], tables[0], tables[1], tables[2]
    for band in range(error.shape[1]):
        support = max(n * sparsity[band], 1.0)
        steady = base - hardness * (FEW - 1) / np.sqrt(support)
        for k in range(len(variance)):
            unsure = parts[1, k, band]
            in_doubt = min(n * unsure * precision[k, band], support)  # positions' worth
            scale = steady + hardness * FEW * (1 / np.sqrt(in_doubt) if in_doubt > 1 else 1.0)
            error[k, band] = max(error[k, band] + scale * unsure, 0.0)
    mean = fall = 0.0
    for k in range(len(variance)):
        new = noise[k]
        for band in range(error.shape[1]):
            new += load[k, band] * error[k, band]
            mean += weights[k, band] * error[k, band]
        if steps[k]:
            place = (np.log(max(new, floor[k]) / steps[k]) - GRID[0]) / (GRID[1] - GRID[0])
            below = int(min(max(place, 0), len(GRID) - 2))
            slope = added[k, below + 1] - added[k, below] if place >= 0 else (GRID[1] - GRID[0]) / 2
            new += steps[k] * np.exp(added[k, below] + slope * min(place - below, 1))
        new = max(new, floor[k])
        fall, variance[k] = max(fall, 1 - new / variance[k]), new
        for band in range(error.shape[1]):
            precision[k, band] = power[k, band] / new
    return mean, fall
