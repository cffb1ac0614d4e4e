"""From the sum of all evidence to the belief that goes back to the sensors."""

import numpy as np

from sensors.arrays import Floats
from sensors.messages import Evidence
from sensors.priors.groups import VarianceGroups
from sensors.priors.posterior import pool


class Combiner:
    """As it is, it hands the sum back."""

    weights: Floats | None = None  # the prior's, as fusion has learned them

    def __init__(self, groups: VarianceGroups) -> None:
        self.groups = groups

    def combine(self, evidence: Evidence) -> Evidence:
        return evidence

    def support(self, combined: Evidence) -> Floats | None:
        """The probability that each position is non-zero, where the evidence gives one."""
        return None


class Pooling(Combiner):
    """Of the prior, fusion needs only the components' weights, which it can `learn` by EM.

    `log_odds` (n,) is what it knows of each position beforehand. Both go to the sensors as more evidence.
    """

    weights: Floats

    def __init__(self, weights: Floats, learn: bool, log_odds: Floats | None, groups: VarianceGroups) -> None:
        self.stated, self.weights, self.learn, self.log_odds = weights, weights, learn, log_odds
        self.groups, self.positions, self.stated_odds = groups, np.diff(groups.band_edges), _log_odds(weights)

    def combine(self, evidence: Evidence) -> Evidence:
        if self.log_odds is not None:
            evidence = Evidence(evidence.log_ratios + self.log_odds, *evidence[1:])
        if not self.learn:
            return evidence
        learned = (_log_odds(self.weights) - self.stated_odds).T.repeat(self.positions, axis=1)
        probabilities = pool(evidence, self.weights, self.groups).probabilities[0]
        members = np.add.reduceat(probabilities, self.groups.band_edges[:-1], axis=1).T
        # Half a position's weight stays on the old values: a weight of exactly 0 or 1 could never change.
        self.weights = np.divide(members + 0.5 * self.weights, self.positions[:, None] + 0.5, order="C")
        return evidence._replace(log_ratios=evidence.log_ratios + learned)

    def support(self, combined: Evidence) -> Floats:
        return np.asarray(pool(combined, self.stated, self.groups).probabilities[0].sum(axis=0))


def _log_odds(weights: Floats) -> Floats:
    return np.asarray(
        np.log(np.maximum(weights, 1e-100) / np.maximum(1 - weights.sum(axis=1)[:, None], 1e-12))
    )
