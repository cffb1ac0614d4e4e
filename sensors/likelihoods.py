"""The channel between a matrix's products and the measurements."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from sensors.arrays import Floats, Ints, Mask, squares
from sensors.compiled import kernel
from sensors.operators.base import Operator
from sensors.priors.mixture import GaussianMixture

NOISE_FLOOR = 1e-14  # of a measurement's mean square: pseudo-data are never taken to be cleaner than this
ROUNDING = 1e-13  # of that mean square: the most that float32 entries leave on each spare measurement


@dataclass(frozen=True, eq=False)
class Gaussian:
    """`values = A x + w`, with white Gaussian noise w."""

    values: Floats  # all sensors', end to end
    starts: Ints  # (sensors + 1,): where each sensor's begin
    noise: Floats | None  # (sensors,): the variance on a measurement, if it is known

    @cached_property
    def counts(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @property
    def real(self) -> bool:
        return np.isrealobj(self.values)

    @cached_property
    def vectors(self) -> list[Floats]:
        return np.split(self.values, self.starts[1:-1])

    @cached_property
    def mean_square(self) -> Floats:
        """Of each sensor's measurements."""
        return self.mean_squares(self.values)

    def mean_squares(self, values: Floats) -> Floats:
        """Of each sensor's part of these values, which is zero if it has none."""
        sums = np.add.reduceat(np.append(squares(values), 0), self.starts[:-1])
        return sums / np.where(self.counts, self.counts, np.inf)

    def less(self, known: Floats) -> Gaussian:
        """Without a part of the values that is `known`."""
        return replace(self, values=self.values - known)

    def plausible(self, noise: Floats) -> Floats:
        """An estimate of the noise, held to what is possible."""
        return noise

    def scaled(
        self, prior: GaussianMixture, expected: Callable[[GaussianMixture], Floats]
    ) -> GaussianMixture:
        """The prior, at whatever scale these measurements leave to it."""
        return prior

    def residual(
        self, operator: Operator, x: Floats, previous: Floats, slopes: Floats, damping: float, active: Ints
    ) -> tuple[Floats, Floats]:
        """AMP's output step, `r = y - A x + previous * slopes / m`, damped; and `A' r`.

        `x` and the denoiser's summed `slopes` have a row for each active sensor.
        """
        _target(self.values, self.starts, slopes, damping, active, target := previous.copy())
        return operator.fused(x if damping == 1 else damping * x, target, active)

    def explains(self, sensors: Ints, residuals: Floats, freedom: Ints) -> Mask:
        """Whether noise can leave these squared residuals, with so many degrees of freedom."""
        noise = 0.0 if self.noise is None else self.noise[sensors]
        allowed = noise * chdtri(freedom, 1e-6) + ROUNDING * self.mean_square[sensors] * freedom
        return np.asarray(residuals <= allowed)


@kernel
def _target(y: Floats, starts: Ints, slopes: Floats, damping: float, active: Ints, residual: Floats) -> None:
    for place, k in enumerate(active):
        kept = damping * slopes[place] / (starts[k + 1] - starts[k]) + 1 - damping
        measured, own = y[starts[k] : starts[k + 1]], residual[starts[k] : starts[k + 1]]
        for a in range(len(own)):
            own[a] = damping * measured[a] + kept * own[a]
