"""Learning a profile from a recording's training part."""

from typing import Any

import numpy as np
import scipy
from scipy import fft, sparse

from fusion.recordings.profile import SHORT, USELESS, Profile
from fusion.recordings.sweeping import foretell
from sensors.arrays import Floats, Ints, energy_of, row_squares
from sensors.compiled import serial_blas
from sensors.gaps import without_gaps

BLOCK, BLOCK_VALUES = 64, 2**24  # the most sensors in a block, and entries in all its covariances
ANCHORS = 40
RIDGES = 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0
LAGS, EM_STEPS = 14, 20
FEW = 100  # samples, whose extremes are about half of those to come
LATTICE = 0.05  # of the resolution: how far rounding to decimals or to float32 may have moved a value


@serial_blas()
def fit_profile(names: list[str], samples: Floats, windows: Floats, independent: float) -> Profile:
    """`windows` (windows, sensors, n) are centred, and as good as so many `independent` ones."""
    n, coefficients = windows.shape[2], fft.dct(windows, norm="ortho")
    absent = np.isnan(samples).all(axis=1)
    samples = np.where(absent[:, None], 0.0, samples)
    offsets = np.nanquantile(samples, 0.5, axis=1, method="lower")
    squares = np.square(coefficients)
    variances = (_smoother(np.arange(n), 0.5 + 0.012 * np.arange(n), n) @ squares.mean(axis=0).T).T
    silent = ~windows.any(axis=(0, 2))
    variances[silent] = (np.arange(n) + 2.0) ** -2 if silent.all() else np.median(variances[~silent], axis=0)
    variances = np.maximum(variances, 1e-14 * variances.max(axis=1, keepdims=True))
    energy = variances[:, 1:].sum(axis=1) / n
    variances[:, 0] = n * np.maximum(np.nanmean(np.square(samples - offsets[:, None]), axis=1), energy)

    means = np.nanmean(samples, axis=1)
    centred, blocks = samples - means[:, None], _blocks(windows, min(BLOCK, int((BLOCK_VALUES / n) ** 0.5)))
    anchors = np.unique(np.geomspace(1, n - 1, ANCHORS).round().astype(np.int64))
    slots, width = np.zeros(len(names), np.int64), np.bincount(blocks).max()
    correlations, covariance = np.zeros((len(names), len(anchors), width)), np.zeros((len(names), width))
    surprise, memory = np.empty((len(names), 2)), np.empty((len(names), 2, LAGS))
    for own in (np.flatnonzero(blocks == block) for block in np.unique(blocks)):
        slots[own] = np.arange(len(own))
        white = coefficients.T[:, own] / np.sqrt(variances[own].T[..., None])
        correlations[own, :, : len(own)] = _correlations(white, anchors, independent).swapaxes(0, 1)
        covariance[own, : len(own)], surprise[own], memory[own] = _regression(
            _short_gaps_bridged(centred[own]), energy[own]
        )

    resolution, rounding = np.transpose([lattice(*each) for each in zip(samples, offsets, strict=True)])
    changes = np.abs(np.diff(without_gaps(samples))).mean(axis=1)
    unseen = np.where(absent, 1e100, 1 + FEW / samples.shape[1])  # how far extremes may lie beyond these
    variations, surprise[:, 1] = squares.mean(axis=2), surprise[:, 1] * unseen
    extremes = np.nanmin(samples, axis=1), np.nanmax(samples, axis=1), variations.min(axis=0) / unseen**2
    return Profile(
        names,
        blocks,
        slots,
        anchors,
        correlations,
        np.ascontiguousarray(variances),
        _flatness(squares),
        offsets,
        means,
        covariance,
        resolution,
        rounding,
        np.where(silent, 0.1 * np.sqrt(energy), changes),
        np.column_stack([*extremes, np.maximum(variations.max(axis=0), energy) * unseen**2]),
        surprise,
        memory,
    )


