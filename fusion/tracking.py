"""What fusion carries from one window to the next: its belief about a support that drifts."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from sensors.arrays import Floats

LEAST_DRIFT = 0.005  # so that no position is ever ruled out
SURE = 0.9  # the belief from which a position counts in measuring the drift
SURPRISE = 3.0  # deviations by which that measure must be off before the drift is taken to have changed


def renewal(drift: float, sparsity: Floats) -> Floats:
    """The chance that a position is drawn afresh, which may leave it as it was."""
    return np.asarray(np.minimum(max(drift, LEAST_DRIFT) / np.maximum(1 - sparsity, 1e-12), 1.0))


@dataclass(frozen=True, eq=False)
class Track:
    stated: float  # the share of the support that moves in a window
    drift: float  # the same, or more if more has been seen
    support: Floats | None = None  # (n,): the belief in the last window that was recovered
    sparsity: Floats | None = None  # (n,): the prior's, in that window
    failed: int = 0  # windows since then

    @property
    def log_odds(self) -> Floats | None:
        """Of each position in the next window, over the prior's. After a failure nothing is trusted."""
        if self.support is None or self.sparsity is None or self.failed:
            return None
        expected = self.support + renewal(self.drift, self.sparsity) * (self.sparsity - self.support)
        chances = np.clip([expected, self.sparsity], 1e-12, 1 - 1e-12)
        return np.asarray(logit(chances[0]) - logit(chances[1]))

    def after_failure(self) -> Track:
        return replace(self, failed=self.failed + 1)

    def after(self, support: Floats, sparsity: Floats) -> Track:
        return Track(self.stated, self._drift(support, sparsity), support, sparsity)

    def _drift(self, support: Floats, sparsity: Floats) -> float:
        """From the share of the positions that were sure, and have left."""
        if self.support is None or not (count := np.count_nonzero(sure := self.support > SURE)):
            return self.drift
        room, windows = max(1 - float(sparsity[sure].mean()), 1e-12), self.failed + 1
        left = 1 - float(support[sure].mean() / self.support[sure].mean())
        expected = room * (1 - (1 - min(self.drift / room, 1.0)) ** windows)
        deviation = (max(expected * (1 - expected), 1 / count) / count) ** 0.5
        if abs(left - expected) <= SURPRISE * deviation:
            return self.drift
        return float(max(room * (1 - max(1 - (left + deviation) / room, 0.0) ** (1 / windows)), self.stated))
