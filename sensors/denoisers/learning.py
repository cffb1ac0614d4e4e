"""The sensor's half of learning the prior by EM. It needs only the belief that the sensor gets anyway."""

from dataclasses import replace

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.denoisers.bayes import Bayes
from sensors.messages import Belief
from sensors.priors import Cells, GaussianMixture

INERTIA = 1e-3  # positions' worth of weight on the old values, which a component that is empty keeps


class LearningBayes(Bayes):
    """After each estimate, moves the sensors' own variances and factor loadings to what best explains it."""

    def __init__(self, prior: GaussianMixture, cells: Cells, least_own: float) -> None:
        """`least_own` is the share of its variance that a sensor never attributes to the shared factors."""
        super().__init__(prior, cells)
        self.least_own = least_own

    def estimate(
        self, z: Floats, precision: Floats, belief: Belief, active: Ints, mean: Floats, variance: Floats
    ) -> None:
        super().estimate(z, precision, belief, active, mean, variance)
        prior, cells = self.prior, self.cells
        model = cells.edges, cells.band, prior.variances, prior.factors
        members, factor_squares, cross, squares = _moments(
            z, precision, *model, belief.values, belief.gains, active
        )

        members += INERTIA
        factor_squares += INERTIA * np.eye(prior.rank)
        cross += INERTIA * prior.factors[active]
        squares += INERTIA * prior.total_variances[active]
        # Whitening the factors as well (parameter expansion) learns correlation in far fewer rounds.
        whiten = np.linalg.inv(np.linalg.cholesky(factor_squares * members[..., None, None]))
        variances, factors = prior.variances.copy(), prior.factors.copy()
        factors[active] = (whiten @ cross[..., None])[..., 0]
        total = squares / members
        variances[active] = np.maximum(
            total - np.square(factors[active]).sum(axis=-1), self.least_own * total
        )
        self.prior = replace(prior, variances=variances, factors=factors)


@kernel
def _moments(
    z: Floats,
    precision: Floats,
    edges: Ints,
    band: Ints,
    variances: Floats,
    factors: Floats,
    belief: Floats,
    covariance: Floats,
    active: Ints,
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each band and component, the posterior sums of 1, f f', x f and x^2, for factors f and values x."""
    _, bands, components, rank = factors.shape
    members, factor_squares = np.zeros((bands, components)), np.zeros((bands, components, rank, rank))
    cross, squares = (
        np.zeros((len(active), bands, components, rank)),
        np.zeros((len(active), bands, components)),
    )
    ff = np.empty((rank, rank))
    for cell in range(len(band)):
        start, stop, b = edges[cell], edges[cell + 1], band[cell]
        for c in range(components):
            probability = belief[c, 0, start:stop]
            count = probability.sum()
            members[b, c] += count
            for j in range(rank):
                for other in range(rank):
                    ff[j, other] = count * covariance[cell, c, j, other]
                    ff[j, other] += _weighted(
                        probability, belief[c, 1 + j, start:stop], belief[c, 1 + other, start:stop]
                    )
                    factor_squares[b, c, j, other] += ff[j, other]
            for place, k in enumerate(active):
                data, loading = z[k, start:stop], factors[k, b, c]
                keep = 1 / (1 + variances[k, b, c] * precision[k, cell])
                xx = (1 - keep) ** 2 * _weighted(probability, data, data) + count * variances[k, b, c] * keep
                for j in range(rank):
                    from_data = (1 - keep) * _weighted(probability, data, belief[c, 1 + j, start:stop])
                    from_factors = 0.0
                    for other in range(rank):
                        from_factors += keep * ff[j, other] * loading[other]
                    cross[place, b, c, j] += from_data + from_factors
                    xx += keep * loading[j] * (2 * from_data + from_factors)
                squares[place, b, c] += xx
    return members, factor_squares, cross, squares


@kernel
def _weighted(weights: Floats, first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * first[i] * second[i]
    return total
