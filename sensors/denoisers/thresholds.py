"""Soft thresholding, of each sensor alone or of all sensors' values at a position together."""

import numpy as np

from sensors.arrays import Floats, Ints, squares
from sensors.denoisers.protocol import Alone, only_ratios
from sensors.messages import Belief, Evidence
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import Pooled
from sensors.state import Posterior, State


def _kept_share(threshold: Floats, log_ratios: Floats) -> Floats:
    """What thresholding leaves of values whose squared norm, in noise deviations, is twice `log_ratios`."""
    return np.asarray(np.maximum(1 - threshold / np.sqrt(np.maximum(2 * log_ratios, 1e-200)), 0.0))


class SoftThreshold(Alone):
    """Shrinks by `thresholds` (one a band) noise deviations, so a column of low power is shrunk more."""

    def __init__(self, thresholds: Floats, prior: GaussianMixture, groups: VarianceGroups) -> None:
        self.groups, self.threshold = groups, np.repeat(thresholds[groups.band], groups.sizes)

    def posterior(self, state: State, pooled: Pooled, active: Ints) -> Posterior:
        z, precision = state.pseudo.mean[active], state.pseudo.precision[active]
        own, parts = self._log_ratios(z, precision), 1 + np.iscomplexobj(z)
        kept = np.maximum(_kept_share(self.threshold, own), pooled.probabilities.sum(axis=1))
        slope = np.where(kept > 0, kept + (1 - kept) ** 3 * 2 * own / (parts * self.threshold**2), 0.0)
        variance = np.add.reduceat(slope, self.groups.edges[:-1], axis=1) / np.maximum(precision, 1e-200)
        return Posterior(kept * z, variance)

    def _log_ratios(self, z: Floats, precision: Floats) -> Floats:
        """Of the likeliest non-zero against zero."""
        return squares(z) * np.repeat(precision / (2 if np.isrealobj(z) else 1), self.groups.sizes, axis=1)


class GroupThreshold(SoftThreshold):
    """It is the norm over all sensors that shrinks. The share that is kept stands for the probability."""

    sends = True

    def evidence(self, state: State, each: Ints | None) -> Evidence:
        ratios = self._log_ratios(*state.pseudo[:2])[:, None]
        return only_ratios(ratios.sum(axis=0) if each is None else ratios[each])

    def pooled(self, prior: GaussianMixture, belief: Evidence | Belief) -> Pooled:
        pooled = super().pooled(prior, belief)
        return pooled._replace(probabilities=_kept_share(self.threshold, pooled.probabilities))
