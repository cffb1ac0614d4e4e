"""The vector-AMP step: an exact linear estimate, for matrices or lengths at which AMP's assumptions fail.

See Rangan, Schniter and Fletcher, "Vector Approximate Message Passing". Here each band has its own variance,
stated for columns of unit norm.
"""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.priors import GaussianMixture
from sensors.steps.linear import Iterative, linear_solvers
from sensors.steps.protocol import Acquisition

SLOWING, SLOWEST = 0.98, 0.25  # steps shorten in every round, which ends oscillations, down to this share


class VampStep:
    pseudo: Floats
    precision: Floats
    variance: Floats

    def __init__(self, data: Acquisition, prior: GaussianMixture, floor: Floats, damping: float) -> None:
        self.data, self.floor, self.pace = data, floor, np.full(len(floor), damping)
        self.slowest = min(damping, SLOWEST)
        cells, count = data.cells, len(data.power)
        self.column_power = np.repeat(data.power, cells.sizes, axis=1)
        self.sizes = np.maximum(cells.band_sums((data.power > 0) * 1.0 * cells.sizes), 1)
        self.band = np.repeat(cells.band, cells.sizes)
        self.solvers = linear_solvers(data, self.column_power)
        # Where the solver iterates, bands share their mean doubt: unequal ones would slow it greatly.
        # The first stays apart. It holds the constant, to which a matrix without signs is most sensitive.
        self.level = np.outer(
            [isinstance(s, Iterative) for s in self.solvers], np.arange(self.sizes.shape[1]) > 0
        )
        level_sizes = self.level * self.sizes
        self.level_shares = level_sizes / np.maximum(level_sizes.sum(axis=1, keepdims=True), 1)
        self.measurements = np.split(data.measurements, data.operator.starts[1:-1])
        self.noise_variance = 1e-3 * data.mean_square if data.noise is None else data.noise.copy()

        # What the denoiser knows beyond the pseudo-data: at first, the prior.
        everyone = np.arange(count)
        band_power = cells.band_sums(data.power * cells.sizes) / self.sizes
        widest = self._levelled(prior.total_variances.max(axis=-1) * band_power, everyone)
        self.guess = np.zeros((count, data.operator.n))
        self.doubt = self._levelled(prior.band_energy * band_power, everyone)
        self.most_doubt = widest + data.mean_square[:, None]
        self.pseudo, self.precision = np.zeros(self.guess.shape), np.zeros(data.power.shape)
        self.band_variance, self.variance = np.zeros(self.doubt.shape), np.maximum(data.mean_square, floor)
        self._estimate(everyone)

    def update(self, mean: Floats, variance: Floats, active: Ints) -> None:
        noise, most = self.band_variance[active], self.most_doubt[active]
        derivative = self.data.cells.band_sums(variance[active] * self.precision[active])
        slope: Floats = self._levelled(derivative / self.sizes[active], active)
        limit = np.minimum(most / (most + noise), 1 - 1e-12)
        # Torn between components, a band can be less sure than its pseudo-data. It then has nothing to add.
        pace = (slope < limit) * self.pace[active, None]
        slope = np.minimum(slope, limit)
        each = slope[:, self.band]
        guess = (mean[active] - each * self.pseudo[active]) / (1 - each)
        self.guess[active] += pace[:, self.band] * (guess - self.guess[active])
        spread = np.sqrt(self.doubt[active])
        self.doubt[active] = np.square(spread + pace * (np.sqrt(noise * slope / (1 - slope)) - spread))
        self.pace[active] = np.maximum(SLOWING * self.pace[active], self.slowest)
        for k in active:
            residual = self.measurements[k] - self.solvers[k].operator @ mean[k]
            self.variance[k] = max(residual @ residual / len(residual), self.floor[k])
        self._estimate(active)

    def noise(self, variance: Floats) -> Floats:
        return self.noise_variance

    def _levelled(self, by_band: Floats, sensors: Ints) -> Floats:
        mean = (self.level_shares[sensors] * by_band).sum(axis=1, keepdims=True)
        return np.where(self.level[sensors], mean, by_band)

    def _estimate(self, active: Ints) -> None:
        data = self.data
        for k in active:
            floor, power = self.floor[k], self.column_power[k]
            doubt = np.maximum(self.doubt[k], floor)
            noise = max(self.noise_variance[k], floor, 1e-13 * doubt.max())
            fit = self.solvers[k].solve(self.measurements[k], self.guess[k], doubt, noise)
            gain = np.maximum(fit.gain, 1e-200)
            self.pseudo[k] = self.guess[k] + fit.back / np.where(power > 0, power * gain[self.band], np.inf)
            self.band_variance[k] = np.maximum(1 / gain - doubt, floor)
            if data.noise is None:
                self.noise_variance[k] = min(noise * fit.noise_misfit, data.mean_square[k])
        self.precision[active] = data.power[active] / self.band_variance[active][:, data.cells.band]
