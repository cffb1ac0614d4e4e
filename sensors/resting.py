"""When a sensor's estimate has come to rest, judged without the truth."""

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.compiled import kernel

EXACT = 1e-10  # squared relative change at which a noiseless estimate is at rest
# At small n an estimate can circle its fixed point for ever. Once the residual has stopped reaching new lows,
# a larger change counts as rest: soon if the error is small, and late if the sensor may yet break through.
CIRCLING, SOON, LATE, SMALL_NMSE = 100, 10, 100, 0.02


class Resting:
    """A sensor is at rest once its squared change is a share `tolerance` of the error that it expects."""

    def __init__(self, count: int, tolerance: float) -> None:
        self.tolerance, self.moving = tolerance, np.ones(count, dtype=bool)
        self.expected_nmse, self.lowest, self.stalled = (
            np.ones(count),
            np.full(count, np.inf),
            np.zeros(count),
        )

    def accept(
        self, mean: Floats, variance: Floats, residual: Floats, active: Ints, estimate: Floats
    ) -> Ints:
        """Take the active sensors' new means as their estimates, and give those that need a linear step.

        One that rests at a large error still does: its slow progress may be what gets the others through.
        """
        state = self.moving, self.expected_nmse, self.lowest, self.stalled
        return _accept(mean, variance, residual, active, estimate, self.tolerance, *state)


@kernel
def _accept(
    mean: Floats,
    variance: Floats,
    residual: Floats,
    active: Ints,
    estimate: Floats,
    tolerance: float,
    moving: Mask,
    nmse: Floats,
    lowest: Floats,
    stalled: Floats,
) -> Ints:
    for k in active:
        change = energy = 0.0
        for i in range(mean.shape[1]):
            change += (mean[k, i] - estimate[k, i]) ** 2
            energy += mean[k, i] ** 2
            estimate[k, i] = mean[k, i]
        error = variance[k].sum()
        nmse[k] = error / (error + energy) if error > 0 else 0.0
        stalled[k], lowest[k] = (
            (0, residual[k]) if residual[k] < 0.999 * lowest[k] else (stalled[k] + 1, lowest[k])
        )
        allowed = tolerance * (CIRCLING if stalled[k] >= (SOON if nmse[k] < SMALL_NMSE else LATE) else 1)
        moving[k] = change > allowed * min(error, energy) + EXACT * energy
    return active[moving[active] | (nmse[active] >= SMALL_NMSE)]
