"""What a round needs from a denoiser."""

from typing import Protocol

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.messages import Belief, Evidence
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import Pooled
from sensors.state import Posterior, State


class Denoiser(Protocol):
    sends: bool  # any evidence
    saturates: bool  # evidence beyond certainty changes nothing

    def evidence(self, state: State, each: Ints | None) -> Evidence:
        """The sum of all sensors' evidence, or that of `each` of these along a first axis."""

    def pooled(self, prior: GaussianMixture, belief: Evidence | Belief) -> Pooled: ...

    def posterior(self, state: State, pooled: Pooled, active: Ints) -> Posterior:
        """With a row for each active sensor."""


def only_ratios(ratios: Floats) -> Evidence:
    """Evidence with no shared factors."""
    return Evidence(ratios, np.zeros((*ratios.shape[:-1], 0, 1)), np.zeros((*ratios.shape[:-2], 0, 0, 0, 0)))


class Alone:
    """For denoisers that send no evidence."""

    sends = saturates = False

    def evidence(self, state: State, each: Ints | None) -> Evidence:
        return only_ratios(np.zeros((0, 1) if each is None else (len(each), 0, 1)))

    def pooled(self, prior: GaussianMixture, belief: Evidence | Belief) -> Pooled:
        return Pooled._make(part if belief[0].ndim == 3 else part[None] for part in belief[:3])
