"""A window from its chosen coefficients, allowing for sensors that are unlike their training."""

import numpy as np

from fusion.recordings.coefficients import conditioned
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Mask

STRANGE = 6.0  # times the usual mean square, from which what the others leave of a sensor is its own affair


def estimate(
    profile: Profile, values: Floats, noise: Floats, unsent: Floats, chosen: Mask, private: Floats
) -> tuple[Floats, Floats]:
    """The coefficients, and each sensor's mean squared error.

    The `noise` is infinite where no value has come. `unsent` is the energy of those that are not `chosen`.
    `private` is the variance that each sensor is known to have for itself, over that in training.
    """
    sent = np.isfinite(noise)
    counts, white = sent.sum(axis=1), np.square(values) / profile.variances
    gains = (white.sum(axis=1) + 2) / (counts + 2)
    usual = max(float(np.quantile(gains[counts > 0], 0.5, method="lower")), 1.0) if counts.any() else 1.0
    scale = np.clip(gains, usual / 10, 3 * usual)[:, None]
    # A coarse quantiser's noise grows with a loud sensor's values, so only their sum gives it away.
    seen, foreseen = np.sum([np.square(values) - noise, scale * profile.variances], axis=2, where=sent)
    loudness = seen / np.maximum(foreseen, 1e-300)
    scaled, private = values / np.sqrt(scale), private + loudness * (loudness > STRANGE)
    for _ in range(len(values) // 2 + 1):
        mean, variance, (left, foreseen) = conditioned(profile, scaled, noise / scale, private)
        ratios = (left / np.where(sent, foreseen, 1)).sum(axis=1) / (counts + 2)
        if ratios.max() < STRANGE:
            break
        odd = (ratios > max(STRANGE, ratios.max() / 2)) | (ratios == ratios.max())
        private[odd] += (left.sum(axis=1) / (counts + 2))[odd]
    mean, variance = mean * np.sqrt(scale), variance * scale
    # What is guessed of the rest cannot have more energy than the node says that there is.
    guessed, doubt = ((part * ~chosen).sum(axis=1) for part in (np.square(mean), variance))
    mean *= np.where(chosen, 1, np.sqrt(np.minimum(unsent, guessed) / np.maximum(guessed, 1e-300))[:, None])
    guessed = np.minimum(guessed, unsent)
    doubt *= np.maximum(ratios, 1)  # the others foretell it no better than what it has sent
    error = np.maximum(
        unsent * (doubt / np.maximum(doubt + guessed, 1e-300)), (unsent**0.5 - guessed**0.5) ** 2
    )
    return mean, (error + (variance * chosen).sum(axis=1)) / profile.n
