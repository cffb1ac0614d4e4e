"""The variance of a synthetic signal's non-zeros, as a scenario states it."""

import numpy as np

from csnet.scenario.schema import Scenario
from csnet.scenario.sections import PathLoss
from sensors.archives import read_array
from sensors.arrays import Floats, finite_array
from sensors.errors import InputError

NEAREST = 0.02  # of the square's side: the access points' height
MOST_VARIANCES = 10**8


def variances(scenario: Scenario, count: int) -> Floats:
    """One number, one for each of `count` sensors, or (count, n)."""
    signal = scenario.signal
    if signal.path_loss:
        return _path_gains(signal.path_loss, count, signal.n, scenario.seed)
    value = 1.0 if signal.variance is None else signal.variance
    found = finite_array(
        read_array(value, "signal.variance") if isinstance(value, str) else value, "signal.variance"
    )
    if found.shape not in ((), (count,), (count, signal.n)) or (found < 0).any():
        raise InputError(
            f"signal.variance: should be one number, {count}, or {count} rows of {signal.n}, none negative"
        )
    return found


def _path_gains(model: PathLoss, count: int, n: int, seed: int) -> Floats:
    """Devices and access points lie at random in a square. Each antenna is a sensor."""
    if count % model.antennas:
        raise InputError(
            f"signal.path_loss.antennas: {count} sensors do not divide into sets of {model.antennas}"
        )
    if count * n > MOST_VARIANCES:
        raise InputError(f"signal.path_loss: sensors times devices may be {MOST_VARIANCES:,} at most")
    random = np.random.default_rng(seed)
    devices, points = (random.random((size, 2)).view(complex) for size in (n, count // model.antennas))
    gains = np.hypot(abs(points - devices.T), NEAREST) ** -model.exponent
    gains *= 10 ** (random.normal(0, model.shadowing_db, gains.shape) / 10)
    strongest = gains.max(axis=0)
    return np.repeat(
        gains / (strongest if model.power_control else np.median(strongest)), model.antennas, axis=0
    )
