"""State evolution: the error of joint AMP, round by round, in the limit of long signals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from csnet.theory.integral import TYPICAL, Doubt, mmse
from csnet.theory.sampled import FINE, ROUGH, SampledChannel
from sensors.arrays import Floats
from sensors.compiled import kernel
from sensors.priors import GaussianMixture
from sensors.steps.protocol import NOISE_FLOOR

Channel = Callable[[Floats], Floats]  # from the pseudo-data's precision to the error, both (sensors, bands)

UNLIMITED = 20_000  # rounds
EXACT = 1e-9  # an NMSE below this is as good as zero


@dataclass(frozen=True, eq=False)
class Evolution:
    mse: Floats  # (sensors,): where it ends
    history: Floats  # the mean over the sensors at the start, and after each round
    variance: Floats  # (sensors,): of the last pseudo-data, at unit column power


def has_integral(prior: GaussianMixture) -> bool:
    return prior.weights.shape[1] == 1 and prior.rank <= 1


def channel_of(
    prior: GaussianMixture, copies: Floats, doubt: Doubt = TYPICAL, rough: bool = False
) -> Channel:
    """The Bayesian denoiser's error. Sensor k of the prior stands for `copies[k]` equal ones."""
    if not has_integral(prior):
        return SampledChannel(prior, copies, ROUGH if rough else FINE)
    own = np.ascontiguousarray(prior.variances[:, :, 0].T)
    shared = np.ascontiguousarray(np.square(prior.factors[:, :, 0]).sum(axis=-1).T)
    return partial(mmse, prior.sparsity, own, shared, copies, doubt)


def evolve(
    channel: Channel,
    prior: GaussianMixture,
    rates: Floats,
    power: Floats,
    noise: Floats,
    copies: Floats,
    rounds: int = UNLIMITED,
    tolerance: float = 1e-8,
    enough: float = 0.0,
) -> Evolution:
    """Iterate `variance = noise + sum over bands of share * power * error / rate`.

    It ends once no variance falls by more than `tolerance`, or the first sensor's is below `enough`.
    """
    load, error = power * prior.shares / rates[:, None], prior.band_energy
    floor = np.maximum(NOISE_FLOOR * (noise + (load * error).sum(axis=1)), 1e-100)
    variance, precision, history = np.full(len(rates), np.inf), np.empty(power.shape), np.empty(rounds + 1)
    weights = np.outer(copies / copies.sum(), prior.shares)
    for round in range(rounds + 1):
        history[round], fall = _renew(error, weights, load, power, noise, floor, variance, precision)
        if fall <= tolerance or variance[0] < enough or round == rounds:
            break
        error = channel(precision)
    mse = error @ prior.shares
    mse[(noise == 0) & (mse <= EXACT * prior.energy) & (variance <= floor)] = 0.0
    return Evolution(mse, history[: round + 1].copy(), variance)


@kernel
def _renew(
    error: Floats,
    weights: Floats,
    load: Floats,
    power: Floats,
    noise: Floats,
    floor: Floats,
    variance: Floats,
    precision: Floats,
) -> tuple[float, float]:
    """Renew `variance` and `precision` from `error`. Gives the mean error, and the greatest relative fall."""
    mean = fall = 0.0
    for k in range(len(variance)):
        new = noise[k]
        for band in range(error.shape[1]):
            new += load[k, band] * error[k, band]
            mean += weights[k, band] * error[k, band]
        new = max(new, floor[k])
        fall, variance[k] = max(fall, 1 - new / variance[k]), new
        for band in range(error.shape[1]):
            precision[k, band] = power[k, band] / new
    return mean, fall
