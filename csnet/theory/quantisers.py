"""What a packet's quantiser adds to the variance of the pseudo-data, for Gaussian measurements.

With the product known to within a deviation d, that variance is one over the Fisher information of the cell.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import ndtr, ndtri

from sensors.arrays import Floats
from sensors.packets import COARSE_BITS

GRID = np.arange(-5.0, 5.1, 0.5)  # of log(d^2 / step^2). Below it, what is added goes with d


class Quantisers(NamedTuple):
    """For each sensor. A step of 0 adds nothing."""

    steps: Floats  # squared, over a measurement's mean square
    tables: Floats  # (sensors, grid): the log of what is added, over the squared step

    @classmethod
    def of(cls, bits: Floats, counts: Floats, chance: float = 0.5) -> Quantisers:
        """Beyond a few bits the range holds the largest of `counts` values, at this quantile."""
        distinct, which = np.unique(bits.astype(int), return_inverse=True)
        best = np.array([best_step(int(b)) if 0 < b <= COARSE_BITS else 0.0 for b in distinct])[which]
        peak = -ndtri(-np.expm1(np.log(chance) / np.maximum(counts, 1)) / 2)
        steps = np.where(bits > COARSE_BITS, 1.044 * peak * 2.0 ** (1 - bits), best)
        return cls(
            np.square(steps), np.array([_table(min(b or 32, COARSE_BITS + 1)) for b in distinct])[which]
        )


@cache
def best_step(bits: int) -> float:
    """Of a uniform quantiser, for the least squared error on a standard normal value (Max, 1960)."""

    def distortion(reach: float) -> float:
        step = reach * 2.0 ** (1 - bits)
        levels = (np.arange(2 ** (bits - 1)) + 0.5) * step
        edges = np.append(levels - step / 2, 40.0)
        return float(1 + 2 * (levels**2 @ np.diff(ndtr(edges)) + 2 * levels @ np.diff(_density(edges))))

    return float(scipy.optimize.minimize_scalar(distortion, bounds=(1, 7)).x * 2.0 ** (1 - bits))


@cache
def _table(bits: int) -> Floats:
    """In steps. Beyond `COARSE_BITS` bits, the quantiser has no ends."""
    endless, half = bits > COARSE_BITS, 2 ** (bits - 1) + 70 * (bits > COARSE_BITS)
    edges, square = (
        np.concatenate([[-1e3], np.arange(1.0 - half, half), [1e3]]),
        0.0 if endless else best_step(bits) ** -2,
    )
    added = []
    for variance in np.exp(GRID) if endless else np.minimum(np.exp(GRID), square):
        nodes = np.linspace(-5, 5, 21 if endless else 25 + int(15 * (square / variance) ** 0.5))
        means = (nodes + 5) / 10.5 if endless else nodes * (square - variance) ** 0.5
        bounds = (edges - means[:, None]) / variance**0.5
        cells = np.diff(_density(bounds)) ** 2 / (np.diff(ndtr(bounds)) + 1e-14)
        information = np.average(cells.sum(axis=1), weights=None if endless else _density(nodes))
        added.append(variance * (1 / information - 1))
    return np.log(added)


def _density(values: Floats | float) -> Floats:
    return np.asarray(np.exp(-np.square(values) / 2) / (2 * np.pi) ** 0.5)
