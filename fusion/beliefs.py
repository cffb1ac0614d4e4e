"""From the sum of all evidence to the belief that goes back to the sensors."""

import numpy as np

from sensors.arrays import Floats
from sensors.denoisers.thresholds import kept_share
from sensors.messages import Belief, Evidence
from sensors.priors.groups import VarianceGroups
from sensors.priors.posterior import pool


class Combiner:
    """As it is, for sensors that decode alone: it hands back their empty evidence."""

    weights: Floats | None = None  # the prior's, as fusion has learned them
    probabilities: Floats | None = None  # the last ones, where they are a posterior on the support

    def __init__(self, groups: VarianceGroups) -> None:
        self.groups = groups

    def combine(self, evidence: Evidence) -> Belief:
        return Belief(*evidence[:3])


class Pooling(Combiner):
    """Bayes' rule. Of the prior, fusion needs only the components' weights, which it can `learn` by EM.

    `log_odds` (n,) is what it knows of each position beforehand, beyond those weights.
    """

    weights: Floats

    def __init__(self, weights: Floats, learn: bool, log_odds: Floats | None, groups: VarianceGroups) -> None:
        self.weights, self.learn, self.log_odds, self.groups = weights, learn, log_odds, groups
        self.positions = np.diff(groups.band_edges)[:, None]

    def combine(self, evidence: Evidence) -> Belief:
        if self.log_odds is not None:
            evidence = evidence._replace(log_ratios=evidence.log_ratios + self.log_odds)
        belief = pool(evidence, self.weights, self.groups)
        self.probabilities = belief.probabilities
        if self.learn:
            members = np.add.reduceat(belief.probabilities.T, self.groups.band_edges[:-1])
            # Half a position's weight stays on the old values: a weight of exactly 0 or 1 could never change.
            self.weights = np.divide(members + 0.5 * self.weights, self.positions + 0.5, order="C")
        return belief


class Shrinkage(Combiner):
    """Group soft thresholding, by `thresholds` (one a band) noise deviations."""

    def __init__(self, thresholds: Floats, groups: VarianceGroups) -> None:
        self.threshold = np.repeat(thresholds[groups.band], groups.sizes)

    def combine(self, evidence: Evidence) -> Belief:
        return Belief(kept_share(self.threshold, evidence.log_ratios), *evidence[1:3])
