"""Choosing the coefficients that sensors send, and estimating the others."""

import numpy as np

from fusion.recordings.profile import Profile
from fusion.recordings.sweeping import choose, condition
from sensors.arrays import Floats, Ints, Mask

LOWEST = 0.1  # of a sensor's coefficients: its lowest frequencies, whatever training says


def gains(profile: Profile, weights: Floats, noise: Floats) -> Floats:
    """(sensors, n): the weighted error that each coefficient removes, if all are sent, the best first."""
    counts = np.full(len(weights), profile.n - 1)
    return _greedy(profile, weights, noise, counts, 0 * counts)


def chosen(profile: Profile, weights: Floats, noise: Floats, counts: Ints) -> Mask:
    """(sensors, n): so many for each sensor. Sensors that are correlated come to take turns."""
    return _greedy(profile, weights, noise, counts, (LOWEST * counts).astype(np.int64)) > 0


def conditioned(
    profile: Profile, values: Floats, noise: Floats, private: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """The coefficients' means and variances, from `values` whose `noise` is infinite where none was sent.

    A sensor's variances grow by the factor 1 + `private`, in a part that no other shares. Also gives (2,
    sensors, n): the square of what the other sensors leave of each value, and its mean, over its variance.
    """
    deviations, found = np.sqrt(profile.variances), np.empty((4, *values.shape))
    white, noise = values / deviations, noise / profile.variances
    private = np.zeros(len(values)) if private is None else private
    for own, correlated in profile.correlated:
        found[:, own] = condition(correlated, white[own], noise[own], private[own])
    return found[0] * deviations, found[1] * profile.variances, found[2:]


def _greedy(profile: Profile, weights: Floats, noise: Floats, counts: Ints, lowest: Ints) -> Floats:
    found, worth = np.empty(profile.variances.shape), profile.variances * weights[:, None]
    for own, correlated in profile.correlated:
        parts = worth[own].T.copy(), (noise[own, None] / profile.variances[own]).T.copy()
        found[own] = choose(correlated, *parts, counts[own], lowest[own])
    return found
