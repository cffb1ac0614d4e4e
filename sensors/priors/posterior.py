"""Bayes' rule under a Gaussian mixture, in the three parts that the network splits it into.

Pseudo-data `z` (sensors, n) are the signals plus Gaussian noise of `precision` (sensors, groups). With noise
variance t and the prior's own variance d, `keep = t / (d + t)` is the weight that an estimate gives to the
component's mean and the shared factors over the sensor's own pseudo-data.

A complex value is two real ones on one support, so its evidence counts twice. It has no factors.
"""

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import in_spans, kernel
from sensors.messages import Belief, Evidence, rows
from sensors.priors.groups import VarianceGroups

if TYPE_CHECKING:
    from sensors.priors.mixture import GaussianMixture

LEAST_LOG_ODDS = -200.0  # keeps products clear of subnormal numbers, which are slow
CERTAIN = 50.0  # log odds beyond which zero's share is lost in rounding

Layout = tuple[Ints, Ints, Floats, Floats, Floats]  # the groups' edges and bands; means, variances, factors


def layout_of(prior: GaussianMixture, groups: VarianceGroups) -> Layout:
    return groups.edges, groups.band, prior.means, prior.variances, prior.factors


class Pooled(NamedTuple):
    """What a belief says of each position. The first axis has one entry, or one for each active sensor."""

    probabilities: Floats  # (beliefs, components, n)
    factor_means: Floats  # (beliefs, components, rank, n)
    factor_covariance: Floats  # (beliefs, groups, components, rank, rank)

    @property
    def certain(self) -> bool:
        """Whether there is one belief, which leaves nothing for more evidence to settle."""
        doubt = (self.probabilities * (1 - self.probabilities)).max(initial=0)
        return len(self.probabilities) == 1 and not self.factor_means.size and bool(doubt < 1e-12)

    def apart(self, active: Ints) -> Iterator[tuple[Pooled, Ints]]:
        """Each belief, with the sensors that hold it."""
        if len(self.probabilities) == 1:
            yield self, active
            return
        for j in range(len(active)):
            yield Pooled._make(part[j : j + 1] for part in self), active[j : j + 1]


def evidence(layout: Layout, z: Floats, precision: Floats, each: Ints | None = None) -> Evidence:
    """The sum of all sensors' evidence, or that of `each` of these along a first axis."""
    found = no_evidence(layout, 1 if each is None else len(each))
    sensors = np.arange(len(z)) if each is None else each

    def add(edges: Ints) -> None:
        added = np.zeros_like(found.precision) if edges[0] else found.precision  # the same in every span
        _evidence((edges, *layout[1:]), z, precision, sensors, *found[:2], added)

    in_spans(add, layout[0])
    return rows(found, 0) if each is None else found


def no_evidence(layout: Layout, count: int) -> Evidence:
    """Of so many sensors, along a first axis."""
    (components, rank), groups, n = layout[-1].shape[2:], len(layout[1]), layout[0][-1]
    ratios, information = np.zeros((count, components, n)), np.zeros((count, components, rank, n))
    return Evidence(ratios, information, np.zeros((count, groups, components, rank, rank)))


def factor_covariance(added: Floats) -> tuple[Floats, Floats]:
    """From the precision that evidence adds to the factors' own. Also the log determinant of their sum."""
    covariance, log_det = added.copy(), np.zeros(added.shape[:-2])
    if covariance.size:
        _invert(covariance.reshape(-1, *added.shape[-2:]), log_det.reshape(-1))
    return covariance, log_det


def pool(total: Evidence | Belief, weights: Floats, groups: VarianceGroups) -> Pooled:
    """The probability of each component, and the shared factors given it."""
    ratios, information, covariance = total[:3] if total[0].ndim == 3 else (part[None] for part in total[:3])
    covariance, log_det = factor_covariance(covariance)
    factors, odds = np.zeros(information.shape), np.empty(ratios.shape)

    def fill(edges: Ints) -> None:
        _log_odds(ratios, information, log_det, weights, edges, groups.band, odds, factors, covariance)
        np.exp(own := odds[..., edges[0] : edges[-1]], out=own)  # NumPy's is vectorised, and Numba's is not
        _normalise(odds, edges[0], edges[-1])

    in_spans(fill, groups.edges)
    return Pooled(odds, factors, covariance)


def posterior(
    layout: Layout, z: Floats, precision: Floats, pooled: Pooled, active: Ints
) -> tuple[Floats, Floats]:
    """The active sensors' posterior means, and each group's summed posterior variance."""
    mean = np.empty((len(active), z.shape[1]), z.dtype)

    def fill(edges: Ints) -> Floats:
        variance = np.empty((len(active), precision.shape[1]))
        _posterior((edges, *layout[1:]), z, precision, *pooled, active, mean, variance)
        return variance

    return mean, reduce(np.add, in_spans(fill, layout[0]))


