"""Telling a sensor's fault from a network whose signals have left the model."""

import numpy as np

from fusion.recordings.filling import Regression
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Mask

BEYOND = 3.0  # times the greatest deviation in training
AT_ONCE = 3  # faults in a block that can be told apart by regression


def examined(profile: Profile, signals: Floats, std: Floats, noise: Floats) -> tuple[Mask, Mask]:
    """The samples at fault (sensors, samples), and the times at which most sensors are unlike training."""
    strange, left = np.zeros(signals.shape, bool), np.zeros(signals.shape[1], bool)
    for start in range(0, signals.shape[1], profile.n):
        span = slice(start, start + profile.n)
        unlike, heard = _unlike_training(profile, signals[:, span], std[:, span])
        left[span] = unlike.sum() > heard.sum() / 2
        strange[:, span] = unlike[:, None]
    faulty = np.zeros(signals.shape, bool)
    for own in profile.members():
        regression, rows = Regression(profile, own, noise), signals[own]
        limits = BEYOND * (profile.surprise[own, 1:] + np.sqrt(noise[own, None]))
        times = np.flatnonzero(~left)
        for _ in range(AT_ONCE):
            unknown = np.isnan(rows[:, times]) | faulty[np.ix_(own, times)]
            misses = np.abs(regression.residuals(regression.completed(rows[:, times], unknown)[0]))
            # One sensor's fault shows in every regression that uses it, but most in its own.
            worst = (misses / np.sqrt(regression.least)[:, None]).argmax(axis=0)
            found = (misses > limits)[worst, np.arange(len(times))]
            faulty[own[worst[found]], times[found]] = True
            times = times[found]
    return (faulty | (strange & ~left)) & ~np.isnan(signals), left


def _unlike_training(profile: Profile, window: Floats, std: Floats) -> tuple[Mask, Mask]:
    """By level, or by variation with the part that packets do not convey. Also who has any sample."""
    present, (least, greatest, busiest) = ~np.isnan(window), profile.extremes.T
    counts = np.maximum(present.sum(axis=1), 1)
    level = np.nansum(window, axis=1) / counts
    unconveyed = np.nansum(np.square(std), axis=1) / counts
    energy = np.nansum(np.square(window - level[:, None]), axis=1) / counts + unconveyed
    reach = np.maximum(greatest - least, np.sqrt(busiest))
    far = np.abs(level - (least + greatest) / 2) > BEYOND * reach / 2
    return (far | (energy > BEYOND**2 * busiest)) & present.any(axis=1), present.any(axis=1)
