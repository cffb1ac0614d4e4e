"""How often fusion misses a non-zero position, and how often it reports one that is zero."""

import numpy as np
from scipy.special import logit, ndtr

from sensors.arrays import Floats
from sensors.compiled import kernel
from sensors.priors.mixture import GaussianMixture
from sensors.priors.sampling import SampledMmse

MOST_COPIES = 64  # of a class of sensors, where their evidence is sampled


def detection_errors(prior: GaussianMixture, copies: Floats, precision: Floats, thresholds: Floats) -> Floats:
    """The chances of a miss and of a false alarm, (2, bands, thresholds), when a position is reported once
    its probability is above the threshold. Pseudo-data have this `precision` (sensors, bands).
    """
    sizes = np.diff(prior.edges)
    if prior.gains.size:
        each = detection_errors(prior.by_position(), copies, precision.repeat(sizes, axis=1), thresholds)
        return np.add.reduceat(each, prior.edges[:-1], axis=1) / sizes[:, None]
    if prior.rank or not prior.gaussian:
        return SampledMmse(prior, np.minimum(copies, MOST_COPIES)).detection_errors(precision, thresholds)
    # The log likelihood ratio is a weighted sum of chi-squared values, less a constant.
    snr = np.ascontiguousarray((prior.variances[:, :, 0] * precision).T)
    levels = logit(thresholds) + (np.log1p(snr) @ copies / 2 - logit(prior.sparsity))[:, None]
    scores = _normal_scores(snr, copies, levels), -_normal_scores(snr / (1 + snr), copies, levels)
    return np.asarray(ndtr(scores))


@kernel
def _normal_scores(weights: Floats, freedom: Floats, levels: Floats) -> Floats:
    """Of each level, in the distribution of half the weighted sum of chi-squared values.

    This is the saddlepoint approximation r* (Barndorff-Nielsen, 1986), whose relative error is at most about
    a tenth, for one real sensor, however far out in a tail.
    """
    scores = np.where(levels > 0, np.inf, -np.inf)
    for band, own in enumerate(weights):
        largest = own.max()
        for j, level in enumerate(levels[band]):
            if not (0 < level < np.inf and largest > 0):
                continue
            # In u = 1 / (1 - s largest), the cumulants' slope is concave, so Newton's steps rise to the root.
            u = 2 * level / (largest * freedom.sum())
            for _ in range(200):
                slope = curvature = 0.0
                for k in range(len(own)):
                    tilted = own[k] / (1 - own[k] / largest + own[k] / largest / u)
                    slope, curvature = slope + freedom[k] * tilted / 2, curvature + freedom[k] * tilted**2 / 2
                if level - slope < 1e-12 * level:
                    break
                u += (level - slope) * largest * u**2 / curvature
            saddle = (1 - 1 / u) / largest
            logs = freedom @ np.log(1 - own / largest + own / largest / u)
            root = np.sign(saddle) * np.sqrt(max(2 * saddle * level + logs, 0.0))
            near_mean = (freedom @ own**3) / (6 * curvature**1.5)  # the correction's limit there
            correction = np.log(saddle * np.sqrt(curvature) / root) / root if abs(root) > 1e-3 else near_mean
            scores[band, j] = root + correction
    return scores
