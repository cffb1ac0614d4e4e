"""State evolution: the error of joint AMP, round by round, in the limit of long signals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from csnet.theory.integral import mmse
from csnet.theory.sampled import SampledChannel
from sensors.arrays import Floats
from sensors.priors import GaussianMixture
from sensors.steps.protocol import NOISE_FLOOR

Channel = Callable[[Floats], Floats]  # from the pseudo-data's precision to the error, both (sensors, bands)

UNLIMITED = 20_000  # rounds


@dataclass(frozen=True, eq=False)
class Evolution:
    mse: Floats  # (sensors,): where it ends
    history: Floats  # (rounds,): the mean over the sensors after each round
    variance: Floats  # (sensors,): of the last pseudo-data, at unit column power


def has_integral(prior: GaussianMixture) -> bool:
    return prior.weights.shape[1] == 1 and prior.rank <= 1


def channel_of(prior: GaussianMixture, copies: Floats, doubt: float = 1.0) -> Channel:
    """The Bayesian denoiser's error. Sensor k of the prior stands for `copies[k]` equal ones."""
    if not has_integral(prior):
        return SampledChannel(prior, copies)
    own = np.ascontiguousarray(prior.variances[:, :, 0].T)
    shared = np.ascontiguousarray(np.square(prior.factors[:, :, 0]).sum(axis=-1).T)
    sparsity = prior.sparsity.tolist()

    def channel(precision: Floats) -> Floats:
        error = np.empty(precision.shape)
        for band, chance in enumerate(sparsity):
            error[:, band] = mmse(chance, own[band], shared[band], copies, precision[:, band].copy(), doubt)
        return error

    return channel


def evolve(
    channel: Channel,
    prior: GaussianMixture,
    rates: Floats,
    power: Floats,
    noise: Floats,
    copies: Floats,
    rounds: int = UNLIMITED,
    tolerance: float = 1e-8,
    enough: Floats | float = 0.0,
) -> Evolution:
    """Iterate `variance = noise + sum over bands of share * power * error / rate`; `power` is (sensors, bands).

    It ends once no variance falls by more than `tolerance`, or every error is below `enough`.
    """
    load = power * prior.shares / rates[:, None]
    error = prior.band_energy
    variance = noise + (load * error).sum(axis=1)
    floor = np.maximum(NOISE_FLOOR * variance, 1e-100)
    variance, errors = np.maximum(variance, floor), []
    for round in range(rounds):
        error = channel(power / variance[:, None])
        errors.append(error @ prior.shares)
        previous, variance = variance, np.maximum(noise + (load * error).sum(axis=1), floor)
        # Testing costs as much as a round does for a few sensors.
        if round % 3 == 2 and (
            (variance >= (1 - tolerance) * previous).all() or (errors[-1] <= enough).all()
        ):
            break
    mse = np.where((variance <= floor) & (noise == 0), 0.0, errors[-1])
    return Evolution(mse, np.array(errors) @ copies / copies.sum(), variance)
