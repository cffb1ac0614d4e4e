"""Behind one matrix, errors are as correlated as the signals, so sensors repeat each other's evidence."""

import numpy as np

from sensors.priors.mixture import GaussianMixture

CHANCE = 4.0  # over the support size: the squared correlation that finite signals act as if they had
MISLEADING = 0.7  # (sensors - 1) x correlation^4, above which summed evidence makes the rounds fail


def novelty(prior: GaussianMixture, shared_matrix: bool) -> float:
    """The share of a follower's evidence of the support that counts. At 0, the lead must find it alone."""
    if not (shared_matrix and prior.sparse) or prior.gains.size:  # then sensors hear different positions
        return 1.0
    parts = prior.variances, np.square(prior.means), prior.mean_squares
    own, means, total = ((part * prior.weights).sum() for part in parts)
    others, support = len(prior.energy) - 1, max(prior.support_size, 1.0)
    # A mean is common to all sensors too. It counts for more, since the decoder relies on it.
    correlation, centred = (1 - own / total, means / total) if total else (0.0, 0.0)
    if others * (correlation**4 + 2 * centred + 2 * CHANCE / support**2) > MISLEADING:
        return 0.0
    return float(1 / (1 + others * (correlation**2 + CHANCE / support)))
