"""The posterior mean under one Gaussian whose variance differs by sensor and position, as with path loss."""

from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.denoisers.bayes import JointBayes
from sensors.messages import Evidence, rows
from sensors.priors.posterior import Pooled, layout_of, no_evidence
from sensors.state import Posterior, State

FACTORS, CERTAIN = 8, 1e35  # one logarithm serves so many sensors, whose SNRs are held below this


class GainedBayes(JointBayes):
    def evidence(self, state: State, each: Ints | None) -> Evidence:
        found = no_evidence(layout_of(state.prior, self.groups), 1 if each is None else len(each))
        _evidence(
            self._layout(state), np.arange(len(state.running)) if each is None else each, found.log_ratios
        )
        return rows(found, 0) if each is None else found

    def posterior(self, state: State, pooled: Pooled, active: Ints) -> Posterior:
        z, precision = state.pseudo[:2]
        shares, variance = np.empty((len(active), z.shape[1])), np.empty_like(precision[: len(active)])
        _posterior(self._layout(state), pooled.probabilities, active, shares, variance)
        return Posterior(shares * (z if len(active) == len(z) else z[active]), variance)

    def _layout(self, state: State) -> Any:
        return (
            self.groups.edges,
            self.groups.band,
            state.prior.variances,
            state.prior.gains,
            *state.pseudo[:2],
        )


@kernel
def _evidence(layout: Any, sensors: Ints, ratios: Floats) -> None:
    edges, band, variances, gains, z, precision = layout
    half, product = z.itemsize / 16, np.ones(z.shape[1])
    for place, k in enumerate(sensors):
        ratio = ratios[place if len(ratios) > 1 else 0, 0]
        for g in range(len(band)):
            span, sharpness = slice(edges[g], edges[g + 1]), precision[k, g]
            data, gain, own, growth = z[k, span], gains[k, span], ratio[span], product[span]
            mean_snr = variances[k, band[g], 0] * sharpness
            for i in range(len(data)):
                snr = min(mean_snr * gain[i], CERTAIN)
                own[i] += half * sharpness * snr / (1 + snr) * (data[i].real ** 2 + data[i].imag ** 2)
                growth[i] *= 1 + snr
        if len(ratios) > 1 or (len(sensors) - 1 - place) % FACTORS == 0:
            for i in range(len(ratio)):
                ratio[i], product[i] = ratio[i] - half * np.log(product[i]), 1.0


@kernel
def _posterior(layout: Any, probabilities: Floats, active: Ints, shares: Floats, variance: Floats) -> None:
    """The means are these `shares` of the pseudo-data. Numba's complex products are slow."""
    edges, band, variances, gains, z, precision = layout
    for place, k in enumerate(active):
        for g in range(len(band)):
            span, sharpness, usual = slice(edges[g], edges[g + 1]), precision[k, g], variances[k, band[g], 0]
            data, gain, kept = z[k, span], gains[k, span], shares[place, span]
            probability, total = probabilities[place if len(probabilities) > 1 else 0, 0, span], 0.0
            for i in range(len(data)):
                spread = usual * gain[i] / (1 + usual * gain[i] * sharpness)
                kept[i] = probability[i] * spread * sharpness
                square = data[i].real ** 2 + data[i].imag ** 2
                total += spread * (probability[i] + kept[i] * (1 - probability[i]) * sharpness * square)
            variance[place, g] = total
