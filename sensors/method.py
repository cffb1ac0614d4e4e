"""The parts that a round is made of, and their settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from sensors.arrays import Floats, Ints
from sensors.denoisers.protocol import Denoiser
from sensors.measurements import Measurements
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture
from sensors.state import PseudoData, State


class Step(Protocol):
    """What a round needs from a linear step."""

    exact: bool  # so that its `surprise` holds in every round, and not only at the end

    def start(self) -> tuple[PseudoData, Any]:
        """The first pseudo-data, and the memory that the step keeps in the state."""

    def update(self, state: State, active: Ints) -> tuple[PseudoData, Any]:
        """New pseudo-data with a row for each active sensor, and the new memory. The old one is used up."""

    def noise(self, state: State) -> Floats:
        """The variance on each sensor's measurements, as the rounds have estimated it."""

    def surprise(self, state: State) -> Floats:
        """The square of what the estimate leaves unexplained, over what the prior expects of it."""


@dataclass(frozen=True, eq=False)
class Method:
    step: Callable[[Measurements, GaussianMixture, Method], Step]
    denoiser: Callable[[GaussianMixture, VarianceGroups], Denoiser]
    local_steps: int  # of a sensor between two exchanges, at most
    most_steps: int  # of a sensor in all
    damping: float
    tolerance: float  # of the stopping rule
    closing: float  # and its wider one, where changes shrink fast
    slack: float  # the share of a measurement's doubt that vector AMP takes for noise, at least
    finish: bool
    learn: bool
    least_own: float  # the share of a signal's power to which quantised messages blur what sensors share
    settles: bool  # under a belief that is certain, a sensor that has converged is done
    lead_first: bool  # the others' evidence waits until the lead has converged
    follower_share: float  # of their evidence, that then counts
    target: float  # the NMSE at which the lead's solo rounds end