@kernel
def _evidence(
    layout: Layout,
    z: Floats,
    precision: Floats,
    sensors: Ints,
    ratios: Floats,
    information: Floats,
    added: Floats,
) -> None:
    edges, band, means, variances, factors = layout
    components, rank = factors.shape[2:]
    parts = z.itemsize // 8
    for place, k in enumerate(sensors):
        slot = place if len(ratios) > 1 else 0
        for g in range(len(band)):
            start, stop = edges[g], edges[g + 1]
            data = z[k, start:stop]
            for c in range(components):
                snr, centre = variances[k, band[g], c] * precision[k, g], means[k, band[g], c]
                weight = precision[k, g] / (1 + snr)
                square, linear = 0.5 * parts * snr * weight, parts * weight * centre
                offset = 0.5 * (parts * np.log1p(snr) + linear * centre)
                ratio, loading = ratios[slot, c, start:stop], factors[k, band[g], c]
                for i in range(len(data)):
                    ratio[i] += ((square * data[i] + linear) * data[i].conjugate()).real - offset
                for j in range(rank):
                    vector, strength = information[slot, c, j, start:stop], loading[j] * weight
                    for i in range(len(data)):
                        vector[i] += strength * (data[i].real - centre)
                    for other in range(rank):
                        added[slot, g, c, j, other] += strength * loading[other]


@kernel
def _invert(matrices: Floats, log_det: Floats) -> None:
    """One plus each, in place. They are tiny, so LAPACK's calls would take longer than Gauss and Jordan."""
    rank = matrices.shape[-1]
    for index, matrix in enumerate(matrices):
        for pivot in range(rank):
            matrix[pivot, pivot] += 1
            size, matrix[pivot, pivot] = matrix[pivot, pivot], 1.0
            log_det[index] += np.log(abs(size))
            for j in range(rank):
                matrix[pivot, j] /= size
            for other in range(rank):
                if other != pivot:
                    share, matrix[other, pivot] = matrix[other, pivot], 0.0
                    for j in range(rank):
                        matrix[other, j] -= share * matrix[pivot, j]


@kernel
def _log_odds(
    ratios: Floats,
    information: Floats,
    log_det: Floats,
    weights: Floats,
    edges: Ints,
    band: Ints,
    odds: Floats,
    factors: Floats,
    covariance: Floats,
) -> None:
    """Fill in the factors' means, and each component's log odds against zero, all lowered to `CERTAIN`."""
    components, rank = covariance.shape[2:4]
    scratch = np.empty(edges[-1] - edges[0])
    for s in range(len(ratios)):
        for g in range(len(band)):
            start, stop = edges[g], edges[g + 1]
            rest, against = 1 - weights[band[g]].sum(), scratch[start - edges[0] : stop - edges[0]]
            against[:] = np.log(rest) if rest > 1e-12 else -np.inf
            for c in range(components):
                log_odds, ratio = odds[s, c, start:stop], ratios[s, c, start:stop]
                offset = np.log(weights[band[g], c]) - 0.5 * log_det[s, g, c]
                for i in range(len(ratio)):
                    log_odds[i] = ratio[i] + offset
                for j in range(rank):
                    factor = factors[s, c, j, start:stop]
                    for other in range(rank):
                        vector, scale = information[s, c, other, start:stop], covariance[s, g, c, j, other]
                        for i in range(len(ratio)):
                            factor[i] += scale * vector[i]
                    vector = information[s, c, j, start:stop]
                    for i in range(len(ratio)):
                        log_odds[i] += 0.5 * vector[i] * factor[i]
                for i in range(len(ratio)):
                    against[i] = max(against[i], log_odds[i] - CERTAIN)
        for c in range(components):
            log_odds = odds[s, c, edges[0] : edges[-1]]
            for i in range(len(scratch)):
                log_odds[i] = max(log_odds[i] - scratch[i], LEAST_LOG_ODDS)


@kernel
def _normalise(odds: Floats, start: int, stop: int) -> None:
    mass = np.empty(stop - start)
    for s in range(len(odds)):
        mass[:] = 1.0
        for c in range(odds.shape[1]):
            own = odds[s, c, start:stop]
            for i in range(len(mass)):
                mass[i] += own[i]
        for c in range(odds.shape[1]):
            own = odds[s, c, start:stop]
            for i in range(len(mass)):
                own[i] /= mass[i]


@kernel
def _posterior(
    layout: Layout,
    z: Floats,
    precision: Floats,
    probabilities: Floats,
    factor_means: Floats,
    covariance: Floats,
    active: Ints,
    mean: Floats,
    variance: Floats,
) -> None:
    edges, band, means, variances, factors = layout
    components, rank = factors.shape[2:]
    scratch = np.empty(edges[-1] - edges[0], z.dtype)
    for place, k in enumerate(active):
        slot = place if len(probabilities) > 1 else 0
        for g in range(len(band)):
            start, stop = edges[g], edges[g + 1]
            data, estimate, given_c = z[k, start:stop], mean[place, start:stop], scratch[: stop - start]
            estimate[:] = 0.0
            second_moment = 0.0
            for c in range(components):
                own, loading = variances[k, band[g], c], factors[k, band[g], c]
                keep = 1 / (1 + own * precision[k, g])
                spread, centre = own * keep, keep * means[k, band[g], c]
                for i in range(len(data)):
                    given_c[i] = (1 - keep) * data[i] + centre
                for j in range(rank):
                    factor, strength = factor_means[slot, c, j, start:stop], keep * loading[j]
                    for i in range(len(data)):
                        given_c[i] += strength * factor[i]
                    for other in range(rank):
                        spread += strength * covariance[slot, g, c, j, other] * keep * loading[other]
                probability = probabilities[slot, c, start:stop]
                for i in range(len(data)):
                    estimate[i] += probability[i] * given_c[i]
                    second_moment += probability[i] * (spread + (given_c[i] * given_c[i].conjugate()).real)
            squares = 0.0
            for i in range(len(data)):
                squares += (estimate[i] * estimate[i].conjugate()).real
            variance[place, g] = max(second_moment - squares, 0.0)
