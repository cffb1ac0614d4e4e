"""The baseline for real input: regular subsampling and a spline."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy

from csnet.model.model import Model
from sensors.arrays import Floats
from sensors.gaps import without_gaps
from sensors.packets import FULL_BITS, payload_size
from sensors.streams import Purpose, Streams

AT_ONCE = 300_000  # values
MORE_BITS = np.array([0, 1, 2, 3, 4, 6, 8, 10])  # that are tried, over the most that all samples can have


def spline_error(signals: Floats, model: Model, streams: Streams, in_bytes: bool) -> Floats:
    """At the plan's budget, shared equally, and with noise of the same SNR as its measurements have.

    A budget `in_bytes` buys samples of the bits that serve best.
    """
    size, plan = model.ensemble.size, model.plan
    noise = plan.noise_variance * plan.measurements / size / plan.power

    def error(each: int, *sent: Callable[[Floats], Floats]) -> Floats:
        count = max(each * signals[0].size // size, 1)
        return _interpolation_error(signals, count, noise, streams.of(Purpose.BASELINE), *sent)

    if not (in_bytes and plan.bytes):
        return error(plan.equal_count)
    share, bits = max(plan.bytes // len(signals), 1), np.arange(2, FULL_BITS + 1)
    parts = math.ceil(share / (model.payload or share))
    counts = np.clip(8 * (share - parts * payload_size(0, bits, True, parts)) // bits, 1, size)
    tried = np.unique(np.minimum(max((counts == size).sum() - 1, 0) + MORE_BITS, len(bits) - 1))
    return min(
        (error(counts[i], partial(_quantised, window=counts[i], bits=int(bits[i]))) for i in tried),
        key=np.sum,
    )


def _interpolation_error(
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


def _quantised(samples: Floats, window: int, bits: int) -> Floats:
    """Uniformly, between the least and the greatest of each `window` of them."""
    rows = samples.reshape(len(samples), -1)
    firsts, own = np.arange(0, rows.shape[1], window), np.arange(rows.shape[1]) // window
    low, high = (extreme.reduceat(rows, firsts, axis=1)[:, own] for extreme in (np.minimum, np.maximum))
    step = np.maximum((high - low) / 2**bits, 1e-300)
    return np.reshape(low + step * (np.minimum((rows - low) // step, 2**bits - 1) + 0.5), samples.shape)
