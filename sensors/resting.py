"""When a sensor's estimate has come to rest, judged without the truth."""

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.compiled import kernel

EXACT = 1e-10  # squared relative change at which a noiseless estimate is at rest
SMALL_NMSE, NEAR_NOISE = 0.02, 30  # below both, in error and in residual over noise, a sensor is through
# At small n an estimate can circle its fixed point for ever. Once the residual has stopped reaching new lows,
# a larger change counts as rest: soon if the sensor is through, and late if it may yet break through.
CIRCLING, SOON, LATE = 100, 10, 100


class Resting:
    """A sensor is at rest once its squared change is a share `tolerance` of the error that it expects."""

    def __init__(self, count: int, tolerance: float, noise: Floats | None) -> None:
        self.tolerance, self.near = tolerance, np.full(count, np.inf) if noise is None else NEAR_NOISE * noise
        self.moving, self.expected_nmse = np.ones(count, dtype=bool), np.ones(count)
        self.lowest, self.stalled = np.full(count, np.inf), np.zeros(count)

    def accept(
        self, mean: Floats, variance: Floats, residual: Floats, active: Ints, estimate: Floats
    ) -> Ints:
        """Take the active sensors' new means as their estimates, and give those that need a linear step.

        One that rests before it is through still does: its slow progress may be what gets the others through.
        """
        state = self.moving, self.expected_nmse, self.lowest, self.stalled
        return _accept(mean, variance, residual, active, estimate, self.tolerance, self.near, *state)


@kernel
def _accept(
    mean: Floats,
    variance: Floats,
    residual: Floats,
    active: Ints,
    estimate: Floats,
    tolerance: float,
    near: Floats,
    moving: Mask,
    nmse: Floats,
    lowest: Floats,
    stalled: Floats,
) -> Ints:
    stepping = np.empty(len(active), dtype=np.bool_)
    for place, k in enumerate(active):
        change = energy = 0.0
        for i in range(mean.shape[1]):
            change += (mean[k, i] - estimate[k, i]) ** 2
            energy += mean[k, i] ** 2
            estimate[k, i] = mean[k, i]
        error = variance[k].sum()
        nmse[k] = error / (error + energy) if error > 0 else 0.0
        stalled[k] += 1
        if residual[k] < 0.999 * lowest[k]:
            stalled[k], lowest[k] = 0, residual[k]
        through = nmse[k] < SMALL_NMSE and residual[k] < near[k]
        allowed = tolerance * (CIRCLING if stalled[k] >= (SOON if through else LATE) else 1)
        moving[k] = change > allowed * min(error, energy) + EXACT * energy
        stepping[place] = moving[k] or not through
    return active[stepping]
