"""What a round needs from a denoiser."""

from typing import Protocol

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.messages import Belief, Evidence
from sensors.state import Posterior, State


class Denoiser(Protocol):
    def evidence(self, state: State, each: bool) -> Evidence:
        """The sum of the sensors' evidence, or that of `each` along a first axis."""

    def posterior(self, state: State, belief: Belief, active: Ints) -> Posterior:
        """With a row for each active sensor."""


def only_ratios(log_ratios: Floats, each: bool) -> Evidence:
    """Evidence with no shared factors, from each sensor's (sensors, components, n)."""
    ratios = log_ratios if each else log_ratios.sum(axis=0)
    return Evidence(ratios, np.zeros((*ratios.shape[:-1], 0, 1)), np.zeros((*ratios.shape[:-2], 0, 0, 0, 0)))


class Alone:
    """For denoisers that send no evidence."""

    def evidence(self, state: State, each: bool) -> Evidence:
        return only_ratios(np.zeros((len(state.running), 0, 1)), each)
