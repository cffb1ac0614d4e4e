"""The approximate-message-passing step, for matrices with independent entries."""

from typing import NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.measurements import Measurements
from sensors.method import Method
from sensors.priors.mixture import GaussianMixture
from sensors.state import PseudoData, State

LUCK = 0.2  # a residual below this share of what the estimate's own error would leave is small by chance


class Memory(NamedTuple):
    x: Floats  # (sensors, n): the damped estimate
    residual: Floats  # all sensors', end to end


class AmpStep:
    """`z = x + A' r / power`, where the likelihood gives `r` from `A x` and the Onsager term.

    Both `x` and `r` move only a share `damping` of the way to their new values.
    """

    exact = False

    def __init__(self, data: Measurements, prior: GaussianMixture, method: Method) -> None:
        self.data, self.floor, self.damping = data, data.floor(prior), float(method.damping)
        parts = 1 if data.likelihood.real else 2  # the kernels see complex values as pairs of real ones
        self.layout = (
            parts * data.operator.starts,
            parts * data.groups.edges,
            data.likelihood.counts,
            data.power,
            self.floor,
        )

    def start(self) -> tuple[PseudoData, Memory]:
        data, values, count = self.data, self.data.likelihood.values, len(self.floor)
        x, nothing = np.zeros((count, data.operator.n), values.dtype), np.zeros_like(values)
        pseudo, residual = self._step(x, nothing, np.zeros(count), self.floor, 1.0, np.arange(count))
        return pseudo, Memory(x, residual)

    def update(self, state: State, active: Ints) -> tuple[PseudoData, Memory]:
        memory, x, slopes = state.memory, np.empty_like(state.memory.x[: len(active)]), np.zeros(len(active))
        mean, previous, new = (part.view(float) for part in (state.posterior.mean, memory.x, x))
        _advance(
            mean,
            state.posterior.variance,
            state.pseudo.precision,
            previous,
            self.damping,
            active,
            new,
            slopes,
        )
        pseudo, residual = self._step(x, memory.residual, slopes, state.pseudo.residual, self.damping, active)
        return pseudo, Memory(memory.x, residual)

    def noise(self, state: State) -> Floats:
        return np.asarray(np.maximum(state.pseudo.residual * (1 - self._slopes(state)), 0.0))

    def surprise(self, state: State) -> Floats:
        """At least 1: the residual already sets the variance, and a quantiser's noise is only a bound."""
        noise, residual = self.data.likelihood.noise, np.maximum(state.pseudo.residual, self.floor)
        expected = (self.noise(state) if noise is None else noise) + self._slopes(state) * residual
        return np.asarray(np.maximum(residual / np.maximum(expected, self.floor), 1.0))

    def _slopes(self, state: State) -> Floats:
        total = (state.posterior.variance * state.pseudo.precision).sum(axis=1)
        return np.asarray(total / self.data.likelihood.counts)

    def _step(
        self, x: Floats, previous: Floats, slopes: Floats, before: Floats, damping: float, active: Ints
    ) -> tuple[PseudoData, Floats]:
        """`before` is the variance of the pseudo-data at which the `slopes` were taken."""
        data = self.data
        residual, correlation = data.likelihood.residual(data.operator, x, previous, slopes, damping, active)
        pseudo = PseudoData(correlation, np.empty((len(x), data.power.shape[1])), np.empty(len(x)))
        result = correlation.view(float), *pseudo[1:]
        _pseudo_data(x.view(float), residual.view(float), slopes, before, self.layout, active, result)
        return pseudo, residual


@kernel
def _advance(
    mean: Floats,
    variance: Floats,
    precision: Floats,
    previous: Floats,
    damping: float,
    active: Ints,
    x: Floats,
    slopes: Floats,
) -> None:
    """Damp the estimates, and fill in the active ones, `x`, and the denoiser's summed derivative."""
    for place, k in enumerate(active):
        for i in range(x.shape[1]):
            x[place, i] = previous[k, i] = previous[k, i] + damping * (mean[k, i] - previous[k, i])
        for g in range(variance.shape[1]):
            slopes[place] += variance[k, g] * precision[k, g]


@kernel
def _pseudo_data(
    x: Floats,
    residual: Floats,
    slopes: Floats,
    before: Floats,
    layout: tuple[Ints, Ints, Ints, Floats, Floats],
    active: Ints,
    result: tuple[Floats, ...],
) -> None:
    """Fill in the `result`, whose mean holds A' r."""
    (starts, edges, counts, power, floor), (pseudo, precision, variance) = layout, result
    for place, k in enumerate(active):
        own, squares = residual[starts[k] : starts[k + 1]], 0.0
        for a in range(len(own)):
            squares += own[a] * own[a]
        variance[place] = max(
            max(squares, LUCK * min(slopes[place], counts[k]) * before[k]) / counts[k], floor[k]
        )
        for g in range(power.shape[1]):
            precision[place, g] = power[k, g] / variance[place]
            gain = 1 / power[k, g] if power[k, g] > 0 else 0.0
            z, estimate = pseudo[place, edges[g] : edges[g + 1]], x[place, edges[g] : edges[g + 1]]
            for i in range(len(z)):
                z[i] = estimate[i] + gain * z[i]
