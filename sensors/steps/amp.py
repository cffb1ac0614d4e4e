"""The approximate-message-passing step, for matrices with independent entries."""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.steps.protocol import Acquisition


class AmpStep:
    """`r = y - A x + b r` and `z = x + A' r / power`, where `b` is the denoiser's summed derivative over m.

    Both `x` and `r` move only a share `damping` of the way to their new values.
    """

    pseudo: Floats
    precision: Floats
    variance: Floats

    def __init__(self, data: Acquisition, floor: Floats, damping: float) -> None:
        self.data, self.floor, self.damping = data, floor, damping
        shape = len(data.power), data.operator.n
        self.x, self.scaled, self.pseudo = np.zeros(shape), np.zeros(shape), np.zeros(shape)
        self.precision, self.variance = np.zeros(data.power.shape), np.zeros(len(data.power))
        self.residual = data.measurements.copy()
        self._look_back(np.arange(len(data.power)))

    def update(self, mean: Floats, variance: Floats, active: Ints) -> None:
        starts, y = self.data.operator.starts, self.data.measurements
        _advance(
            mean,
            variance,
            self.precision,
            y,
            starts,
            self.damping,
            active,
            self.x,
            self.scaled,
            self.residual,
        )
        self._look_back(active)

    def noise(self, variance: Floats) -> Floats:
        onsager = (variance * self.precision).sum(axis=1) / self.data.counts
        return np.asarray(np.maximum(self.variance * (1 - onsager), 0.0))

    def _look_back(self, active: Ints) -> None:
        data = self.data
        data.operator.sweep(self.scaled, self.residual, self.pseudo, active)
        layout = data.operator.starts, data.cells.edges, data.power
        _pseudo_data(
            self.x, self.residual, *layout, self.floor, active, self.pseudo, self.precision, self.variance
        )


@kernel
def _advance(
    mean: Floats,
    variance: Floats,
    precision: Floats,
    y: Floats,
    starts: Ints,
    damping: float,
    active: Ints,
    x: Floats,
    scaled: Floats,
    residual: Floats,
) -> None:
    """Move `x`, and leave `residual` and `scaled` so that `residual - A scaled` is the new residual."""
    for k in active:
        for i in range(x.shape[1]):
            x[k, i] += damping * (mean[k, i] - x[k, i])
            scaled[k, i] = damping * x[k, i]
        onsager = 0.0
        for cell in range(variance.shape[1]):
            onsager += variance[k, cell] * precision[k, cell] / (starts[k + 1] - starts[k])
        for a in range(starts[k], starts[k + 1]):
            residual[a] = damping * y[a] + (damping * onsager + 1 - damping) * residual[a]


@kernel
def _pseudo_data(
    x: Floats,
    residual: Floats,
    starts: Ints,
    edges: Ints,
    power: Floats,
    floor: Floats,
    active: Ints,
    pseudo: Floats,
    precision: Floats,
    variance: Floats,
) -> None:
    """Turn `pseudo`, which holds A' r, into the pseudo-data."""
    for k in active:
        own, squares = residual[starts[k] : starts[k + 1]], 0.0
        for a in range(len(own)):
            squares += own[a] * own[a]
        variance[k] = max(squares / len(own), floor[k])
        for cell in range(power.shape[1]):
            precision[k, cell] = power[k, cell] / variance[k]
            gain = 1 / power[k, cell] if power[k, cell] > 0 else 0.0
            z, estimate = pseudo[k, edges[cell] : edges[cell + 1]], x[k, edges[cell] : edges[cell + 1]]
            for i in range(len(z)):
                z[i] = estimate[i] + gain * z[i]
