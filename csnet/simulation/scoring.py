"""The one way in which estimates are scored."""

import numpy as np

from csnet.results.plans import THRESHOLDS
from csnet.results.totals import Scores
from sensors.arrays import Floats, Mask, row_squares


def score(signals: Floats, estimates: Floats, overlap: int, level: Floats | float) -> Scores:
    """Of each sensor, with the energy taken about `level`. Gaps and the overlap do not count."""
    truth, estimates = (values[:, overlap:].reshape(len(values), -1) for values in (signals, estimates))
    gaps = np.isnan(truth)
    errors, centred = estimates - truth, truth - level
    errors[gaps] = centred[gaps] = 0.0
    samples = truth.shape[1] - np.count_nonzero(gaps, axis=1) * 1.0
    return Scores(row_squares(errors), row_squares(centred), samples, np.abs(errors).max(axis=1))


def tallied(active: Mask, belief: Floats) -> Floats:
    """(2, thresholds + 1): the active positions and the others, by the thresholds that they pass."""
    passed, size = np.searchsorted(THRESHOLDS, belief), len(THRESHOLDS) + 1
    return np.bincount(passed + size * ~active, minlength=2 * size).reshape(2, size) * 1.0


def error_rates(tally: Floats) -> Floats:
    """Of missed detection and of false alarm, at each threshold."""
    below = np.cumsum(tally, axis=1)
    return np.asarray([below[0, :-1], below[1, -1] - below[1, :-1]] / np.maximum(below[:, -1:], 1))
