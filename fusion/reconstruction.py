"""What decoding gives."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

from sensors.arrays import Floats, Mask
from sensors.group import SensorGroup
from sensors.priors.mixture import GaussianMixture

Status = Literal["converged", "max-rounds", "unexplained", "diverged", "degraded"]


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=get_args(Status).index)


class Ending(NamedTuple):
    """The fusion centre's part of a reconstruction."""

    status: Status
    rounds: int
    weights: Floats | None
    support: Floats | None


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """A decoder's answer. Attributes that a decoder knows nothing of are None.

    Attributes:
        signals: (sensors, n).
        status: how it ended. A `converged` answer explains the measurements, but may still be wrong.
        rounds: the decoder's own steps, for the sensor that took the most.
        prior: as given, or as learned.
        noise_variance: (sensors,), likewise.
        support: (n,), the probability that each position is non-zero.
        updates: (sensors,), the rounds in which each updated.
        residual: (sensors,), the mean square of the last residual.
        expected_nmse: (sensors,), each sensor's own estimate of its error.
        expected_mse: (sensors,), the same in the signal's units.
        diverged: (sensors,), which were given up and estimated as zero.
        method: which gave the answer, where the decoder has a choice: `amp`, `vamp` or `support search`.
        first_solve: the round and step in which a sensor first solved for its values directly.
        traces: (steps, sensors, n), with `keep_traces`: the estimates at the start and after each step.
    """

    signals: Floats
    status: Status
    rounds: int
    prior: GaussianMixture | None = None
    noise_variance: Floats | None = None
    support: Floats | None = None
    updates: Floats | None = None
    residual: Floats | None = None
    expected_nmse: Floats | None = None
    expected_mse: Floats | None = None
    diverged: Mask | None = None
    method: str | None = None
    first_solve: tuple[int, int] | None = None
    traces: Floats | None = None

    @property
    def failed(self) -> bool:
        """Whether `signals` are no answer at all."""
        return self.status in ("unexplained", "diverged")

    @classmethod
    def of(cls, group: SensorGroup, ending: Ending) -> Reconstruction:
        """Of one group's sensors, after their rounds."""
        state, noise = group.state, group.data.likelihood.noise
        return cls(
            state.posterior.mean,
            "diverged"
            if state.diverged.any()
            else "max-rounds"
            if state.progress.unconverged.any()
            else ending.status,
            ending.rounds,
            state.prior if ending.weights is None else replace(state.prior, weights=ending.weights),
            group.data.likelihood.plausible(group.step.noise(state) * state.running)
            if noise is None
            else noise,
            ending.support,
            state.progress.updates,
            state.pseudo.residual,
            state.progress.expected_nmse,
            group.expected_mse(),
            state.diverged,
            first_solve=state.first_solve,
        )
