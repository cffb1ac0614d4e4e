"""State evolution of vector AMP on coupled matrices, with a variance for each block."""

from functools import partial
from typing import Any

import numpy as np

from csnet.theory.evolution import EXACT, Evolution
from sensors.arrays import Floats
from sensors.compiled import kernel
from sensors.likelihoods import NOISE_FLOOR
from sensors.operators.coupled import Coupling
from sensors.priors.mixture import GaussianMixture, MmseFunction

LEAST, MOST, POINTS = -8.0, 38.0, 461  # of a table, over the log of the precision times the energy


def block_mmse(prior: GaussianMixture, copies: Floats, blocks: int, support_known: bool) -> MmseFunction:
    """For a prior of one band, in so many blocks. That of equal sensors is read from a table."""
    if len(copies) > 1:
        return _tiled(prior, blocks).mmse(copies, support_known)
    precision = np.exp(np.linspace(LEAST, MOST, POINTS)) / max(prior.energy[0], 1e-300)
    error = _tiled(prior, POINTS).mmse(copies, support_known)(precision[None]).sum(axis=(0, 1))
    return partial(_interpolated, np.log(np.maximum(error, 1e-300)), float(np.log(precision[0])))


def evolve_coupled(
    mmse: MmseFunction,
    coupling: Coupling,
    energy: Floats,
    rates: Floats,
    noise: Floats,
    copies: Floats,
    rounds: int,
    tolerance: float,
) -> Evolution:
    """`noise` is over each sensor's power. It ends once no variance falls by the share `tolerance`."""
    parts, history = np.outer(energy, np.ones(coupling.blocks))[None], np.empty(rounds + 1)
    floor, precision = np.maximum(NOISE_FLOOR * (noise + energy / rates), 1e-100), np.zeros(parts.shape[1:])
    rows = coupling.shares * coupling.blocks
    fixed = coupling.weights, rows, coupling.reach, rates, noise, floor, copies / copies.sum()
    for round in range(rounds + 1):
        history[round], fall = _renew(parts, fixed, precision)
        if fall <= tolerance or round == rounds:
            break
        parts = mmse(precision)
    mse = parts.sum(axis=0).mean(axis=1)
    mse[(noise == 0) & (mse <= EXACT * energy)] = 0.0
    return Evolution(mse, history[: round + 1].copy(), (1 / precision).mean(axis=1))


def _tiled(prior: GaussianMixture, count: int) -> GaussianMixture:
    parts = (part.repeat(count, axis=1) for part in (prior.variances, prior.factors, prior.means))
    return GaussianMixture(np.arange(count + 1), prior.weights.repeat(count, axis=0), *parts)


@kernel
def _interpolated(table: Floats, first: float, precision: Floats) -> Floats:
    error = np.empty((1, *precision.shape))
    for block, value in enumerate(precision[0]):
        place = max((np.log(value) - first) * (POINTS - 1) / (MOST - LEAST), 0.0)
        below = min(int(place), POINTS - 2)
        error[0, 0, block] = np.exp(table[below] + (place - below) * (table[below + 1] - table[below]))
    return error


@kernel
def _renew(parts: Floats, fixed: Any, precision: Floats) -> tuple[float, float]:
    """Renew the `precision` from the denoiser's errors. Gives their mean, and its greatest relative rise."""
    weights, rows, reach, rates, noise, floor, shares = fixed
    blocks, mean, rise = precision.shape[1], 0.0, 0.0
    extrinsic, gain = np.empty(blocks), np.empty(blocks)
    for k in range(len(rates)):
        for c in range(blocks):
            error = parts[0, k, c] + (parts[1, k, c] if len(parts) > 1 else 0.0)
            extrinsic[c], gain[c] = max(error / max(1 - error * precision[k, c], 1e-9), floor[k]), 0.0
            mean += shares[k] * error / blocks
        for r in range(blocks + 1):
            met, spread = range(max(r - reach, 0), min(r + 2, blocks)), max(noise[k], floor[k])
            for c in met:
                spread += weights[r, c] * extrinsic[c] / rates[k]
            for c in met:
                gain[c] += rows[r] * weights[r, c] / spread
        for c in range(blocks):
            new = 1 / max(1 / gain[c] - extrinsic[c], floor[k])
            rise, precision[k, c] = max(rise, 1 - precision[k, c] / new), new
    return mean, rise
