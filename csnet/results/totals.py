"""What each sensor's windows add up to, and the scores that follow from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from csnet.results.plans import Plan, decibels
from sensors.arrays import Floats, Ints, Mask
from sensors.links.hops import Hops

DAY = 86_400  # seconds
UNITS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}


class Scores(NamedTuple):
    """With the sensors along the last axis."""

    error: Floats  # squared
    energy: Floats
    samples: Floats
    max_error: Floats | None

    def excess(self, plan: Plan) -> Floats | None:
        """Each squared error over what the plan's targets allow."""
        each = []
        if plan.target_rmse is not None:
            each.append(ratio(self.error, self.samples) / plan.target_rmse**2)
        elif plan.target is not None:
            each.append(ratio(self.error, self.energy) / plan.target)
        if plan.target_max_error is not None and self.max_error is not None:
            each.append(np.square(self.max_error / plan.target_max_error))
        return np.max(each, axis=0) if each else None


@dataclass(frozen=True, eq=False)
class Totals(Mapping[str, Floats]):
    """Sums over windows, with the sensors along the last axis. Each can also be looked up by its name."""

    error: Floats  # squared
    energy: Floats  # of the signal; for real input, about each window's mean
    samples: Floats  # that were scored
    measurements: Floats
    updates: Floats
    messages: Floats
    bytes_sent: Floats
    bytes_received: Floats
    sensing_joules: Floats
    radio_joules: Floats
    failed: Floats  # windows in which the sensor was dead, cut off or never heard
    diverged: Floats
    spline_error: Floats | None = None  # for real input
    # Results of format 1 have none of these.
    compute_joules: Floats | None = None
    packets: Floats | None = None  # on the sensor's hop, in either direction
    airtime: Floats | None = None  # of those, in seconds
    busy_seconds: Floats | None = None  # the same, with acknowledgements
    sending_seconds: Floats | None = None
    paced_seconds: Floats | None = None  # the least that its sending takes under the duty cycle
    # Nor have those of format 2 these.
    max_error: Floats | None = None  # the greatest of any sample, not a sum
    missed: Floats | None = None  # a recording's windows in which the sensor was off its target

    @classmethod
    def of(
        cls,
        scores: Scores,
        measurements: Ints,
        hops: Hops,
        sensing_joules: Floats,
        operations: Floats,
        updates: Floats,
        failed: Mask,
        diverged: Floats,
    ) -> Totals:
        """Of one window."""
        traffic, figures = hops.traffic, hops.radio.transceiver
        parts = (
            *scores[:3],
            measurements,
            updates,
            *traffic[:3],
            sensing_joules,
            hops.joules(),
            failed,
            diverged,
        )
        paced = (traffic.sending - traffic.last) / figures.duty_cycle + traffic.last
        more = operations * figures.compute_joules, *traffic[3:7], paced, scores.max_error
        return cls(*(np.asarray(part, float) for part in parts), None, *more)  # type: ignore[call-arg]

    @classmethod
    def combined(cls, parts: Sequence[Totals], how: Callable[[list[Floats]], Any]) -> Totals:
        return cls(**{name: how([part[name] for part in parts]) for name in parts[0]})

    def __add__(self, other: Totals) -> Totals:
        return replace(
            self.combined([self, other], sum), max_error=np.maximum(self["max_error"], other["max_error"])
        )

    def __getitem__(self, name: str) -> Floats:
        if (values := vars(self)[name]) is None:
            raise KeyError(name)
        return np.asarray(values)

    def __iter__(self) -> Iterator[str]:
        return (name for name, values in vars(self).items() if values is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def nmse(self) -> Floats:
        return ratio(self.error, self.energy)

    @property
    def nmse_db(self) -> float:
        return decibels(float(ratio(self.error.sum(), self.energy.sum())))

    @property
    def spline_nmse_db(self) -> float | None:
        error = self.spline_error
        return None if error is None else decibels(float(ratio(error.sum(), self.energy.sum())))

    @property
    def bytes(self) -> Floats:
        return self.bytes_sent + self.bytes_received

    @property
    def joules(self) -> Floats:
        return (
            self.sensing_joules
            + self.radio_joules
            + (0 if self.compute_joules is None else self.compute_joules)
        )

    def excess(self, plan: Plan) -> Floats | None:
        return Scores(self.error, self.energy, self.samples, self.max_error).excess(plan)

    def on_target(self, plan: Plan) -> Mask | None:
        return None if (excess := self.excess(plan)) is None else excess <= 1

    def latency(self, windows: int, window_seconds: float) -> float | None:
        """From a window's first sample until fusion has it, if all hops take turns on one channel."""
        if self.busy_seconds is None or self.paced_seconds is None:
            return None
        return window_seconds + float(max(self.busy_seconds.sum(), self.paced_seconds.max())) / windows

    def lifetime_days(self, batteries: Floats, seconds: float) -> float | None:
        """Until the first battery is empty, if these are the totals of so many seconds."""
        drain = float((self.joules / batteries).max())
        return seconds / drain / DAY if drain > 0 else None


def ratio(error: ArrayLike, energy: ArrayLike) -> Floats:
    """A signal of zeros has no scale of its own, so its error counts as it is."""
    return np.asarray(error / np.where(np.greater(energy, 0), energy, 1.0))