def _smoother(centres: Ints, widths: Floats, n: int) -> Any:
    """Gaussian weights over the coefficients from 1 on, with a row for each centre.

    A wide kernel takes evenly spaced ones, so that the work stays linear in n.
    """
    offsets = np.maximum(widths / 16, 1)[:, None] * np.arange(-48, 49)
    places = np.rint(centres[:, None] + offsets).astype(np.int64)
    weights = np.exp(-np.square(offsets / widths[:, None]) / 2) * ((places > 0) & (places < n))
    rows, columns = np.nonzero(weights > 1e-3)
    weights = (weights / weights.sum(axis=1, keepdims=True))[rows, columns]
    return sparse.csr_array((weights, (rows, places[rows, columns])), shape=(len(centres), n))


def _correlations(white: Floats, anchors: Ints, independent: float) -> Floats:
    """From `white` (n, sensors, windows). Shrunk towards none, the more the fewer values they rest on."""
    n, count, widths = len(white), white.shape[1], 2 + 0.1 * anchors
    weights = _smoother(anchors, widths, n)
    used = np.unique(weights.indices)
    moments = (taken := white[used]) @ taken.mT
    found = (weights[:, used] @ moments.reshape(len(used), -1)).reshape(-1, count, count)
    sizes = np.maximum(np.sqrt(found.diagonal(0, 1, 2)), 1e-100)[..., None]
    found *= (0.99 - 0.2 * count / (count + 3.5 * widths * independent))[:, None, None] / sizes / sizes.mT
    return np.where(np.eye(count, dtype=bool), 1.0, found)


def _flatness(squares: Floats) -> Floats:
    """The geometric over the arithmetic mean of a spectrum in which every window counts the same."""
    n = squares.shape[2]
    shapes = np.einsum("wki,wk->ki", squares, 1 / len(squares) / np.maximum(squares.sum(axis=2), 1e-300))
    smooth = _smoother(np.arange(1, n), 2 + 0.012 * np.arange(1, n), n) @ shapes.T + 1e-30
    return np.asarray(np.exp(np.log(smooth).mean(axis=0)) / smooth.mean(axis=0))


def _blocks(windows: Floats, most: int) -> Ints:
    """Halve the sensors along their main difference until each part is small enough."""
    count = windows.shape[1]
    blocks, parts = np.zeros(count, np.int64), [np.arange(count)]
    if count > most:
        rows = windows.swapaxes(0, 1).reshape(count, -1)
        rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-100)
        likeness = np.abs(rows @ rows.T)
    while parts:
        if len(part := parts.pop()) <= max(most, 1):
            blocks[part] = part.min()
            continue
        own = likeness[np.ix_(part, part)]
        own = own - own.mean(axis=0) - own.mean(axis=1, keepdims=True) + own.mean()
        parts += np.array_split(part[np.argsort(np.linalg.eigh(own)[1][:, -1])], 2)
    return blocks


