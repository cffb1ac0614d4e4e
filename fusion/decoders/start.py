"""A start for adaptive pursuit: the support that a short run of one sensor's AMP finds likely.

From an empty start, greedy steps end in a poor local minimum in a few trials of a hundred. AMP weighs all
columns at once and does not. On matrices that AMP cannot handle, it stops at once and proposes nothing.
"""

import numpy as np
from scipy.special import erfcx, expit, log_ndtr, logit

from fusion.decoders.systems import System
from sensors.arrays import Floats, Ints

ROUNDS = 60
PATIENCE = 4  # rounds without the residual falling by a further 2%


def likely_support(system: System, probabilities: Floats, nonnegative: bool) -> Ints:
    """Columns, likeliest first. Only the ratios of `probabilities` count: their level is learned."""
    m, n = system.matrix.shape
    count = min(m, n) / 4
    residual, variance = system.y, system.energy / count
    estimate, best = np.zeros(n), np.full(n, -1.0)
    noise = least = system.energy / m
    waited, shares = 0, probabilities / max(probabilities.sum(), 1e-300)
    for _ in range(ROUNDS):
        evidence, mean, square = _slab(estimate + system.correlate(residual), noise, variance, nonnegative)
        log_odds = logit(np.minimum(shares * count, 0.999)) + evidence
        belief = expit(log_odds)
        count, energy = float(belief.sum()), float(belief @ square)
        if count < 0.1:
            break
        estimate, variance = belief * mean, energy / count
        onsager = (energy - float(estimate @ estimate)) / (noise * m)
        residual = system.y - system.matrix @ (estimate * system.inverse_norms) + onsager * residual
        noise = float(residual @ residual) / m
        waited = 0 if noise < 0.98 * least else waited + 1
        if noise < least:
            least, best = noise, log_odds
        if waited >= PATIENCE or not system.least_noise < noise < 100 * least:
            break
    return np.argsort(-best)[: min(np.count_nonzero(best > 0), 3 * m // 4)]


def _slab(pseudo: Floats, noise: float, variance: float, nonnegative: bool) -> tuple[Floats, Floats, Floats]:
    """The log-likelihood ratio for a normal or half-normal amplitude, and its mean and mean square if so."""
    gain = variance / (variance + noise)
    spread = (gain * noise) ** 0.5
    score = pseudo * (gain / spread)
    evidence, mean = (np.square(score) - np.log1p(variance / noise)) / 2, score
    if nonnegative:
        evidence += np.log(2) + log_ndtr(score)
        mean = score + (2 / np.pi) ** 0.5 / erfcx(-score / 2**0.5)
    return evidence, spread * mean, spread**2 * (1 + score * mean)
