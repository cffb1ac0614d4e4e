"""The posterior mean under a Gaussian mixture whose label and factors all sensors share.

With noise variance t and the prior's diagonal variance d, `keep = t / (d + t)` is the weight that an
estimate gives to the shared factors over the sensor's own pseudo-data.
"""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.messages import Belief
from sensors.priors import Cells, GaussianMixture


class Bayes:
    def __init__(self, prior: GaussianMixture, cells: Cells) -> None:
        self.prior, self.cells = prior, cells

    def evidence(self, z: Floats, precision: Floats, each: bool) -> tuple[Floats, Floats]:
        prior, cells = self.prior, self.cells
        slots, (components, rank) = len(z) if each else 1, prior.factors.shape[2:]
        values = np.zeros((slots, components, 1 + rank, z.shape[1]))
        gains = np.zeros((slots, len(cells.band), components, rank, rank))
        _evidence(z, precision, cells.edges, cells.band, prior.variances, prior.factors, values, gains)
        return values, gains

    def estimate(
        self, z: Floats, precision: Floats, belief: Belief, active: Ints, mean: Floats, variance: Floats
    ) -> None:
        self.posterior(z, precision, belief.values[None], belief.gains, active, mean, variance)

    def posterior(
        self,
        z: Floats,
        precision: Floats,
        beliefs: Floats,
        covariance: Floats,
        active: Ints,
        mean: Floats,
        variance: Floats,
    ) -> None:
        """As `estimate`, from one belief for all sensors or one for each."""
        model = self.cells.edges, self.cells.band, self.prior.variances, self.prior.factors
        _posterior(z, precision, *model, beliefs, covariance, active, mean, variance)


@kernel
def _evidence(
    z: Floats,
    precision: Floats,
    edges: Ints,
    band: Ints,
    variances: Floats,
    factors: Floats,
    values: Floats,
    gains: Floats,
) -> None:
    sensors, _, components, rank = factors.shape
    for k in range(sensors):
        slot = k if len(values) > 1 else 0
        for cell in range(len(band)):
            start, stop = edges[cell], edges[cell + 1]
            data = z[k, start:stop]
            for c in range(components):
                snr = variances[k, band[cell], c] * precision[k, cell]
                weight = precision[k, cell] / (1 + snr)
                slope, offset = 0.5 * snr * weight, 0.5 * np.log1p(snr)
                ratio = values[slot, c, 0, start:stop]
                for i in range(len(data)):
                    ratio[i] += slope * data[i] * data[i] - offset
                loading = factors[k, band[cell], c]
                for j in range(rank):
                    pull, strength = values[slot, c, 1 + j, start:stop], loading[j] * weight
                    for i in range(len(data)):
                        pull[i] += strength * data[i]
                    for other in range(rank):
                        gains[slot, cell, c, j, other] += strength * loading[other]


@kernel
def _posterior(
    z: Floats,
    precision: Floats,
    edges: Ints,
    band: Ints,
    variances: Floats,
    factors: Floats,
    beliefs: Floats,
    covariance: Floats,
    active: Ints,
    mean: Floats,
    variance: Floats,
) -> None:
    components, rank = factors.shape[2:]
    scratch = np.empty(z.shape[1])
    for k in active:
        belief = beliefs[k if len(beliefs) > 1 else 0]
        for cell in range(len(band)):
            start, stop = edges[cell], edges[cell + 1]
            data, estimate, given_c = z[k, start:stop], mean[k, start:stop], scratch[start:stop]
            estimate[:] = 0.0
            second_moment = 0.0
            for c in range(components):
                own, loading = variances[k, band[cell], c], factors[k, band[cell], c]
                keep = 1 / (1 + own * precision[k, cell])
                spread = own * keep
                for i in range(len(data)):
                    given_c[i] = (1 - keep) * data[i]
                for j in range(rank):
                    factor, strength = belief[c, 1 + j, start:stop], keep * loading[j]
                    for i in range(len(data)):
                        given_c[i] += strength * factor[i]
                    for other in range(rank):
                        spread += strength * covariance[cell, c, j, other] * keep * loading[other]
                probability = belief[c, 0, start:stop]
                for i in range(len(data)):
                    estimate[i] += probability[i] * given_c[i]
                    second_moment += probability[i] * (spread + given_c[i] * given_c[i])
            squares = 0.0
            for i in range(len(data)):
                squares += estimate[i] * estimate[i]
            variance[k, cell] = max(second_moment - squares, 0.0)
