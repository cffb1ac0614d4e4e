"""The vector-AMP step: an exact linear estimate, for matrices or lengths at which AMP's assumptions fail.

See Rangan, Schniter and Fletcher, "Vector Approximate Message Passing". Here each band has its own variance,
stated for columns of unit norm.
"""

from typing import NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints, energy_of
from sensors.compiled import kernel, mapped
from sensors.measurements import Measurements
from sensors.method import Method
from sensors.priors.mixture import GaussianMixture
from sensors.quantiser import Quantised
from sensors.state import PseudoData, State, merged
from sensors.steps.linear import Diagonal, Iterative, linear_solver

SLOWING, SLOWEST = 0.97, 0.25  # steps shorten while progress stalls, which ends oscillations
FALLING = 0.999
COARSE = 1e-3  # a quantiser's share of the measurements, above which its new values cannot wait a round


class Memory(NamedTuple):
    extrinsic_mean: Floats  # (sensors, n): what the denoiser knows beyond the pseudo-data
    extrinsic_variance: Floats  # (sensors, bands)
    damping: Floats  # (sensors,)
    noise: Floats  # (sensors,): on a measurement
    pseudo_variance: Floats  # (sensors, bands)
    values: Floats  # (sensors, the most measurements): the next step's, where they are linearised
    lowest: Floats  # (sensors,): the least sum of the pseudo-data's variances so far
    surprise: Floats  # (sensors,)


