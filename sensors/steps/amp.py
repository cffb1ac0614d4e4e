"""The approximate-message-passing step, for matrices with independent entries."""

from typing import NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.measurements import Measurements
from sensors.priors.mixture import GaussianMixture
from sensors.state import PseudoData, State, merged


class Memory(NamedTuple):
    x: Floats  # (sensors, n): the damped estimate
    residual: Floats  # all sensors', end to end


class AmpStep:
    """`z = x + A' r / power`, where the likelihood gives `r` from `A x` and the Onsager term.

    Both `x` and `r` move only a share `damping` of the way to their new values.
    """

    def __init__(self, data: Measurements, prior: GaussianMixture, damping: float) -> None:
        self.data, self.floor, self.damping = data, data.floor(prior), float(damping)

    def start(self) -> tuple[PseudoData, Memory]:
        data, count = self.data, len(self.floor)
        x, nothing = np.zeros((count, data.operator.n)), np.zeros(len(data.likelihood.values))
        pseudo, residual = self._step(x, nothing, np.zeros(count), 1.0, np.arange(count))
        return pseudo, Memory(x, residual)

    def update(self, state: State, active: Ints) -> tuple[PseudoData, Memory]:
        memory, x = state.memory, np.empty((len(active), self.data.operator.n))
        slopes = _advance(*state.posterior, state.pseudo.precision, memory.x, self.damping, active, x)
        pseudo, residual = self._step(x, memory.residual, slopes, self.damping, active)
        return pseudo, Memory(merged((memory.x,), active, (x,))[0], residual)

    def noise(self, state: State) -> Floats:
        slopes = (state.posterior.variance * state.pseudo.precision).sum(axis=1) / self.data.likelihood.counts
        return np.asarray(np.maximum(state.pseudo.residual * (1 - slopes), 0.0))

    def _step(
        self, x: Floats, previous: Floats, slopes: Floats, damping: float, active: Ints
    ) -> tuple[PseudoData, Floats]:
        data = self.data
        residual, correlation = data.likelihood.residual(data.operator, x, previous, slopes, damping, active)
        pseudo = PseudoData(correlation, np.empty((len(x), data.power.shape[1])), np.empty(len(x)))
        layout = data.operator.starts, data.groups.edges, data.power, self.floor
        _pseudo_data(x, residual, layout, active, pseudo[:])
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
) -> Floats:
    """Fill in the damped estimates `x`, and give the denoiser's summed derivative."""
    slopes = np.zeros(len(active))
    for place, k in enumerate(active):
        for i in range(x.shape[1]):
            x[place, i] = previous[k, i] + damping * (mean[k, i] - previous[k, i])
        for g in range(variance.shape[1]):
            slopes[place] += variance[k, g] * precision[k, g]
    return slopes


@kernel
def _pseudo_data(
    x: Floats,
    residual: Floats,
    layout: tuple[Ints, Ints, Floats, Floats],
    active: Ints,
    result: tuple[Floats, ...],
) -> None:
    """Fill in the `result`, whose mean holds A' r."""
    (starts, edges, power, floor), (pseudo, precision, variance) = layout, result
    for place, k in enumerate(active):
        own, squares = residual[starts[k] : starts[k + 1]], 0.0
        for a in range(len(own)):
            squares += own[a] * own[a]
        variance[place] = max(squares / len(own), floor[k])
        for g in range(power.shape[1]):
            precision[place, g] = power[k, g] / variance[place]
            gain = 1 / power[k, g] if power[k, g] > 0 else 0.0
            z, estimate = pseudo[place, edges[g] : edges[g + 1]], x[place, edges[g] : edges[g + 1]]
            for i in range(len(z)):
                z[i] = estimate[i] + gain * z[i]
