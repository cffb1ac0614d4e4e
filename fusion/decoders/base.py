"""What every decoder is, and what it is given."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from fusion.decoders.checking import checked
from fusion.reconstruction import Reconstruction
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Mask
from sensors.group import Watch
from sensors.measurements import Measurements
from sensors.priors.mixture import GaussianMixture

DEFAULT_TARGET = 1e-4


@dataclass(frozen=True, eq=False)
class Received:
    """All that fusion holds of one window."""

    data: Measurements
    prior: GaussianMixture
    known: bool  # otherwise the prior is only where learning starts
    target: float = DEFAULT_TARGET  # the lead's NMSE
    log_odds: Floats | None = None  # (n,): what is known of each position beyond the prior
    support: Mask | None = None  # (sensors, n): the true one, for a decoder that needs it
    watch: Watch | None = None
    profile: Profile | None = None  # of a recording


class Decoder(BaseModel):
    """A decoder's fields are its settings. Those that are None follow from the prior and the noise."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    needs_upload: ClassVar[bool] = True  # all measurements in one place
    needs_support: ClassVar[bool] = False
    needs_real: ClassVar[bool] = False  # signals
    # The best that a planner can do for it. Without a use for the prior, weak columns are only harder.
    column_power: ClassVar[Literal["optimal", "minimax", "uniform"]] = "minimax"
    predicted: ClassVar[bool] = False  # whether state evolution describes it

    def decode(self, received: Received) -> Reconstruction:
        return checked(self._answer(received), received.data)

    @abstractmethod
    def _answer(self, received: Received) -> Reconstruction: ...
