"""Where windows lie in a stream: all of them, or some that stand for it."""

import math

import numpy as np

from sensors.arrays import Floats, Ints, Mask, runs

OUTAGE = 0.5  # of a window: what must be missing for more than a gap


def spans(start: int, stop: int, length: int) -> list[tuple[int, int]]:
    """Each window's first sample, and its first new one: the last overlaps, to take in the tail."""
    return [(min(new, stop - length), new) for new in range(start, stop, length)]


def has_values(samples: Floats) -> Mask:
    return np.asarray(~np.isnan(samples).reshape(len(samples), -1).all(axis=1))


def spread(samples: Floats, n: int, apart: float, most: int) -> Ints:
    """The first samples of evenly spread windows, about so far `apart`, with no outage.

    If none is free of outages, they have at least half as many samples outside them as the best has.
    """
    outage = np.zeros(samples.shape[1])
    for _, first, stop in zip(*runs(~has_values(samples.T)[None]), strict=True):
        outage[first:stop] = stop - first >= OUTAGE * n
    before = np.append(0, outage.cumsum())
    least = (lost := before[n:] - before[:-n]).min()
    firsts = np.flatnonzero(lost <= least + (n - least) / 2 * (least > 0))
    count = min(math.ceil((len(firsts) - 1) / apart) + 1, most)
    return np.asarray(firsts[np.linspace(0, len(firsts) - 1, count).astype(int)])


def typical(samples: Floats, n: int, apart: float, most: int) -> Floats:
    """(windows, sensors, n). An outage is no silence, so a sensor's other windows stand in for it."""
    windows = np.array([samples[:, first : first + n] for first in spread(samples, n, apart, most)])
    counts = np.count_nonzero(~np.isnan(windows), axis=2)
    absent = counts < (1 - OUTAGE) * counts.max(axis=0)
    for k in np.flatnonzero(absent.any(axis=0)):
        windows[absent[:, k], k] = np.resize(windows[~absent[:, k], k], (absent[:, k].sum(), n))
    return windows
