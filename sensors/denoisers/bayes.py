"""The posterior mean: of all sensors together, or of each on its own evidence."""

import numpy as np

from sensors.arrays import Ints, edges_of
from sensors.denoisers.protocol import Alone
from sensors.messages import Belief, Evidence
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import Pooled, evidence, layout_of, pool, posterior
from sensors.state import Posterior, State


class JointBayes:
    sends = saturates = True

    def __init__(self, prior: GaussianMixture, groups: VarianceGroups) -> None:
        self.groups = groups

    def evidence(self, state: State, each: Ints | None) -> Evidence:
        return evidence(layout_of(state.prior, self.groups), *state.pseudo[:2], each)

    def pooled(self, prior: GaussianMixture, belief: Evidence | Belief) -> Pooled:
        return pool(belief, prior.weights, self.groups)

    def posterior(self, state: State, pooled: Pooled, active: Ints) -> Posterior:
        return Posterior(*posterior(layout_of(state.prior, self.groups), *state.pseudo[:2], pooled, active))


class IndividualBayes(Alone):
    """Sensors that share nothing are one long sensor, with their signals end to end."""

    def __init__(self, prior: GaussianMixture, groups: VarianceGroups) -> None:
        count, bands, components = prior.variances.shape
        band = (groups.band + bands * np.arange(count)[:, None]).ravel()
        self.groups = VarianceGroups(edges_of(np.tile(groups.sizes, count)), band)
        self.weights = np.tile(prior.weights, (count, 1))
        means, variances = (part.reshape(1, -1, components) for part in (prior.means, prior.total_variances))
        self.layout = self.groups.edges, band, means, variances, np.zeros((*variances.shape, 0))

    def posterior(self, state: State, pooled: Pooled, active: Ints) -> Posterior:
        z, precision = state.pseudo.mean.reshape(1, -1), state.pseudo.precision.reshape(1, -1)
        own = pool(evidence(self.layout, z, precision), self.weights, self.groups)
        parts = posterior(self.layout, z, precision, own, np.arange(1))
        return Posterior._make(part.reshape(len(state.running), -1)[active] for part in parts)
