"""Missing samples, from a regression on the other sensors and what that misses around the gap."""

import numpy as np

from fusion.recordings.profile import SHORT, USELESS, Profile
from fusion.recordings.sweeping import foretell
from sensors.arrays import Floats, Ints, Mask, runs
from sensors.streams import Purpose, Streams

TRIED, TURNS = 64, 16  # windows on which losses are tried, and those of which a sensor loses at least one
TRIED_VALUES = 2**21  # in a block, beyond which fewer windows are tried
LEAST_NMSE = 1e-3  # of the windows that arrive: a regression on exact ones would promise too much


class Regression:
    """Of each of a block's sensors on the others, whose samples have errors of the variance `noise`."""

    def __init__(self, profile: Profile, members: Ints, noise: Floats) -> None:
        covariance = profile.covariance[members][:, profile.slots[members]] + np.diag(noise[members])
        self.means, self.variances = profile.means[members, None], np.diag(covariance)
        sizes = np.outer(*[np.sqrt(self.variances)] * 2)
        self.precision = np.linalg.inv(covariance / sizes) / sizes
        self.least = 1 / np.diag(self.precision)  # the variance that is left where all others are known

    def completed(self, signals: Floats, unknown: Mask) -> tuple[Floats, Floats]:
        """With the `unknown` samples foretold, and the variance of each."""
        centred = np.where(unknown, 0.0, signals - self.means).T.copy()
        variances = foretell(self.precision, centred, unknown.T.copy())
        return centred.T + self.means, variances.T

    def residuals(self, signals: Floats) -> Floats:
        return np.asarray(self.precision @ (signals - self.means) * self.least[:, None])


def fill(profile: Profile, signals: Floats, std: Floats, noise: Floats, distrusted: Mask) -> None:
    """In place, wherever there is a basis for it. Samples that are `distrusted` serve as none."""
    for own in profile.members():
        if not (missing := np.isnan(rows := signals[own])).any():
            continue
        regression, unknown = Regression(profile, own, noise), missing | distrusted[own]
        guesses, variances = regression.completed(rows, unknown)
        _, first, stop = runs(missing)
        run, (k, t) = np.repeat(np.arange(len(first)), stop - first), np.nonzero(missing)
        variance = variances[k, t]
        # What the regression lacks of its full set of sensors varies as the signal itself does.
        share = np.minimum(regression.least[k] / variance, 1)

        def likeness(lags: Ints, sensors: Ints = own[k], share: Floats = share) -> Floats:
            return share * _at(profile.memory[:, 0], sensors, lags) + (1 - share) * _at(
                profile.memory[:, 1], sensors, lags
            )

        (before, has_before), (after, has_after) = (
            _at_edge(regression, rows, unknown, (k, t), outside[run], variance)
            for outside in (first - 1, stop)
        )
        left, right = likeness(t - first[run] + 1) * has_before, likeness(stop[run] - t) * has_after
        across = np.clip(likeness((stop - first + 1)[run]) * has_before * has_after, left * right, 1 - 1e-9)
        weights = (left - across * right) / (1 - across**2), (right - across * left) / (1 - across**2)
        kept = np.clip(1 - weights[0] * left - weights[1] * right, 1 - np.maximum(left, right), 1)
        doubt = variance * np.where((stop - first)[run] <= SHORT, kept, 1)
        # Amid its own sensor's strange values, which may be true, a gap may hide anything.
        amid = np.pad(distrusted[own], ((0, 0), (1, 1)))[k, [first[run], stop[run] + 1]].all(axis=0)
        based = np.where((doubt < USELESS * regression.variances[k]) & ~amid, 1.0, np.nan)
        variance *= kept
        signals[own[k], t] = based * (guesses[k, t] + weights[0] * before + weights[1] * after)

        # Signals drift from their training, so the regression is held to what it misses where they are known.
        squares = (np.square(regression.residuals(guesses)) * ~unknown).sum(axis=1)
        missed = squares / np.maximum((~unknown).sum(axis=1), 1) / regression.least
        growth = np.maximum(np.maximum(missed, np.median(missed)), profile.surprise[own, 0])[k]
        std[own[k], t] = based * np.sqrt(variance * (1 + (growth - 1) * share**0.5) + noise[own[k]])


def missing_error(profile: Profile, chance: Floats) -> Floats:
    """Each sensor's mean squared error in a window that is missing, where any is missing with this `chance`.

    Filling can leave far less than the sensor's energy. Without it, the window's level is in error too.
    """
    errors, random = np.empty(len(chance)), Streams(0).of(Purpose.LINK)
    for own in profile.members():
        block, places = profile.of(own), np.arange(len(own))
        windows = np.clip(TRIED_VALUES // (len(own) * profile.n), TURNS, TRIED)
        turn = np.add.outer(3 * places, np.arange(windows)) % TURNS == 1
        lost = (turn | (random.random(turn.shape) < chance[own, None])).repeat(profile.n, axis=1)
        signals, std = np.where(lost, np.nan, block.means[:, None]), np.zeros(lost.shape)
        fill(block, signals, std, LEAST_NMSE * block.energy, np.zeros_like(lost))
        alone = block.covariance[places, block.slots] + np.square(block.means - block.offsets)
        errors[own] = np.where(np.isnan(std), alone[:, None], np.square(std)).mean(axis=1, where=lost)
    return errors


def _at_edge(
    regression: Regression,
    rows: Floats,
    unknown: Mask,
    at: tuple[Ints, Ints],
    outside: Ints,
    variance: Floats,
) -> tuple[Floats, Floats]:
    """What each sample's regression misses just `outside` its gap, scaled to the sample's own `variance`.

    Also how much that tells, from 0 to 1: less where the regression lacks sensors there that it has here.
    """
    (k, t), outside = at, np.clip(outside, 0, rows.shape[1] - 1)
    pattern = np.diff(unknown, prepend=False).any(axis=0).cumsum()[t]
    new = np.diff([k, outside, pattern], prepend=-1).any(axis=0)  # the others repeat the sample before
    guesses, variances = (
        part[k, new.cumsum() - 1]
        for part in regression.completed(rows[:, outside[new]], unknown[:, t[new]] | unknown[:, outside[new]])
    )
    known = ~unknown[k, outside]
    bearing = np.where(known, np.sqrt(variance / variances), 0.0)
    return np.where(known, rows[k, outside] - guesses, 0.0) * bearing, bearing


def _at(memory: Floats, sensors: Ints, lags: Ints) -> Floats:
    """Straight between the powers of two, and nil beyond the last."""
    padded, below = np.pad(memory, ((0, 0), (0, 64))), np.frexp(lags)[1] - 1
    beyond = lags / 2.0**below - 1
    return np.asarray((1 - beyond) * padded[sensors, below] + beyond * padded[sensors, below + 1])
