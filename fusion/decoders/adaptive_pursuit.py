"""Adaptive Matching Pursuit: the likeliest signal under a spike-and-slab prior, found by greedy steps.

It minimises |y - A x|^2 + ridge |x|^2 + the sum of rho_i over the support, where rho_i follows from the
probability kappa_i that entry i is non-zero. With `sigma`, as published,

    rho_i = sigma^2 ln(2 pi sigma^2 (1 - kappa_i)^2 / (ridge kappa_i^2)).

That depends on the signal's units. By default the amplitudes are integrated out instead, which puts
1 + (the entry's signal-to-noise ratio) in place of 2 pi sigma^2 / ridge.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import logit

from fusion.decoders.base import Received
from fusion.decoders.columns import ColumnDecoder, Data, NonNegative, Positive
from fusion.decoders.defaults import REACH, SparseView, sparse_view
from fusion.decoders.message_passing import Joint
from fusion.decoders.stepwise import Search
from fusion.decoders.systems import Solution, System, separately
from fusion.reconstruction import Reconstruction
from sensors.arrays import Floats, Ints
from sensors.errors import InputError
from sensors.likelihoods import Gaussian
from sensors.measurements import Measurements
from sensors.operators.ensemble import Ensemble
from sensors.operators.stored import Stored
from sensors.priors.mixture import GaussianMixture

STEPS = 10  # for each measurement and entry, whichever are fewer
DOUBT = 1e-6  # AMP's belief rests on the same measurements, so it may not rule an entry in or out
START = Joint(step="amp", finish=False, damping=0.95, tolerance=0.03, max_rounds=60)
# A normal and a half-normal amplitude, as the shares, means and variances of a mixture.
SLABS = [(1, 0, 1)], [(0.25, 0.16, 0.011), (0.35, 0.6, 0.06), (0.4, 1.37, 0.27)]

Probability = Annotated[float, Field(ge=0, le=1)]
View = Callable[[], SparseView]


class AdaptivePursuit(ColumnDecoder):
    column_power = "optimal"

    penalty: Positive | None = None  # the cost of a non-zero
    ridge: NonNegative | None = None
    nonnegative: bool = False
    probabilities: Probability | list[Probability] | Literal["belief"] | None = None
    sigma: Positive | None = None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.penalty and (self.sigma or self.probabilities is not None):
            raise InputError("penalty sets the cost of a non-zero, so leave out probabilities and sigma")
        if self.sigma and self.ridge == 0:
            raise InputError("sigma needs a positive ridge")
        return self

    def solve(self, data: Data) -> Reconstruction:
        given = self.probabilities
        if isinstance(given, list) and len(given) != data.n:
            raise InputError(f"probabilities must be one number, or {data.n}: one for each position")
        if given == "belief":
            found = Joint().decode(data.received)
            given = None if found.failed else np.clip(np.asarray(found.support), DOUBT, 1 - DOUBT).tolist()
        probabilities = None if given is None else np.full(data.n, given, dtype=float)
        return separately(data, lambda data, system: self._solve(data, system, probabilities))

    def _solve(self, data: Data, system: System, probabilities: Floats | None) -> Solution:
        seen = cache(partial(sparse_view, data, system))  # only if needed, since it may have to be learned
        ridges = self._ridges(seen, system)
        if self.penalty:
            probabilities, costs = np.ones(data.n), np.full(data.n, self.penalty)
        else:
            probabilities = seen().probabilities if probabilities is None else probabilities
            costs = self._costs(seen, system, probabilities, ridges)
        search = Search(system, ridges, costs, self.nonnegative)
        search.begin(self._start(data.received, system, probabilities))
        steps, most = 0, STEPS * min(system.matrix.shape) + np.count_nonzero(costs == 0)
        while steps < most and search.step():
            steps += 1
        return Solution(search.amplitudes, bool(steps < most), steps)

    def _start(self, received: Received, system: System, probabilities: Floats) -> Ints:
        """The columns that a short run of AMP finds likely, likeliest first; none if it diverges.

        From an empty start, greedy steps end in a poor local minimum in a few trials of a hundred.
        Only the ratios of the probabilities count: their level is the prior's, or else is learned.
        """
        (m, n), starts = system.matrix.shape, np.array([0, len(system.y)])
        known = received.known and 1 <= received.prior.support_size <= REACH * min(m, n)
        level = received.prior.support_size / n if known else min(m / n, 1) / 4
        square, (shares, means, variances) = system.energy / (level * n), np.array(SLABS[self.nonnegative]).T
        parts = (
            square * variances[None, None],
            np.zeros((1, 1, len(means), 0)),
            square**0.5 * means[None, None],
        )
        prior = GaussianMixture(np.array([0, n]), level * shares[None], *parts)
        chances = np.clip(probabilities * level / max(probabilities.mean(), 1e-300), 1e-100, 0.999)
        equations = Stored(system.unit, starts), Gaussian(system.y, starts, None)
        data = Measurements(Ensemble(None, (n,)), *equations, prior.edges, np.ones((1, 1)))
        found = START.decode(Received(data, prior, known, log_odds=logit(chances) - logit(level)))
        belief = np.asarray(found.support) * (found.status != "diverged")
        return np.argsort(-belief)[: min(np.count_nonzero(belief > 0.5), 3 * m // 4)]

    def _ridges(self, view: View, system: System) -> Floats:
        """For the amplitudes of unit columns."""
        if self.ridge is not None:
            return self.ridge * np.square(system.inverse_norms)
        seen = view()
        noise = seen.noise if self.sigma is None else self.sigma**2
        return noise / np.maximum(seen.variances, 1e-12 * noise)

    def _costs(self, view: View, system: System, probabilities: Floats, ridges: Floats) -> Floats:
        if sigma := self.sigma:
            noise, spread = sigma**2, 2 * np.pi * sigma**2 / np.maximum(ridges * system.squared_norms, 1e-300)
        else:
            seen = view()
            noise, spread = seen.noise, 1 + seen.variances / seen.noise
        # An entry of negative cost belongs to the best support whatever its amplitude: it is simply free.
        costs: Floats = np.maximum(noise * (np.log(spread) - 2 * logit(probabilities)), 0)
        return costs
