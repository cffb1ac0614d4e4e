"""A user's denoiser: a function from all sensors' pseudo-data and their variances to estimates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints, shaped
from sensors.denoisers.protocol import Alone
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import Pooled
from sensors.state import Posterior, State

PROBE = 0.2  # noise deviations: wide enough to feel a jump, as in hard thresholding


class OwnDenoiser(Alone):
    """Unless the function has a `derivative`, its divergence comes from one random probe (Ramani, Blu and
    Unser, "Monte-Carlo SURE"). The probe is the same in every round, so that the rounds can converge."""

    def __init__(self, function: Callable[..., Any], prior: GaussianMixture, groups: VarianceGroups) -> None:
        self.function = function
        random, shape = np.random.default_rng(0), (len(prior.variances), prior.n)
        self.signs, self.turns = random.choice([-1.0, 1.0], shape), random.choice([1, 1j], shape)

    def posterior(self, state: State, pooled: Pooled, active: Ints) -> Posterior:
        z, variance = state.pseudo.mean, 1 / np.maximum(state.pseudo.precision[:, 0], 1e-100)

        def called(function: Callable[..., Any], pseudo: Floats, what: str = "answer") -> Floats:
            answer = function(pseudo.copy(), variance.copy())
            return shaped(answer, z.shape, f"the denoiser's {what}", np.isrealobj(z)).copy()

        mean = called(self.function, z)
        if hasattr(self.function, "derivative"):
            slopes = called(self.function.derivative, z, "derivative")
        else:
            probe = PROBE * np.sqrt(variance)[:, None] * self.signs * (1 if np.isrealobj(z) else self.turns)
            slopes = (called(self.function, z + probe) - mean) / probe
        return Posterior(mean[active], (np.maximum(slopes.real.sum(axis=1), 0) * variance)[active, None])
