"""One window of real input: to coefficients and back, and its score beside plain subsampling's."""

import math

import numpy as np
from scipy.interpolate import make_interp_spline

from csnet.planning.plans import Plan
from csnet.simulation.signals import Canvas, Totals
from sensors.arrays import Floats, Ints
from sensors.links.quantising import Quantised
from sensors.operators.drawing import Design
from sensors.streams import Purpose, Streams

ROUNDING = 1e-26  # of a squared mean: a squared error below this is none


def centred(samples: Floats) -> Floats:
    return np.asarray(samples - samples.mean(axis=tuple(range(1, samples.ndim)), keepdims=True))


def without_gaps(samples: Floats) -> Floats:
    """With straight lines across each gap. A sensor with no value at all reads zero, and scores nothing."""
    gaps = np.isnan(samples).reshape(len(samples), -1)
    if not gaps.any():
        return samples
    filled, times = np.nan_to_num(samples).reshape(gaps.shape), np.arange(gaps.shape[1])
    for row, missing in zip(filled, gaps, strict=True):
        if not missing.all():
            row[missing] = np.interp(times[missing], times[~missing], row[~missing])
    return filled.reshape(samples.shape)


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


class RealWindow:
    def __init__(
        self, values: Floats, start: int, overlap: int, streams: Streams, plan: Plan, design: Design
    ) -> None:
        """The first `overlap` samples were in the window before, and are not scored again."""
        assert design.basis
        self.values, self.start, self.overlap, self.basis = values, start, overlap, design.basis
        self.streams, self.plan, self.samples = streams, plan, without_gaps(values)
        rows = self.samples.reshape(len(values), -1)
        if design.subsamples:  # a sensor knows only the mean of the samples that it takes
            means = np.array(
                [
                    rows[k, design.times(streams, k, m)].mean()
                    for k, m in enumerate(plan.measurements.tolist())
                ]
            )
        else:
            means = rows.mean(axis=1)
        self.means = means.reshape(-1, *[1] * (values.ndim - 1))
        self.coefficients = self.basis.analyse(self.samples - self.means)

    def source(self, sensors: Ints) -> Floats:
        return np.ascontiguousarray(self.coefficients[sensors])

    def score(self, totals: Totals, signals: Floats, estimates: Floats, canvas: Canvas | None) -> Totals:
        # The mean rides on a sensor's first message, so it is lost with a sensor that was never heard.
        heard = (totals["failed"] == 0) | (totals["updates"] > 0)
        estimate = self.basis.synthesise(estimates) + self.means * heard.reshape(self.means.shape)
        if canvas:
            canvas.estimates[:, self.start + self.overlap : self.start + estimate.shape[1]] = estimate[
                :, self.overlap :
            ]
        return (
            totals
            | self.sizes()
            | {"error": self._squares(estimate), "spline_error": self.spline_error(self.plan.equal_count)}
        )

    def sizes(self) -> Totals:
        observed = np.isfinite(self.values[:, self.overlap :]).reshape(len(self.values), -1)
        return {
            "energy": self._squares(self.samples - centred(self.samples)),
            "samples": observed.sum(axis=1, dtype=float),
        }

    def spline_error(self, count: int, bits: int | None = None) -> Floats:
        """With noise of the same SNR as the plan's measurements have."""
        plan, samples = self.plan, self.samples
        noise = plan.noise_variance * plan.measurements / samples[0].size / plan.power
        if bits:
            samples = Quantised.of(samples.reshape(len(samples), -1), bits).values().reshape(samples.shape)
        return self._squares(spline_estimate(samples, count, noise, self.streams.of(Purpose.BASELINE)))

    def _squares(self, estimate: Floats) -> Floats:
        errors = (estimate - self.values)[:, self.overlap :].reshape(len(estimate), -1)
        squares = np.nansum(np.square(errors), axis=1)
        return np.where(squares > ROUNDING * errors.shape[1] * np.square(self.means.ravel()), squares, 0.0)
