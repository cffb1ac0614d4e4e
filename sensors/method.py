"""The parts that a round is made of, and their settings."""

from collections.abc import Callable
from dataclasses import dataclass

from sensors.denoisers.protocol import Denoiser
from sensors.measurements import Measurements
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture
from sensors.steps.protocol import Step


@dataclass(frozen=True, eq=False)
class Method:
    step: Callable[[Measurements, GaussianMixture, Method], Step]
    denoiser: Callable[[GaussianMixture, VarianceGroups], Denoiser]
    local_steps: int  # of a sensor between two exchanges, at most
    most_steps: int  # of a sensor in all
    damping: float
    tolerance: float  # of the stopping rule
    closing: float  # and its wider one, where changes shrink fast
    finish: bool
    learn: bool
    least_own: float  # the share of a signal's power to which quantised messages blur what sensors share
    settles: bool  # under a belief that is certain, a sensor that has converged is done
    lead_first: bool  # the others' evidence waits until the lead has converged
    follower_share: float  # of their evidence, that then counts
    target: float  # the NMSE at which the lead's solo rounds end
