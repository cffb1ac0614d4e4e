"""Telling a sensor's fault from a network whose signals have left the model."""

import numpy as np

from fusion.recordings.filling import Regression
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Ints, Mask, row_squares

BEYOND = 3.0  # times the greatest deviation in training
AT_ONCE = 3  # faults in a block that can be told apart by regression
PIECE = 2**14  # samples at a time
FROZEN = 1e-4  # of the least variance of a training window
NEGLIGIBLE = 1e-6  # of a signal's variance
FEW = 500  # samples, below which their changes count as if they were so many
PEAK = 8.0  # deviations, which an estimate's error may reach at a sharp feature


def examined(
    profile: Profile, signals: Floats, std: Floats, noise: Floats, predicted: Floats
) -> tuple[Mask, Mask]:
    """The samples at fault (sensors, samples), and the times at which most sensors are unlike training.

    `noise` is each sensor's mean squared error as decoding expects it, and `predicted` as the plan does.
    """
    strange, left = np.zeros(signals.shape, bool), np.zeros(signals.shape[1], bool)
    for start in range(0, signals.shape[1], profile.n):
        span = slice(start, start + profile.n)
        drifted, strange[:, span].T[:] = _unlike_training(profile, signals[:, span], std[:, span], predicted)
        heard = ~np.isnan(signals[:, span]).all(axis=1)
        left[span] = drifted[heard].sum() > heard.sum() / 2
    faulty = np.zeros(signals.shape, bool)
    for own in profile.members():
        regression = Regression(profile, own, noise)
        limits = BEYOND * profile.surprise[own, 1:] + PEAK * np.sqrt(noise[own, None])
        for start in range(0, signals.shape[1], PIECE):
            span = slice(start, start + PIECE)
            faulty[own, span] = _outliers(regression, signals[own, span], limits, ~left[span])
    return (faulty | (strange & ~left)) & ~np.isnan(signals), left


def glitches(samples: Floats) -> tuple[Ints, Ints]:
    """The sensors and times of samples that jump out and back by more than all other changes together."""
    changes = np.nan_to_num(np.diff(samples, prepend=np.nan, append=np.nan))
    jumps = -changes[:, :-1] * changes[:, 1:]
    sensors, times = np.arange(len(samples)), jumps.argmax(axis=1)
    changes[sensors, times] = changes[sensors, times + 1] = 0
    found = jumps[sensors, times] > row_squares(changes) * max(FEW / samples.shape[1], 1)
    return sensors[found], times[found]


def _outliers(regression: Regression, rows: Floats, limits: Floats, judged: Mask) -> Mask:
    found, times = np.zeros(rows.shape, bool), np.flatnonzero(judged)
    for _ in range(AT_ONCE):
        unknown = np.isnan(rows[:, times]) | found[:, times]
        misses = np.abs(regression.residuals(regression.completed(rows[:, times], unknown)[0]))
        # One sensor's fault shows in every regression that uses it, but most in its own.
        worst = (misses / np.sqrt(regression.least)[:, None]).argmax(axis=0)
        beyond = (misses > limits)[worst, np.arange(len(times))]
        times = times[beyond]
        found[worst[beyond], times] = True
    return found


def _unlike_training(profile: Profile, window: Floats, std: Floats, predicted: Floats) -> tuple[Mask, Mask]:
    """The sensors that are by enough to count among many, and those that are by enough to be named alone."""
    least, greatest, quietest, busiest = profile.extremes.T
    counts = np.maximum(np.count_nonzero(~np.isnan(window), axis=1), 1)
    level, error = (np.nansum(part, axis=1) / counts for part in (window, np.square(std)))
    energy = np.nansum(np.square(window - level[:, None]), axis=1) / counts + error
    outside = np.maximum(least - level, level - greatest) / np.maximum(greatest - least, np.sqrt(busiest))
    loud, frozen = energy > BEYOND**2 * busiest, (energy < FROZEN * quietest) & (counts == profile.n)
    unforeseen = error > BEYOND**2 * predicted * busiest / profile.energy + NEGLIGIBLE * profile.energy
    return loud | frozen | unforeseen | (outside > 0.3), loud | frozen | (outside > 1)
