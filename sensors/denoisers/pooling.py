"""Bayes' rule on summed evidence: the probability of each component, and the shared factors given it."""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.priors import Cells

LEAST_LOG_ODDS = -200.0  # keeps products clear of subnormal numbers, which are slow


def pool(values: Floats, gains: Floats, weights: Floats, cells: Cells) -> tuple[Floats, Floats]:
    """A belief's `values` and `gains` from those of the evidence and the prior's `weights`."""
    if gains.size:
        information = gains + np.eye(gains.shape[-1])
        covariance, log_det = np.linalg.inv(information), np.linalg.slogdet(information)[1]
    else:
        covariance, log_det = gains, np.zeros(gains.shape[:2])
    belief, log_odds = np.zeros(values.shape), np.empty((len(values) + 1, values.shape[2]))
    _pool(values, covariance, log_det, weights, cells.edges, cells.band, belief, log_odds)
    _normalise(np.exp(log_odds, out=log_odds), belief)  # NumPy's exp is vectorised, and Numba's is not
    return belief, covariance


@kernel
def _pool(
    evidence: Floats,
    covariance: Floats,
    log_det: Floats,
    weights: Floats,
    edges: Ints,
    band: Ints,
    belief: Floats,
    log_odds_of: Floats,
) -> None:
    """Fill in the belief's factors, and each component's and zero's log odds against the best."""
    components, rank = covariance.shape[1:3]
    for cell in range(len(band)):
        start, stop = edges[cell], edges[cell + 1]
        for c in range(components):
            log_odds, ratio = log_odds_of[c, start:stop], evidence[c, 0, start:stop]
            offset = np.log(weights[band[cell], c]) - 0.5 * log_det[cell, c]
            for i in range(stop - start):
                log_odds[i] = ratio[i] + offset
            for j in range(rank):
                factor = belief[c, 1 + j, start:stop]
                for other in range(rank):
                    pull, scale = evidence[c, 1 + other, start:stop], covariance[cell, c, j, other]
                    for i in range(stop - start):
                        factor[i] += scale * pull[i]
                pull = evidence[c, 1 + j, start:stop]
                for i in range(stop - start):
                    log_odds[i] += 0.5 * pull[i] * factor[i]
        rest = 1 - weights[band[cell]].sum()
        log_odds_of[components, start:stop] = np.log(rest) if rest > 1e-12 else -np.inf
    top = log_odds_of[components].copy()
    for c in range(components):
        for i in range(len(top)):
            top[i] = max(top[i], log_odds_of[c, i])
    for c in range(components + 1):
        for i in range(len(top)):
            log_odds_of[c, i] = max(log_odds_of[c, i] - top[i], LEAST_LOG_ODDS)


@kernel
def _normalise(odds: Floats, belief: Floats) -> None:
    total = odds[-1]
    for c in range(len(belief)):
        for i in range(len(total)):
            total[i] += odds[c, i]
    for c in range(len(belief)):
        for i in range(len(total)):
            belief[c, 0, i] = odds[c, i] / total[i]