def _regression(centred: Floats, energy: Floats) -> tuple[Floats, Floats, Floats]:
    """The samples' covariance, with the ridge under which each half best foretells the other's sensors."""
    sizes = np.sqrt(np.maximum(np.nanmean(np.square(centred), axis=1), 0.5 * energy))
    halves, eye = np.array_split(centred / sizes[:, None], 2, axis=1), np.eye(len(centred))
    fitted = [_moments(half) for half in halves]
    _, covariance, rows = _moments(np.hstack(halves))
    others = [half - own[0] for half, own in zip(np.array_split(rows, 2, axis=1)[::-1], fitted, strict=True)]

    grams = [half @ half.T for half in others]

    def weights(ridge: float) -> list[Floats]:
        """From the samples to the errors, as each half has them."""
        return [p / np.diag(p)[:, None] for p in (np.linalg.inv(own[1] + ridge * eye) for own in fitted)]

    def loss(ridge: float) -> float:
        squares = sum(((w @ gram) * w).sum(axis=1) for w, gram in zip(weights(ridge), grams, strict=True))
        return float(np.log(np.maximum(squares, 0) / rows.shape[1] + 1e-12).sum())

    ridge = min(RIDGES, key=loss)
    error, alone = (
        np.hstack([w @ x for w, x in zip(weights(ridge), others, strict=True)][::-1]),
        np.hstack(others[::-1]),
    )
    useful = row_squares(error) < USELESS * row_squares(alone)
    covariance *= np.outer(useful, useful)
    np.fill_diagonal(covariance, np.maximum(np.diag(covariance), 1) + ridge)
    error[~useful] = alone[~useful]
    precision = np.linalg.inv(covariance)
    memory = np.stack([_memory(precision @ rows), _memory(rows)], axis=1)
    ratio = np.maximum(row_squares(error) / rows.shape[1] * np.diag(precision), 1)
    greatest = np.maximum(np.abs(error).max(axis=1), np.diag(precision) ** -0.5) * sizes
    return covariance * np.outer(sizes, sizes), np.column_stack([ratio, greatest]), memory


def _short_gaps_bridged(rows: Floats) -> Floats:
    """That leaves few patterns of gaps, each of which costs a solve."""
    if not (gaps := np.isnan(rows)).any():
        return rows
    return np.where(
        scipy.ndimage.binary_opening(gaps, np.ones((1, SHORT + 1), bool)), np.nan, without_gaps(rows)
    )


def _memory(rows: Floats) -> Floats:
    """From the mean squared change, which unlike products takes no harm from the ends."""
    rows = np.ascontiguousarray(rows)
    lags = [lag for lag in 2 ** np.arange(LAGS) if lag < rows.shape[1] / 2]
    changes = np.array(
        [[energy_of(row[lag:] - row[:-lag]) / (len(row) - lag) for lag in lags] for row in rows]
    )
    memory = 1 - changes / np.maximum(2 * rows.var(axis=1, keepdims=True), 1e-300)
    return np.pad(np.minimum.accumulate(np.maximum(memory, 0), axis=1), ((0, 0), (0, LAGS - len(lags))))


def _moments(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The means, the covariance, and the rows with their gaps foretold from the rest, as in EM."""
    gaps, filled, doubt = np.isnan(rows).T.copy(), without_gaps(rows).T.copy(), np.zeros(len(rows))
    for left in range(EM_STEPS if gaps.any() else 0, -1, -1):
        means = filled.mean(axis=0)
        covariance = (centred := filled - means).T @ centred / len(filled) + np.diag(doubt)
        if left:
            filled = np.where(gaps, 0.0, centred)
            precision = np.linalg.inv(covariance + RIDGES[2] * np.eye(len(rows)))
            doubt[:] = foretell(precision, filled, gaps).mean(axis=0)
            filled += means
    return means[:, None], covariance, filled.T


def lattice(samples: Floats, offset: float) -> tuple[float, float]:
    """The widest step of which all values are multiples from the offset, and how far they are from that."""
    values = np.unique(samples[~np.isnan(samples)] - offset)
    finest = max(float(np.ptp(values) or abs(offset) or 1) * 2.0**-24, abs(float(offset)) * 2.0**-48)
    steps = np.diff(values)
    least = float(steps[steps > 4 * finest].min(initial=np.inf))
    decimals = 10.0 ** np.arange(np.floor(np.log10(np.ptp(values) or finest)), np.log10(finest), -1)
    for step in [least] * (least < np.inf and len(values) > 1) + [d for d in decimals if d <= 1.001 * least]:
        if step == least and (multiples := np.rint(steps / step)).any():  # known only roughly so far
            step = float(np.ptp(values) / multiples.sum())
        if (off := float(np.abs(values - step * np.rint(values / step)).max())) < LATTICE * step:
            return step, max(2 * off, 1e-4 * step, finest / 2)
    return finest, 0.51 * finest