class VampStep:
    exact = True

    def __init__(self, data: Measurements, prior: GaussianMixture, method: Method) -> None:
        self.data, self.floor = data, data.floor(prior)
        self.damping, self.learns, self.slack = method.damping, method.learn, method.slack
        groups, everyone = data.groups, np.arange(len(data.power))
        self.edges = groups.edges * (1 if data.likelihood.real else 2)  # of the real numbers, for the kernels
        self.sizes = np.maximum(groups.band_sums((data.power > 0) * 1.0 * groups.sizes), 1)
        self.slowest = 1.0 if data.ensemble.travels else SLOWEST
        self.solvers = [
            linear_solver(data, k, power.repeat(groups.sizes)) for k, power in enumerate(data.power)
        ]
        self.threaded = data.ensemble.name != "own"  # a user's operator may not bear two threads
        # Where the solver iterates, bands share their mean variance: unequal ones would slow it greatly.
        # The first stays apart. It holds the constant, to which a matrix without signs is most sensitive.
        iterates = [isinstance(solver, Iterative) for solver in self.solvers]
        self.level = np.outer(iterates, np.arange(self.sizes.shape[1]) > 0)
        # Orthogonal rows need one variance in each of their blocks.
        self.level[[isinstance(solver, Diagonal) and len(solver.sizes) == 1 for solver in self.solvers]] = (
            True
        )
        level_sizes = self.level * self.sizes
        self.level_shares = level_sizes / np.maximum(level_sizes.sum(axis=1, keepdims=True), 1)
        band_power = groups.band_sums(data.power * groups.sizes) / self.sizes
        self.first_variance = self._levelled(prior.band_energy * band_power, everyone)
        self.most_variance = self._levelled(prior.mean_squares.max(axis=-1) * band_power, everyone)
        self.most_variance += data.likelihood.mean_square[:, None]

    def start(self) -> tuple[PseudoData, Memory]:
        likelihood, count = self.data.likelihood, len(self.floor)
        zeros, damping = (
            np.zeros((count, self.data.operator.n), likelihood.values.dtype),
            np.full(count, self.damping),
        )
        noise = 1e-3 * likelihood.mean_square if likelihood.noise is None else likelihood.noise
        values = np.zeros((count, likelihood.counts.max()), zeros.dtype)
        values[np.arange(values.shape[1]) < likelihood.counts[:, None]] = likelihood.values
        first = np.arange(count), zeros, zeros.copy(), self.first_variance.copy()
        return self._estimate(*first, damping, noise, values, np.full(count, np.inf))

    def update(self, state: State, active: Ints) -> tuple[PseudoData, Memory]:
        rows = active if len(active) < len(self.floor) else slice(None)  # which copies nothing
        old, estimates = Memory._make(part[rows] for part in state.memory), state.posterior.mean[rows]
        derivative = self.data.groups.band_sums((state.posterior.variance * state.pseudo.precision)[active])
        slope: Floats = self._levelled(derivative / self.sizes[active], active)
        most = self.most_variance[active]
        limit = np.minimum(most / (most + old.pseudo_variance), 1 - 1e-12)
        # Torn between components, a band can be less sure than its pseudo-data. It then has nothing to add.
        share, slope = (slope < limit) * old.damping[:, None], np.minimum(slope, limit)
        mean, spread = old.extrinsic_mean, np.sqrt(old.extrinsic_variance)
        self._combine(mean, 1 - share, estimates, share / (1 - slope))
        self._combine(mean, np.ones(share.shape), state.pseudo.mean[rows], -share * slope / (1 - slope))
        # Under a prior that is being learned, its variance must still grow, or it is stuck for good.
        share = old.damping[:, None] if self.learns else share
        spread += share * (np.sqrt(old.pseudo_variance * slope / (1 - slope)) - spread)
        # The residual can rise for dozens of steps while the error falls, so the variance must agree.
        total = (old.pseudo_variance * self.sizes[active]).sum(axis=1)
        stalls = (state.progress.stalled[active] > 0) & (total > FALLING * old.lowest)
        damping = np.maximum(SLOWING**stalls * old.damping, min(self.damping, self.slowest))
        lowest = np.minimum(total, old.lowest)
        pseudo, new = self._estimate(
            active, estimates, mean, np.square(spread), damping, old.noise, old.values, lowest
        )
        return pseudo, merged(state.memory, active, new)

    def noise(self, state: State) -> Floats:
        return np.asarray(state.memory.noise)

    def surprise(self, state: State) -> Floats:
        return np.asarray(state.memory.surprise)

    def _combine(self, first: Floats, own: Floats, second: Floats, other: Floats) -> None:
        """`first = own * first + other * second`, with factors for each band or for each group."""
        groups = self.data.groups
        own, other = (
            part if part.shape[1] == len(groups.band) else part.take(groups.band, 1) for part in (own, other)
        )
        _combine(first.view(float), own, second.view(float), other, self.edges)

    def _levelled(self, by_band: Floats, sensors: Ints) -> Floats:
        mean = (self.level_shares[sensors] * by_band).sum(axis=1, keepdims=True)
        return np.where(self.level[sensors], mean, by_band)

    def _estimate(
        self,
        active: Ints,
        estimates: Floats,
        mean: Floats,
        variance: Floats,
        damping: Floats,
        noise: Floats,
        values: Floats,
        lowest: Floats,
    ) -> tuple[PseudoData, Memory]:
        """The linear estimate from this extrinsic `mean` and `variance`, less what those already say."""
        data, likelihood, floor = self.data, self.data.likelihood, self.floor[active]
        floored = np.maximum(variance, floor[:, None])
        assumed = np.maximum(np.maximum(noise, floor), 1e-13 * floored.max(axis=1))
        z, gain, noise = np.empty_like(mean), np.empty(variance.shape), noise.copy()
        residual = np.empty(len(active))

        def estimate(place: int) -> None:
            k = active[place]
            y, solver = values[place, : likelihood.counts[k]], self.solvers[k]
            fit = solver.solve(y, mean[place], floored[place], assumed[place])
            left = fit.misfit or energy_of(likelihood.vectors[k] - solver.operator @ estimates[place])
            residual[place], spread = left / len(y), len(y) / fit.trace
            if isinstance(likelihood, Quantised):
                others = y - spread * fit.weighted, max(spread - assumed[place], 1e-3 * spread)
                new, added = likelihood.linearised(int(k), *others)
                y += damping[place] * (new - y)
                noise[place] += damping[place] * (max(added, self.slack * spread) - noise[place])
                if likelihood.added[k] > COARSE * likelihood.squares[k]:
                    assumed[place] = max(noise[place], floor[place])
                    fit = solver.solve(y, mean[place], floored[place], assumed[place])
            elif self.slack and likelihood.noise is not None:
                wanted = max(likelihood.noise[k], self.slack * spread)
                noise[place] += damping[place] * (wanted - noise[place])
            if likelihood.noise is None and not isinstance(likelihood, Quantised):
                learned = assumed[place] * energy_of(fit.weighted) / fit.trace
                noise[place] = min(learned, likelihood.mean_square[k])
            z[place], gain[place] = fit.correlation, np.maximum(fit.gain, 1e-200)

        mapped(estimate, range(len(active)), 30 * mean.size * self.threaded)
        # Seen through the columns, since rows that depend on each other always agree.
        surprise = _unit_energy(z.view(float), data.power[active], self.edges)
        surprise /= (gain * self.sizes[active]).sum(axis=1)
        scale = data.power[active] * gain.take(data.groups.band, axis=1)
        self._combine(z, 1 / np.where(scale > 0, scale, np.inf), mean, np.ones(scale.shape))
        pseudo_variance = np.maximum(1 / gain - floored, floor[:, None])
        precision = data.power[active] / pseudo_variance.take(data.groups.band, axis=1)
        pseudo = PseudoData(z, precision, np.maximum(residual, floor))
        return pseudo, Memory(mean, variance, damping, noise, pseudo_variance, values, lowest, surprise)


@kernel
def _combine(first: Floats, own: Floats, second: Floats, other: Floats, edges: Ints) -> None:
    for k in range(len(first)):
        for g in range(len(edges) - 1):
            changed, added = first[k, edges[g] : edges[g + 1]], second[k, edges[g] : edges[g + 1]]
            kept, gain = own[k, g], other[k, g]
            for i in range(len(changed)):
                changed[i] = kept * changed[i] + gain * added[i]


@kernel
def _unit_energy(correlation: Floats, power: Floats, edges: Ints) -> Floats:
    """Of each sensor's correlation with columns of unit norm."""
    energy = np.zeros(len(correlation))
    for k in range(len(correlation)):
        for g in np.flatnonzero(power[k]):
            part, total = correlation[k, edges[g] : edges[g + 1]], 0.0
            for i in range(len(part)):
                total += part[i] * part[i]
            energy[k] += total / power[k, g]
    return energy
