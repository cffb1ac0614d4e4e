"""A node bridges a gap by a straight line, and a decoder takes that line's error out again."""

import numpy as np

from sensors.arrays import Floats, Mask, energy_of
from sensors.bases import Basis
from sensors.measurements import Measurements
from sensors.priors.mixture import GaussianMixture
from sensors.steps.linear import solved_directly

PROBES, SLIGHT = 4, 0.2  # signals that the lines are tried on, and the error that is not worth a solve
UNKNOWN = 0.5  # of that error: where so much would stay, its estimate is more the prior's than the data's
JITTER = 1e-9  # of a measurement's variance, as noise: rows may depend on each other
ROUNDED = 0.2  # of the energy that was not sent: what its code may be out by


def without_gaps(samples: Floats) -> Floats:
    """With straight lines across each gap. A sensor with no value at all reads zero."""
    gaps = np.isnan(samples).reshape(len(samples), -1)
    if not gaps.any():
        return samples
    filled, times = np.nan_to_num(samples).reshape(gaps.shape), np.arange(gaps.shape[1])
    for row, missing in zip(filled, gaps, strict=True):
        if not missing.all():
            row[missing] = np.interp(times[missing], times[~missing], row[~missing])
    return filled.reshape(samples.shape)


def unbridge(data: Measurements, prior: GaussianMixture, gaps: Mask) -> Floats:
    """Take from `data` what the lines across these `gaps` have added. Gives what they add to each mean."""
    likelihood, basis, n = data.likelihood, data.ensemble.basis, gaps.shape[1]
    assert basis
    variances = data.with_free_level(prior).band_energy.repeat(np.diff(prior.edges), axis=1)
    signs = np.sign(np.random.default_rng(0).standard_normal((PROBES, n)))
    added, levels = np.zeros(len(likelihood.values)), np.zeros(len(gaps))
    for k in np.flatnonzero(gaps.any(axis=1)).tolist():
        times, m = np.flatnonzero(gaps[k]), likelihood.counts[k]
        solvable = 2 * len(times) <= min(m, n) and solved_directly(m, n)
        if not (solvable and _matters(basis, variances[k], signs, gaps[k], m)):
            continue
        impulses, matrix = np.equal.outer(times, np.arange(n)) * 1.0, data.matrix(k)
        spikes, misses = basis.analyse(impulses - 1 / n), basis.analyse(_lines(gaps[k]) - impulses)
        errors, left = _errors(data, k, matrix, variances[k], spikes, misses)
        if left < UNKNOWN:
            added[slice(*likelihood.starts[k : k + 2])] = matrix @ (coefficients := errors @ spikes)
            levels[k], data.bridged[k] = errors.sum() / n, left * data.bridged[k]
            if data.unsent is not None:
                unsent = data.unsent[k] - np.square(coefficients) @ ~matrix.any(axis=0)
                data.unsent[k] = max(unsent, ROUNDED * data.unsent[k])
    data.likelihood = likelihood.less(added)
    return levels


def _matters(basis: Basis, variances: Floats, signs: Floats, gaps: Mask, m: int) -> bool:
    """Whether the lines err on signals of this spectrum, beside what its `m` greatest entries leave."""
    drawn = basis.synthesise(signs * np.sqrt(variances))
    error = energy_of((without_gaps(np.where(gaps, np.nan, drawn)) - drawn).ravel()) / PROBES
    return bool(error > SLIGHT * np.sort(variances)[:-m].sum())


def _lines(gaps: Mask) -> Floats:
    """(missing, n): from the samples to the lines' values."""
    known = np.flatnonzero(~gaps)
    places = np.interp(np.flatnonzero(gaps), known, np.arange(len(known)))
    weights = np.zeros((len(places), len(gaps)))
    weights[:, known] = np.maximum(1 - abs(places[:, None] - np.arange(len(known))), 0)
    return weights


def _errors(
    data: Measurements, sensor: int, matrix: Floats, variances: Floats, spikes: Floats, misses: Floats
) -> tuple[Floats, float]:
    """The mean of `e = misses c` given `y = A (c + spikes' e) + w`, and the share of its variance left.

    The measurements' covariance changes by a low rank, so Woodbury's identity gives both.
    """
    likelihood, count = data.likelihood, len(spikes)
    assert likelihood.noise is not None
    signal = np.square(matrix) @ variances
    noise = likelihood.noise[sensor] + JITTER * signal + 1e-300
    effects = matrix @ np.vstack([spikes, misses * variances]).T
    if data.ensemble.selects:
        weighted = effects / (signal + noise)[:, None]
    else:
        weighted = np.linalg.solve((matrix * variances) @ matrix.T + np.diag(noise), effects)
    system = weighted.T @ effects + np.eye(2 * count, k=count) + np.eye(2 * count, k=-count)
    system[count:, count:] -= (before := (misses * variances) @ misses.T)
    inverse = np.linalg.inv(system)[:count]
    left = max(inverse.trace() / before.trace(), 0.0)
    return inverse @ (likelihood.vectors[sensor] @ weighted), left
