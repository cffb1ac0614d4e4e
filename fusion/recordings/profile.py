"""What training shows of a recording's sensors."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints

USELESS = 0.8  # the share of a sensor's variance that an estimate of it may leave
SHORT = 16  # samples of a gap that its two sides are basis enough for
FLAT = 0.2  # the flatness from which a spectrum is doubted
POOLED = 0.01  # of the sensors' mean spectrum, in each one's
SPREAD = 3.0  # the factor by which a sensor's deviation may count above or below the median


@dataclass(frozen=True, eq=False)
class Profile:
    """Arrays have a row for each sensor, but for the anchors.

    Sensors are correlated only within their block. Along the last axis of `correlations` and `covariance`,
    a sensor's partners stand at their slots.
    """

    names: list[str]
    blocks: Ints
    slots: Ints
    # Of a window's DCT coefficients:
    anchors: Ints  # between which the correlations are interpolated
    correlations: Floats  # (sensors, anchors, slots)
    variances: Floats  # (sensors, n). The constant's is about the offset
    flatness: Floats  # of the spectrum: 1 for white noise
    # Of the samples:
    offsets: Floats  # the median
    means: Floats
    covariance: Floats  # (sensors, slots)
    resolution: Floats
    rounding: Floats  # how far they lie from multiples of that, at most
    changes: Floats  # the mean magnitude from one to the next
    extremes: Floats  # (sensors, 4): the least and the greatest, and the same of a window's variance
    # Of the error of a regression on the other sensors, held out:
    surprise: Floats  # (sensors, 2): its mean square over that in sample, and its greatest magnitude
    memory: Floats  # (sensors, 2, lags): its correlation at the lags 1, 2, 4 and so on, and the signal's

    def of(self, sensors: Ints) -> Profile:
        parts: dict[str, Any] = {
            part.name: getattr(self, part.name)[sensors]
            for part in fields(self)
            if part.name not in ("names", "anchors")
        }
        return replace(self, names=[self.names[k] for k in sensors], **parts)

    @property
    def n(self) -> int:
        return int(self.variances.shape[1])

    @cached_property
    def energy(self) -> Floats:
        """The mean square of a sample about its window's mean."""
        return np.asarray(self.variances[:, 1:].sum(axis=1) / self.n)

    @property
    def doubt(self) -> Floats:
        """From 0 to 1. A flat spectrum is a sensor's own noise at rest, which says nothing of its signal."""
        return np.interp(self.flatness, [FLAT, 1], [0, 1])

    def members(self) -> Iterator[Ints]:
        """Of each block."""
        return (np.flatnonzero(self.blocks == block) for block in np.unique(self.blocks))

    @cached_property
    def correlated(self) -> list[tuple[Ints, tuple[Ints, Floats]]]:
        """Each block's members, with the anchors and the correlations there: (anchors, members, members)."""
        return [
            (own, (self.anchors, self.correlations[own][..., self.slots[own]].swapaxes(0, 1).copy()))
            for own in self.members()
        ]

    @cached_property
    def hedged(self) -> Profile:
        """What a plan should expect of a stretch that differs from training.

        A signal in doubt is taken to be smooth, and of a usual size. Sizes far from the median are put down
        to units.
        """
        doubt, deviations = (
            self.doubt[:, None],
            np.sqrt(self.energy)[:, None],
        )
        shapes = (self.variances / deviations**2) ** (1 - doubt) * (np.arange(self.n) + 2.0) ** (-2 * doubt)
        shapes[:, 0] = shapes[:, 1]
        middle = np.median(deviations)
        sizes = np.clip(deviations / middle, 1 / SPREAD, SPREAD) ** (1 - self.flatness[:, None])
        variances = self.n * sizes**2 * shapes / shapes[:, 1:].sum(axis=1, keepdims=True)
        return replace(self, variances=middle**2 * (variances + POOLED * variances.mean(axis=0)))
