"""The stopping rule, which judges without the truth."""

from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.likelihoods import Gaussian
from sensors.state import Posterior, Progress, State

EXACT = 1e-10  # squared relative change at which a noiseless estimate has converged
SMALL_NMSE, NEAR_NOISE = 0.02, 30  # below both, in error and in residual over noise, a sensor is through
# At small n an estimate can circle its fixed point for ever. Once the residual has stopped reaching new lows,
# a larger change counts as none: soon if the sensor is through, and late if it may yet break through.
CIRCLING, SOON, LATE = 100, 10, 100
STEADY = 4  # halvings of the change in a row, which are no chance


class StoppingRule:
    """A sensor has converged once its squared change is a share `tolerance` of the error that it expects.

    The share `closing` does for one that is through and whose changes halve, so that those to come add up to
    less than the last.
    """

    def __init__(self, tolerance: float, closing: float, likelihood: Gaussian) -> None:
        self.tolerances, noise = (float(tolerance), float(closing)), likelihood.noise
        self.near = np.full(len(likelihood.counts), np.inf) if noise is None else NEAR_NOISE * noise

    def start(self) -> Progress:
        count = len(self.near)
        return Progress(
            np.ones(count, dtype=bool),
            np.ones(count),
            np.full(count, np.inf),
            *np.zeros((4, count)),
        )

    def judge(self, state: State, new: Posterior, active: Ints) -> tuple[Progress, Ints]:
        """The progress after the active sensors' `new` estimates, and those that need a linear step.

        One that converges before it is through still does: its slow progress may get the others through.
        """
        before, stepping = (state.posterior.mean.view(float), state.pseudo.residual), active.copy()
        count = _judge(
            (new.mean.view(float), new.variance),
            before,
            self.tolerances,
            self.near,
            state.progress[:],
            stepping,
        )
        return state.progress, stepping[:count]


@kernel
def _judge(new: Any, before: Any, tolerances: Any, near: Floats, progress: Any, active: Ints) -> int:
    """Move the sensors that need a step to the front of `active`, and count them."""
    (mean, variance), (previous, residual) = new, before
    unconverged, nmse, lowest, stalled, updates, changes, halvings = progress
    (tolerance, closing), count = tolerances, 0
    for place, k in enumerate(active):
        change = energy = 0.0
        for i in range(mean.shape[1]):
            change += (mean[place, i] - previous[k, i]) ** 2
            energy += mean[place, i] ** 2
        error = variance[place].sum()
        nmse[k] = error / (error + energy) if error > 0 else 0.0
        stalled[k], updates[k] = stalled[k] + 1, updates[k] + 1
        if residual[k] < 0.999 * lowest[k]:
            stalled[k], lowest[k] = 0, residual[k]
        through = nmse[k] < SMALL_NMSE and residual[k] < near[k]
        allowed = tolerance * (CIRCLING if stalled[k] >= (SOON if through else LATE) else 1)
        halvings[k], changes[k] = (halvings[k] + 1) * (change < changes[k] / 2), change
        if through and halvings[k] >= STEADY:
            allowed = max(allowed, closing)
        unconverged[k] = change > allowed * min(error, energy) + EXACT * energy
        if unconverged[k] or not through:
            active[count], count = k, count + 1
    return count
