"""The baseline for real input: regular subsampling and a spline."""

import math

import numpy as np
from scipy.interpolate import make_interp_spline

from sensors.arrays import Floats


def spline_estimate(samples: Floats, count: int, noise: Floats, random: np.random.Generator) -> Floats:
    """A cubic spline along each axis, through at most `count` evenly spaced, noisy samples a sensor."""
    shape = samples.shape[1:]
    first = min(max(round(shape[0] * (count / math.prod(shape)) ** (1 / len(shape))), 1), count)
    sizes = [first, max(count // first, 1)][: len(shape)]
    grids = [
        np.rint(np.linspace(0, side - 1, min(size, side))).astype(int)
        for side, size in zip(shape, sizes, strict=True)
    ]
    taken = samples[np.ix_(np.arange(len(samples)), *grids)]
    taken = taken + (random.standard_normal(taken.T.shape) * np.sqrt(noise)).T
    for axis, (grid, side) in enumerate(zip(grids, shape, strict=True), start=1):
        taken = make_interp_spline(grid, taken, k=min(len(grid) - 1, 3), axis=axis)(np.arange(side))
    return np.asarray(taken)
