"""Bayes' rule on summed evidence: the probability of each component, and the shared factors given it."""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.priors import Cells


def pool(values: Floats, gains: Floats, weights: Floats, cells: Cells) -> tuple[Floats, Floats]:
    """A belief's `values` and `gains` from those of the evidence and the prior's `weights`."""
    if gains.size:
        information = gains + np.eye(gains.shape[-1])
        covariance, log_det = np.linalg.inv(information), np.linalg.slogdet(information)[1]
    else:
        covariance, log_det = gains, np.zeros(gains.shape[:2])
    return _pool(values, covariance, log_det, weights, cells.edges, cells.band), covariance


@kernel
def _pool(
    evidence: Floats, covariance: Floats, log_det: Floats, weights: Floats, edges: Ints, band: Ints
) -> Floats:
    components, rank = covariance.shape[1:3]
    belief = np.zeros(evidence.shape)
    for cell in range(len(band)):
        start, stop = edges[cell], edges[cell + 1]
        for c in range(components):
            log_odds, ratio = belief[c, 0, start:stop], evidence[c, 0, start:stop]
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
        zero = np.log(rest) if rest > 1e-12 else -np.inf
        for i in range(start, stop):
            top = zero
            for c in range(components):
                top = max(top, belief[c, 0, i])
            total = _relative(zero - top)
            for c in range(components):
                belief[c, 0, i] = _relative(belief[c, 0, i] - top)
                total += belief[c, 0, i]
            for c in range(components):
                belief[c, 0, i] /= total
    return belief


@kernel
def _relative(log_ratio: float) -> float:
    """exp(log_ratio), without the call where the answer is 1 and without subnormal numbers, which are slow."""
    return 1.0 if log_ratio == 0 else 0.0 if log_ratio < -200 else float(np.exp(log_ratio))
