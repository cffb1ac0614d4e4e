"""The baseline for real input: regular subsampling and a spline."""

import math
from collections.abc import Callable

import numpy as np
import scipy

from sensors.arrays import Floats
from sensors.encoder import without_gaps

AT_ONCE = 300_000  # values


def interpolation_error(
    signals: Floats,
    count: int,
    noise: Floats,
    random: np.random.Generator,
    sent: Callable[[Floats], Floats] = np.asarray,
) -> Floats:
    """Each sensor's squared error, from at most `count` evenly spaced, noisy samples, as they are `sent`.

    Along each axis they are joined by cubic splines or, if that errs less in all, by straight lines.
    """
    shape, errors = signals.shape[1:], np.empty((2, len(signals)))
    first = min(max(round(shape[0] * (count / math.prod(shape)) ** (1 / len(shape))), 1), count)
    sizes = [first, max(count // first, 1)][: len(shape)]
    grids = [
        np.rint(np.linspace(0, side - 1, min(size, side))).astype(int)
        for side, size in zip(shape, sizes, strict=True)
    ]
    for own in np.array_split(np.arange(len(signals)), min(signals.size // AT_ONCE + 1, len(signals))):
        taken = without_gaps(rows := signals[own])[np.s_[:, *np.ix_(*grids)]]
        taken = sent(random.normal(taken, np.expand_dims(noise[own] ** 0.5, tuple(range(1, taken.ndim)))))
        for row, degree in enumerate((3, 1)):
            joined = taken
            for axis, (grid, side) in enumerate(zip(grids, shape, strict=True), 1):
                spline = scipy.interpolate.make_interp_spline(
                    grid, joined, k=min(len(grid) - 1, degree), axis=axis
                )
                joined = spline(np.arange(side))
            errors[row, own] = np.nansum(np.square(joined - rows).reshape(len(own), -1), axis=1)
    return np.asarray(errors[errors.sum(axis=1).argmin()])


def quantised(samples: Floats, window: int, bits: int) -> Floats:
    """Uniformly, between the least and the greatest of each `window` of them."""
    rows = samples.reshape(len(samples), -1)
    firsts, own = np.arange(0, rows.shape[1], window), np.arange(rows.shape[1]) // window
    low, high = (extreme.reduceat(rows, firsts, axis=1)[:, own] for extreme in (np.minimum, np.maximum))
    step = np.maximum((high - low) / 2**bits, 1e-300)
    return np.reshape(low + step * (np.minimum((rows - low) // step, 2**bits - 1) + 0.5), samples.shape)
