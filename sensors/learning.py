"""The sensor's half of learning the prior by EM. It needs only the belief that the sensor gets anyway."""

from functools import reduce
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import in_spans, kernel
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import Layout, Pooled, layout_of
from sensors.state import PseudoData

INERTIA = 1e-3  # positions' worth of weight on the old values, which a component that is empty keeps


def learned(
    prior: GaussianMixture,
    groups: VarianceGroups,
    pseudo: PseudoData,
    pooled: Pooled,
    active: Ints,
    least_own: float,
) -> GaussianMixture:
    """With the active sensors' parameters moved to what best explains their pseudo-data.

    A mean of zero stays zero. A sensor never attributes the share `least_own` of its variance to the factors.
    """
    layout, belief = layout_of(prior, groups)[1:], tuple(part[0] for part in pooled)
    sums = in_spans(lambda edges: _moments((edges, *layout), *pseudo[:2], belief, active), groups.edges)
    new = prior.variances.copy(), prior.factors.copy(), prior.means.copy()
    _maximise(tuple(reduce(np.add, part) for part in zip(*sums, strict=True)), active, least_own, *new)
    return GaussianMixture(prior.edges, prior.weights, *new)


@kernel
def _maximise(
    sums: Any, active: Ints, least_own: float, variances: Floats, factors: Floats, means: Floats
) -> None:
    """Whitening the factors as well (parameter expansion) learns correlation in far fewer rounds."""
    members, factor_squares, cross, squares, shifts, trust = sums
    rank = factors.shape[3]
    root = np.zeros((rank, rank))  # Cholesky's, of the factors' moments
    for b, c in np.ndindex(members.shape):
        count = members[b, c] + INERTIA
        for j in range(rank):
            for other in range(j + 1):
                left = (factor_squares[b, c, j, other] + INERTIA * (j == other)) * count
                for i in range(other):
                    left -= root[j, i] * root[other, i]
                root[j, other] = np.sqrt(left) if j == other else left / root[other, other]
        for place, k in enumerate(active):
            loading, before, shared = factors[k, b, c], variances[k, b, c], 0.0
            for j in range(rank):
                before += loading[j] ** 2
                loading[j] = cross[place, b, c, j] + INERTIA * loading[j]
                for other in range(j):
                    loading[j] -= root[j, other] * loading[other]
                loading[j] /= root[j, j]
                shared += loading[j] ** 2
            total = (squares[place, b, c] + INERTIA * before) / count
            variances[k, b, c] = max(total - shared, least_own * total)
            means[k, b, c] += shifts[place, b, c] / (trust[place, b, c] + 1e-300)


@kernel
def _moments(layout: Layout, z: Floats, precision: Floats, belief: Any, active: Ints) -> tuple[Floats, ...]:
    """For each band and component, the posterior sums of 1, f f', x f and x^2, for factors f and centred
    values x; and the means' shifts with their weights."""
    (edges, band, means, variances, factors), (probabilities, factor_means, covariance) = layout, belief
    _, bands, components, rank = factors.shape
    members, factor_squares = np.zeros((bands, components)), np.zeros((bands, components, rank, rank))
    squares, shifts, trust = np.zeros((3, len(active), bands, components))
    cross, ff = np.zeros((len(active), bands, components, rank)), np.empty((rank, rank))
    for g in range(len(band)):
        start, stop, b = edges[g], edges[g + 1], band[g]
        for c in range(components):
            probability, f = probabilities[c, start:stop], factor_means[c]
            count = probability.sum()
            members[b, c] += count
            for j in range(rank):
                for other in range(rank):
                    ff[j, other] = count * covariance[g, c, j, other]
                    ff[j, other] += _weighted(probability, f[j, start:stop], f[other, start:stop])
                    factor_squares[b, c, j, other] += ff[j, other]
            for place, k in enumerate(active):
                data, loading = z[k, start:stop], factors[k, b, c]
                keep = 1 / (1 + variances[k, b, c] * precision[k, g])
                if means[k, b, c]:
                    data = data - means[k, b, c]
                    shifts[place, b, c] += keep * precision[k, g] * (probability * data).sum().real
                    trust[place, b, c] += keep * precision[k, g] * (count + INERTIA)
                xx = (1 - keep) ** 2 * _weighted(probability, data, data) + count * variances[k, b, c] * keep
                for j in range(rank):
                    from_data = (1 - keep) * _weighted(probability, data, f[j, start:stop])
                    from_factors = 0.0
                    for other in range(rank):
                        from_factors += keep * ff[j, other] * loading[other]
                    cross[place, b, c, j] += from_data + from_factors
                    xx += keep * loading[j] * (2 * from_data + from_factors)
                squares[place, b, c] += xx
    return members, factor_squares, cross, squares, shifts, trust


@kernel
def _weighted(weights: Floats, first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(weights)):
        total += weights[i] * (first[i].conjugate() * second[i]).real
    return total
