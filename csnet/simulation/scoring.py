"""The one way in which estimates are scored."""

import numpy as np

from csnet.results.totals import Scores
from sensors.arrays import Floats, row_squares


def score(signals: Floats, estimates: Floats, overlap: int, level: Floats | float) -> Scores:
    """Of each sensor, with the energy taken about `level`. Gaps and the overlap do not count."""
    truth, estimates = (values[:, overlap:].reshape(len(values), -1) for values in (signals, estimates))
    gaps = np.isnan(truth)
    errors, centred = estimates - truth, truth - level
    errors[gaps] = centred[gaps] = 0.0
    samples = truth.shape[1] - np.count_nonzero(gaps, axis=1) * 1.0
    return Scores(row_squares(errors), row_squares(centred), samples, np.abs(errors, out=errors).max(axis=1))
