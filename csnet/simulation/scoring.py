"""The one way in which estimates are scored."""

import numpy as np

from sensors.arrays import Floats, row_squares


def score(
    signals: Floats, estimates: Floats, overlap: int, level: Floats | float
) -> tuple[Floats, Floats, Floats]:
    """Each sensor's squared error, energy about `level`, and samples. Gaps and the overlap do not count."""
    truth, estimates = (values[:, overlap:].reshape(len(values), -1) for values in (signals, estimates))
    gaps = np.isnan(truth)
    errors, centred = estimates - truth, truth - level
    errors[gaps] = centred[gaps] = 0.0
    return row_squares(errors), row_squares(centred), truth.shape[1] - np.count_nonzero(gaps, axis=1) * 1.0
