"""Predictions and rates where sensors send chosen coefficients. The error follows without any iteration."""

from functools import cached_property, lru_cache

import numpy as np

from csnet.planning.finite_size import FiniteSize
from csnet.theory.evolution import Evolution
from fusion.recordings import coefficients
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Mask
from sensors.streams import Purpose, Streams

PEAK = 2.5  # a window's greatest squared value over the 3-norm of its variances
LOSSES = 4  # patterns of lost values over which a prediction is averaged


class Chosen(FiniteSize):
    def chosen(self, rates: Floats) -> Mask:
        """(sensors, n). Rates count the mean too."""
        counts = np.clip(np.rint(rates * self.problem.n) - 1, 1, self.problem.n - 1)
        return _chosen(self._profile.hedged, *map(tuple, (self._weights, self._noise(counts), counts)))

    def gains(self, rates: Floats) -> Floats:
        """(sensors, n): what each coefficient is worth, with the noise that goes with these rates."""
        return coefficients.gains(self._profile.hedged, self._weights, self._noise(rates * self.problem.n))

    def evolve(
        self, rates: Floats, deviations: float = 0.0, *, support_known: bool = False, exact: bool = False
    ) -> Evolution:
        problem, profile, chosen = self.problem, self._profile, self.chosen(rates)
        share = chosen.mean(axis=1)
        gains = np.repeat(self.power, np.diff(problem.prior.edges), axis=1) / share[:, None]
        peak = PEAK * np.linalg.norm(gains * profile.variances * chosen, 3, axis=1)
        noise = problem.noise_at(share) + (problem.bits > 0) * peak * 4.0**-problem.bits / 3
        random, errors = Streams(0).of(Purpose.LINK), []
        # A search spreads the windows that are lost whole over all others.
        lost = 1 - self.arriving(rates, 0) if exact else problem.lost
        for _ in range(LOSSES if self.lossy else 1):
            sent = chosen & (gains > 0) & (random.random(chosen.shape) >= lost[:, None])
            each = np.where(sent, noise[:, None] / np.where(sent, gains, 1), np.inf)
            errors.append(coefficients.conditioned(profile, np.zeros(chosen.shape), each)[1].mean(axis=1))
        mse = np.mean(errors, axis=0)
        mse = self.with_missing(mse, rates, exact) if exact else mse
        return Evolution(mse, np.array([problem.prior.energy.mean(), mse.mean()]), noise)

    def _noise(self, counts: Floats) -> Floats:
        """On a coefficient, in the units of the hedged profile."""
        rates, profile = counts / self.problem.n, self._profile
        return (
            self.problem.noise_at(rates) * rates / self.problem.power * profile.hedged.energy / profile.energy
        )

    @property
    def _profile(self) -> Profile:
        assert self.problem.profile
        return self.problem.profile

    @cached_property
    def _weights(self) -> Floats:
        """Of each sensor's error: against its target, where reaching that is all that counts."""
        problem, energy = self.problem, self._profile.hedged.energy
        if problem.budget is not None or problem.target is None:
            return np.full(problem.count, 1 / energy.mean())
        return 1 / (energy * np.minimum(problem.target, 1.0))


@lru_cache(maxsize=4)  # the same rates are tried at many bits
def _chosen(profile: Profile, weights: tuple[float], noise: tuple[float], counts: tuple[float]) -> Mask:
    return coefficients.chosen(profile, np.array(weights), np.array(noise), np.array(counts, np.int64))
