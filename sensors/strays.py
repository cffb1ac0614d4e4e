"""Sensors of a recording that stray from the others, as with an artefact or a loose lead."""

import numpy as np

from sensors.arrays import Floats, Mask
from sensors.priors.mixture import GaussianMixture

LOUD = 4.0  # times the energy that the prior expects
SURPRISE = 4.0  # that sets a sensor apart
LOUD_SURPRISE = 2.0  # and in a loud window, times what its loudness explains


class Strays:
    """Loudness alone proves nothing: a heartbeat is loud on all leads, which still foretell each other."""

    def __init__(self, prior: GaussianMixture, growth: Floats) -> None:
        """`growth` is each sensor's energy, over what the prior expects."""
        self.variances = np.maximum(growth, 1)[:, None] * prior.band_energy
        self.widest = prior.with_own(self.variances * (growth > LOUD)[:, None])
        self.limits = np.maximum(SURPRISE, LOUD_SURPRISE * growth)

    def set_apart(self, prior: GaussianMixture, surprise: Floats) -> tuple[GaussianMixture, Mask]:
        """The prior in which each new stray has all its energy for itself, and which those are."""
        new = surprise > self.limits
        self.limits[new] = np.inf
        return prior.with_own(self.variances * new[:, None]) if new.any() else prior, new
