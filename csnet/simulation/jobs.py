"""What a group of sensors is given for a window, and what it reports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from csnet.results.totals import Totals
from csnet.simulation.recorded import Excerpt
from csnet.simulation.synthetic import Synthetic
from fusion.reconstruction import Status, worst
from sensors.arrays import Floats, Ints, Mask
from sensors.encoder import Encoder
from sensors.links.radio import Radio
from sensors.priors.mixture import GaussianMixture
from sensors.streams import Streams

History = dict[tuple[int, int], float]  # the squared error after each round and step


@dataclass(frozen=True, eq=False)
class Job:
    """Arrays have one entry for each of the group's sensors."""

    encoder: Encoder
    prior: GaussianMixture
    source: Synthetic | Excerpt
    streams: Streams
    noise: Floats
    sensing_joules: Floats
    radio: Radio
    perfect: bool  # nothing can go wrong on any group's links
    is_lead: Mask
    keep: Mask  # whose signals and estimates to send back
    watch: bool  # score every round
    trace: bool  # the same, for each sensor
    batch: int | None  # the most sensors to work on at once

    @property
    def hears_solo(self) -> bool:
        """On an imperfect link every group has messages in flight, so none can sit a round out."""
        return bool(self.is_lead.any()) or not self.perfect

    def of(self, places: Ints) -> Job:
        """For some of the sensors of a star, whose signals are synthetic."""
        parts: dict[str, Any] = {
            name: getattr(self, name).of(places) for name in ("encoder", "prior", "radio")
        }
        parts |= {
            name: getattr(self, name)[places] for name in ("noise", "sensing_joules", "is_lead", "keep")
        }
        return replace(self, **parts)


class Report(NamedTuple):
    sensors: Ints
    totals: Totals
    expected_mse: Floats  # NaN from a decoder that expects none
    residual: Floats  # what the sensors themselves know of their errors
    expected_nmse: Floats
    kept: Ints  # the sensors whose signals these are
    signals: Floats
    estimates: Floats  # of a recording, NaN where fusion has nothing
    history: History
    traces: Floats  # rows of the round, the step, the sensor and its MSE
    first_solve: tuple[int, int] | None
    learned: GaussianMixture | None  # the prior at the end of a window that is watched, if it has changed
    status: Status
    active: Mask  # (n,): where any of the sensors has a non-zero

    @classmethod
    def joined(cls, reports: Sequence[Report]) -> Report:
        """In the sensors' order."""
        if len(reports) == 1:
            return reports[0]
        parts: Any = cls._make(zip(*reports, strict=True))
        order, kept = (np.argsort(np.concatenate(part)) for part in (parts.sensors, parts.kept))

        def rows(arrays: Any, order: Ints = order) -> Any:
            return np.concatenate(arrays)[order]

        if learned := parts.learned[0]:
            names = "variances", "factors", "means"
            learned = replace(
                learned, **{name: rows([getattr(own, name) for own in parts.learned]) for name in names}
            )
        return cls(
            rows(parts.sensors),
            Totals.combined(parts.totals, rows),
            rows(parts.expected_mse),
            rows(parts.residual),
            rows(parts.expected_nmse),
            rows(parts.kept, kept),
            rows(parts.signals, kept),
            rows(parts.estimates, kept),
            _summed(parts.history),
            np.concatenate(parts.traces),
            min(filter(None, parts.first_solve), default=None),
            learned,
            worst(parts.status),
            np.any(parts.active, axis=0),
        )


def _summed(histories: Sequence[History]) -> History:
    """A group that sat a step out keeps its last error."""
    steps = sorted({when for history in histories for when in history})
    total = np.zeros(len(steps))
    for history in histories:
        total += np.array(list(history.values()))[
            np.cumsum([when in history for when in steps], dtype=int) - 1
        ]
    return dict(zip(steps, total.tolist(), strict=True))
