"""A start for adaptive pursuit: the support that a short run of one sensor's AMP finds likely.

From an empty start, greedy steps end in a poor local minimum in a few trials of a hundred. AMP weighs all
columns at once and does not. On matrices that AMP cannot handle, it stops at once and proposes nothing.
"""

import numpy as np
from scipy.special import expit, logit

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
        pseudo = estimate + system.correlate(residual)
        gain = variance / (variance + noise)
        surprise = np.square(pseudo) * (gain / noise)
        log_odds = logit(np.minimum(shares * count, 0.999)) + (surprise - np.log1p(variance / noise)) / 2
        if nonnegative:
            log_odds[pseudo < 0] = -np.inf
        belief = expit(log_odds)
        count = float(belief.sum())
        if count < 0.1:
            break
        estimate = belief * gain * pseudo
        variance = gain * float(estimate @ pseudo) / count + gain * noise
        onsager = gain * (count + float((belief * (1 - belief)) @ surprise)) / m
        residual = system.y - system.matrix @ (estimate * system.inverse_norms) + onsager * residual
        noise = float(residual @ residual) / m
        waited = 0 if noise < 0.98 * least else waited + 1
        if noise < least:
            least, best = noise, log_odds
        if waited >= PATIENCE or not system.least_noise < noise < 100 * least:
            break
    return np.argsort(-best)[: min(np.count_nonzero(best > 0), 3 * m // 4)]
