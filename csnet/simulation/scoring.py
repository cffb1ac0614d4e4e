"""The one way in which estimates are scored."""

from typing import TYPE_CHECKING

import numpy as np

from csnet.results.plans import THRESHOLDS
from csnet.results.totals import Scores
from sensors.arrays import Floats, Mask, row_squares
from sensors.group import Watch

if TYPE_CHECKING:
    from csnet.simulation.jobs import History, Job


class Watcher:
    """Scores a group's estimates after each step."""

    def __init__(self, job: Job, truth: Floats) -> None:
        self.job, self.truth, self.traces = job, truth, [np.empty((0, 4))]
        self.history: History = {}

    @property
    def wanted(self) -> Watch | None:
        return self._score if self.job.watch or self.job.trace else None

    def _score(self, when: tuple[int, int], estimates: Floats) -> None:
        errors, sensors = row_squares(estimates - self.truth), self.job.encoder.sensors
        self.history[when] = float(errors.sum())
        if self.job.trace:  # a decoder that falls back on another method starts again
            rows = np.column_stack([np.tile(when, (len(errors), 1)), sensors, errors / self.truth.shape[1]])
            self.traces[len(self.traces) if any(when) else 1 :] = [rows]


def score(signals: Floats, estimates: Floats, overlap: int, level: Floats | float) -> Scores:
    """Of each sensor, with the energy taken about `level`. Gaps and the overlap do not count."""
    truth, estimates = (values[:, overlap:].reshape(len(values), -1) for values in (signals, estimates))
    gaps = np.isnan(truth)
    errors, centred = estimates - truth, truth - level
    errors[gaps] = centred[gaps] = 0.0
    samples = truth.shape[1] - np.count_nonzero(gaps, axis=1) * 1.0
    return Scores(row_squares(errors), row_squares(centred), samples, np.abs(errors).max(axis=1))


def tallied(active: Mask, belief: Floats) -> Floats:
    """(2, thresholds + 1): the active positions and the others, by the thresholds that they pass."""
    passed, size = np.searchsorted(THRESHOLDS, belief), len(THRESHOLDS) + 1
    return np.bincount(passed + size * ~active, minlength=2 * size).reshape(2, size) * 1.0


def error_rates(tally: Floats) -> Floats:
    """Of missed detection and of false alarm, at each threshold."""
    below = np.cumsum(tally, axis=1)
    return np.asarray([below[0, :-1], below[1, -1] - below[1, :-1]] / np.maximum(below[:, -1:], 1))
