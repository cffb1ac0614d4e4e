"""The least rates for exact recovery without noise, and the error with noise."""

import numpy as np
from numpy.typing import ArrayLike

from csnet.theory.evolution import Evolution, evolve
from sensors.arrays import Floats, finite_array
from sensors.errors import InputError
from sensors.priors.mixture import BernoulliGaussian, GaussianMixture
from sensors.priors.uniform import UniformMmse

THROUGH = 1e-7  # the lead's noise, at unit amplitudes, from which nothing can stop it
RESOLUTION = 5e-5


def threshold(
    sparsity: float,
    sensors: int = 1,
    decoding: str = "equal",
    correlation: float = 0.0,
    amplitudes: str = "gaussian",
) -> Floats:
    """Each sensor's least rate for exact recovery of long signals, the lead first.

    `individual`: each decodes alone. `sequential`: the lead decodes alone and tells the others the support.
    `equal` and `corner`: joint decoding, at equal rates or with all but the lead at the sparsity.
    `information`: what no decoder can beat. `amplitudes` are `gaussian` or `uniform`.
    """
    if sensors < 1 or decoding not in ("individual", "sequential", "equal", "corner", "information"):
        raise InputError(
            "expected at least one sensor, and individual, sequential, equal, corner or information"
        )
    network = _Network(sparsity, sensors if decoding in ("equal", "corner") else 1, correlation, amplitudes)
    # Sensors whose amplitudes are all the same have one unknown a position between them.
    least = sparsity / sensors if abs(correlation) == 1 else sparsity
    if decoding == "information":
        return np.full(sensors, least)
    follower = RESOLUTION if abs(correlation) == 1 else sparsity
    lead = network.least_lead(None if decoding == "equal" else follower, least)
    return np.array([lead] + [lead if decoding in ("individual", "equal") else follower] * (sensors - 1))


def rate_region(
    sparsity: float, correlation: float = 0.0, amplitudes: str = "gaussian", points: int = 9
) -> Floats:
    """The edge of the rates at which two sensors are recovered, (2 points - 1, 2), from corner to corner."""
    network = _Network(sparsity, 2, correlation, amplitudes)
    lowest = RESOLUTION if abs(correlation) == 1 else sparsity
    seconds = np.linspace(lowest, threshold(sparsity, 2, "equal", correlation, amplitudes)[0], points)
    firsts = [network.least_lead(second, second) for second in seconds]
    half = np.column_stack([firsts, seconds])
    return np.vstack([half, half[-2::-1, ::-1]])


def state_evolution(
    rates: ArrayLike, noise_variance: ArrayLike = 0.0, sparsity: float = 0.1, correlation: float = 0.0
) -> Evolution:
    """Joint AMP on long Bernoulli-Gaussian signals: `.mse` for each sensor, and the mean's `.history`."""
    rates, noise = finite_array(rates, "rates").ravel(), finite_array(noise_variance, "noise_variance")
    if (rates <= 0).any() or (noise < 0).any() or noise.shape not in ((), rates.shape):
        raise InputError("expected rates above 0, and one noise variance or one for each rate, none negative")
    prior, ones = _prior(sparsity, len(rates), correlation), np.ones(len(rates))
    return evolve(prior.mmse(ones), prior, rates, ones[:, None], noise * ones, ones)


def noise_sensitivity(
    rates: ArrayLike, noise_variance: float, sparsity: float = 0.1, correlation: float = 0.0
) -> Floats:
    """Each sensor's MSE over the noise variance."""
    if noise_variance <= 0:
        raise InputError("noise_variance: should be above 0")
    return state_evolution(rates, noise_variance, sparsity, correlation).mse / noise_variance


def mmse(noise: ArrayLike, sparsity: float = 0.1, correlation: float = 0.0) -> Floats:
    """Each sensor's least error on one entry that all see directly, with these noise variances (5.18)."""
    noise = finite_array(noise, "noise").ravel()
    if (noise <= 0).any():
        raise InputError("noise: should be above 0")
    prior = _prior(sparsity, len(noise), correlation)
    return np.asarray(prior.mmse(np.ones(len(noise)))(1 / noise[:, None]).sum(axis=0)[:, 0])


def _prior(sparsity: float, sensors: int, correlation: float) -> GaussianMixture:
    return BernoulliGaussian(sparsity, correlation=correlation).mixture(sensors, 1)


class _Network:
    """A lead, and one entry for all of its followers."""

    def __init__(self, sparsity: float, sensors: int, correlation: float, amplitudes: str) -> None:
        self.copies = np.array([1.0, sensors - 1.0])[:sensors]
        self.prior = _prior(sparsity, min(sensors, 3), correlation).of(np.arange(len(self.copies)))
        if amplitudes not in ("gaussian", "uniform") or (amplitudes == "uniform" and correlation):
            raise InputError("amplitudes: should be 'gaussian' or, without correlation, 'uniform'")
        self.mmse = (
            UniformMmse(sparsity, self.copies) if amplitudes == "uniform" else self.prior.mmse(self.copies)
        )
        self.rounds = 20_000 if amplitudes == "gaussian" else 400

    def least_lead(self, follower: float | None, low: float) -> float:
        """By whether the lead gets through: a follower at the sparsity converges, but only sublinearly.

        Without a `follower` rate, all have the lead's.
        """
        high, ones = 1.0, np.ones(len(self.copies))
        while high - low > RESOLUTION:
            rate = (low + high) / 2
            rates = np.array([rate, rate if follower is None else follower])[: len(ones)]
            network = rates, ones[:, None], 0 * ones, self.copies
            ended = evolve(self.mmse, self.prior, *network, self.rounds, 1e-7, THROUGH)
            low, high = (low, rate) if ended.variance[0] < 1e4 * THROUGH else (rate, high)
        return high
