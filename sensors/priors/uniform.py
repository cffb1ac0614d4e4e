"""The least error when non-zeros are uniform, by quasi-Monte Carlo."""

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtri

from sensors.arrays import Floats

HALF_WIDTH = 3**0.5  # for unit variance
POINTS = 2048


class UniformMmse:
    """Entry k stands for `copies[k]` equal sensors.

    Only non-zero positions are sampled. A zero one errs by `probability * mean`, and reweighting by the odds
    turns its share into an expectation over non-zero ones too.
    """

    def __init__(self, sparsity: float, copies: Floats) -> None:
        from scipy.stats import qmc

        self.sparsity, self.entry = sparsity, np.repeat(np.arange(len(copies)), copies.astype(int))
        points = qmc.Sobol(2 * len(self.entry), rng=0).random(POINTS).T
        self.signal, self.noise = HALF_WIDTH * (2 * points[::2] - 1), ndtri(points[1::2])

    def __call__(self, precision: Floats) -> Floats:
        deviation = precision[self.entry] ** -0.5
        z = np.abs(self.signal + deviation * self.noise)
        upper, lower = (HALF_WIDTH - z) / deviation, (-HALF_WIDTH - z) / deviation
        log_upper = log_ndtr(upper)
        log_mass = log_upper + np.log1p(-np.exp(log_ndtr(lower) - log_upper))
        at_upper, at_lower = (
            np.exp(-(edge**2) / 2 - log_mass) / np.sqrt(2 * np.pi) for edge in (upper, lower)
        )
        mean = z + deviation * (at_lower - at_upper)
        variance = deviation**2 * (1 + lower * at_lower - upper * at_upper - (at_lower - at_upper) ** 2)
        log_ratio = (
            log_mass + (z / deviation) ** 2 / 2 + np.log(deviation * np.sqrt(2 * np.pi) / (2 * HALF_WIDTH))
        )
        parts = variance, expit(-logit(self.sparsity) - log_ratio.sum(axis=0)) * mean**2
        sums = np.array([np.bincount(self.entry, part.mean(axis=1)) for part in parts])
        return np.asarray(self.sparsity * (sums / np.bincount(self.entry))[..., None])
