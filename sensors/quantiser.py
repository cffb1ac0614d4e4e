"""Measurements of which only the quantiser's cell is known, as a likelihood.

See Rangan, "Generalized approximate message passing", and Kamilov, Goyal and Rangan, "Message-passing
de-quantization". Each step turns the cells into Gaussian measurements that say the same near the estimate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.compiled import kernel
from sensors.likelihoods import Gaussian
from sensors.operators.base import Operator
from sensors.priors.mixture import GaussianMixture

NARROW, FAR = 0.02, 25.0  # deviations: of a cell's width and distance, beyond which series take over
TINY = 1e-200


@dataclass(frozen=True, eq=False)
class Quantised(Gaussian):
    """`low <= A x + w < high`. The `values` and `noise` are a Gaussian stand-in, for other decoders."""

    low: Floats
    high: Floats
    added: Floats  # (sensors,): the quantiser's part of the `noise`
    squares: Floats  # (sensors,): the mean square of A x + w

    @classmethod
    def of(cls, low: Floats, high: Floats, starts: Ints, analogue: Floats | None, guess: Floats) -> Quantised:
        """The `guess` of each sensor's mean square stands where the cells are signs, which have no scale."""
        values, squares = np.empty(len(low)), guess.copy()
        added = _stand_in(low, high, starts, squares, values)
        return cls(values, starts, None if analogue is None else analogue + added, low, high, added, squares)

    @property
    def mean_square(self) -> Floats:
        return self.squares

    @cached_property
    def signs(self) -> Mask:
        scaled = ((self.low != 0) & np.isfinite(self.low)) | ((self.high != 0) & np.isfinite(self.high))
        return np.asarray((self.mean_squares(scaled * 1.0) == 0) & (self.squares > 0))

    def less(self, known: Floats) -> Quantised:
        return replace(self, values=self.values - known, low=self.low - known, high=self.high - known)

    def plausible(self, noise: Floats) -> Floats:
        return np.clip(noise, self.added, self.added + self.squares)

    def scaled(
        self, prior: GaussianMixture, expected: Callable[[GaussianMixture], Floats]
    ) -> GaussianMixture:
        """Signs leave the scale to the prior, which must then give the `expected` mean squares."""
        signal = np.maximum(self.squares - np.maximum(self._analogue, 0), 0.01 * self.squares)
        return prior.scaled(np.where(self.signs, signal / np.maximum(expected(prior), 1e-300), 1.0))

    def residual(
        self, operator: Operator, x: Floats, previous: Floats, slopes: Floats, damping: float, active: Ints
    ) -> tuple[Floats, Floats]:
        whole = np.zeros((len(self.counts), operator.n))
        whole[active] = x
        cells = self.low, self.high, self.starts, self._analogue, self.squares, self.signs
        residual = _residual(operator.forward(whole), previous, slopes, damping, active, cells)
        return operator.fused(np.zeros(x.shape), residual, active)

    def linearised(self, sensor: int, mean: Floats, variance: float) -> tuple[Floats, float]:
        """Measurements and their noise variance, for products that are otherwise known to be about `mean`."""
        own = slice(self.starts[sensor], self.starts[sensor + 1])
        shift, spread = _output(
            mean,
            self.low[own],
            self.high[own],
            variance,
            self._analogue[sensor],
            (self.squares * self.signs)[sensor],
        )
        return mean + shift, max(spread - variance, min(0.1 * spread, self.added[sensor]))

    @cached_property
    def _analogue(self) -> Floats:
        """The variance of w; negative if it is unknown."""
        return (
            np.full(len(self.counts), -1.0) if self.noise is None else np.maximum(self.noise - self.added, 0)
        )


@kernel
def truncated(low: float, high: float) -> tuple[float, float]:
    """The mean and the variance of a standard normal value between these bounds."""
    sign = -1.0 if low + high < 0 else 1.0
    low, high = (-high, -low) if sign < 0 else (low, high)
    width = high - low
    if width * max(high, 1.0) < NARROW:
        return sign * (low + high) / 2 * (1 - width**2 / 12), width**2 / 12
    if low > FAR:  # the density is then an exponential
        return sign * (low + min(1 / low, width / 2)), min(1 / low**2, width**2 / 12)
    low, high = max(low, -40.0), min(high, 40.0)
    mass = (math.erfc(low / 2**0.5) - math.erfc(high / 2**0.5)) * (math.pi / 2) ** 0.5
    first, second = math.exp(-(low**2) / 2) / mass, math.exp(-(high**2) / 2) / mass
    return sign * (first - second), max(1 + low * first - high * second - (first - second) ** 2, 0.0)


@kernel
def _output(
    mean: Floats, low: Floats, high: Floats, variance: float, noise: float, square: float
) -> tuple[Floats, float]:
    """The shift from `mean` to the Gaussian measurements, and its variance.

    A negative `noise` is unknown. For signs, `square` is the mean square that holds the scale; otherwise 0.
    """
    total, shift = max(variance + max(noise, 0.0), TINY), np.empty(len(mean))
    for fits_left in range(3 if noise < 0 else 0, -1, -1):
        deviation, information, score, squares = total**0.5, TINY, 0.0, TINY
        for a in range(len(mean)):
            shift[a], spread = truncated((low[a] - mean[a]) / deviation, (high[a] - mean[a]) / deviation)
            information += 1 - spread
            own = shift[a] ** 2 + spread - 1
            score, squares = score + own, squares + own**2
        if fits_left and score > 0:  # Fisher scoring, or EM where that goes further
            total *= max(math.exp(min(2 * score / squares, 1.0)), 1 + score / len(mean))
    information = max(information / len(mean), 1e-6)
    gain = (square / ((mean * mean).mean() + total)) ** 0.5 if square else 1.0
    return shift * (gain * deviation / information) + (gain - 1) * mean, gain**2 * total / information


@kernel
def _residual(
    products: Floats, previous: Floats, slopes: Floats, damping: float, active: Ints, cells: Any
) -> Floats:
    (low, high, starts, noise, squares, signs), residual = cells, previous.copy()
    for place, k in enumerate(active):
        start, stop = starts[k], starts[k + 1]
        last, onsager = previous[start:stop], slopes[place] / (stop - start)
        variance = onsager * (last * last).mean() if last.any() else squares[k] - max(noise[k], 0.0)
        mean = products[start:stop] - onsager * last
        shift = _output(
            mean, low[start:stop], high[start:stop], max(variance, 0.0), noise[k], squares[k] * signs[k]
        )[0]
        residual[start:stop] += damping * (shift - last)
    return residual


@kernel
def _stand_in(low: Floats, high: Floats, starts: Ints, squares: Floats, values: Floats) -> Floats:
    """Fit the `squares` by EM, fill in the cells' centroids without their bias, and give their variance."""
    added = np.zeros(len(squares))
    for k in range(len(squares)):
        count = starts[k + 1] - starts[k]
        for _ in range(200):
            deviation, centroids, spreads = max(squares[k], TINY) ** 0.5, 0.0, 0.0
            for a in range(starts[k], starts[k + 1]):
                mean, spread = truncated(low[a] / deviation, high[a] / deviation)
                values[a], centroids, spreads = mean * deviation, centroids + mean**2, spreads + spread
            growth = (centroids + spreads) / count
            squares[k] *= growth
            if abs(growth - 1) < 1e-3 or not squares[k]:
                break
        gain = 1 + spreads / max(centroids, 0.01 * spreads, TINY)
        values[starts[k] : starts[k + 1]] *= gain
        added[k] = gain * deviation**2 * spreads / count
    return added
