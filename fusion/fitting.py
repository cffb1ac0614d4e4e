"""Fitting a prior to training signals: in each band, a Gaussian scale mixture across the sensors."""

from dataclasses import replace
from functools import reduce

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.bases import smooth_spectrum
from sensors.compiled import mapped, serial_blas
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import LEAST_LOG_ODDS

COMPONENTS = 3
MAX_RANK = 4
FEW = 100  # sensors
GENERIC = {  # components' weights and variances, and the common factor's loading, by a window's dimensions
    1: ([0.6, 0.3, 0.1], [1, 10, 64], 0.8),
    2: ([0.7, 0.24, 0.06], [1, 40, 1000], 0.99),
}
MAX_SAMPLES, MAX_VALUES = 20_000, 400_000  # of a band; more add time and no accuracy
MORE_BANDS, WORTH = 16, 0.7  # the most cuts, and what each must gain over the root of its band's length


def fit_prior(coefficients: Floats, edges: Ints, components: int = COMPONENTS) -> GaussianMixture:
    """The prior that explains `coefficients` (windows, sensors, n)."""
    sensors = coefficients.shape[1]
    rank = min(sensors - 1, MAX_RANK)
    weights = np.empty((len(edges) - 1, components))
    variances = np.empty((sensors, *weights.shape))
    factors = np.empty((*variances.shape, rank))
    spectra = np.einsum("wki,wki->ki", coefficients, coefficients) / len(coefficients)
    rounding = 1e-9 * np.sqrt(spectra.mean(axis=1))
    whitening = 1 / np.where(spectra > np.square(rounding)[:, None], spectra, np.inf)
    loudness = np.einsum("wki,wki,ki->w", coefficients, coefficients, whitening) + 1e-100
    most = min(MAX_SAMPLES, max(MAX_VALUES // sensors, MAX_SAMPLES // 4))

    def fit(band: int) -> None:
        start, stop = edges[band : band + 2]
        count = len(coefficients) * (stop - start)
        drawn = (
            np.random.default_rng(0).choice(count, most, replace=False) if count > most else np.arange(count)
        )
        windows, places = np.divmod(np.sort(drawn), stop - start)
        samples = coefficients[windows, :, start + places]
        size = np.sqrt(np.mean(np.square(samples), axis=0))
        size[size < rounding] = 0.0  # such as the constant, once the mean is gone
        weights[band], scales, own, loadings = _scale_mixture(
            samples / np.where(size > 0, size, 1.0), loudness[windows], rank, components
        )
        variances[:, band] = np.outer(own * size**2, scales)
        factors[:, band] = (loadings * size[:, None])[:, None, :] * np.sqrt(scales)[:, None]

    with serial_blas():
        mapped(fit, range(len(weights))[::-1], 10 * coefficients.size)
    prior = GaussianMixture(edges, weights, variances, factors)
    if rounding.any() and not rounding.all():  # a sensor that was silent in training may not stay so
        variances = np.where(
            rounding[:, None, None] > 0, variances, np.median(prior.total_variances[rounding > 0], axis=0)
        )
    return replace(prior, variances=variances)


def with_lines(edges: Ints, coefficients: Floats) -> Ints:
    """With bands cut further where a spectral line stands out in both halves of the windows."""
    if len(coefficients) < 2:
        return edges
    power = np.array([np.square(half).mean(axis=0) for half in np.array_split(coefficients, 2)])
    power /= np.maximum(power.sum(axis=2, keepdims=True), 1e-300)
    sums, cuts = np.pad(np.cumsum(power, axis=2), ((0, 0), (0, 0), (1, 0))), set(edges.tolist())

    def cost(start: Ints, stop: Ints) -> Floats:
        """Minus twice the log likelihood of a window's band, under the level that the other half has."""
        level = np.maximum(sums[..., stop] - sums[..., start], 1e-14) / (stop - start)
        return np.asarray((stop - start) * (np.log(level) + level[::-1] / level).mean(axis=(0, 1)))

    for _ in range(MORE_BANDS):
        known = np.array(sorted(cuts))
        if not len(places := np.setdiff1d(np.arange(1, edges[-1]), known)):
            break
        start, stop = (known[np.searchsorted(known, places) + side] for side in (-1, 0))
        gains = (cost(start, stop) - cost(start, places) - cost(places, stop)) / np.sqrt(stop - start)
        if gains.max() < WORTH:
            break
        cuts.add(int(places[gains.argmax()]))
    return np.array(sorted(cuts))


def generic_prior(edges: Ints, sensors: int, dimensions: int, energy: float) -> GaussianMixture:
    """Where learning starts for an unknown real signal, which is taken to be smooth."""
    level = smooth_spectrum(edges, dimensions)
    chances, scales, common = map(np.array, GENERIC[dimensions])
    weights, scales = np.tile(chances, (len(level), 1)), scales / (chances @ scales)
    total = np.outer(level, scales) * energy * edges[-1] / (level @ np.diff(edges))
    # One factor for what all sensors share, and a weak one along which they may come to differ.
    apart = np.sqrt(1 - common**2) / 2 * np.linspace(-1, 1, sensors)
    loadings = np.column_stack([np.full(sensors, common), apart])[:, : sensors - 1]
    own = 1 - np.square(loadings).sum(axis=1)
    return GaussianMixture(
        edges, weights, own[:, None, None] * total, loadings[:, None, None] * np.sqrt(total)[..., None]
    )


def _scale_mixture(
    samples: Floats, loudness: Floats, rank: int, components: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """EM for samples that are N(0, scale * (diag(own) + loadings loadings')), with one of a few scales.

    Each is brought to one `loudness`, and weighs by its own. That keeps the variances; and quiet windows do
    not pass for sparsity, which no loud one has.
    """
    loudness = loudness / loudness.mean()
    samples = samples / np.sqrt(loudness)[:, None]
    count, sensors = samples.shape
    weights, scales = np.full(components, 1 / components), np.geomspace(0.2, 5, components)
    inverse_scale, own = np.ones(count), np.full(sensors, 0.1)
    span: Floats = np.random.default_rng(0).normal(size=(sensors, min(2 * rank, sensors)))
    samples = samples.astype(np.float32)  # far finer than what is estimated from them, and twice as fast
    squares, least = np.square(samples), 0.1 * sensors / (count + sensors)
    for _ in range(12):
        shares = (loudness * inverse_scale / count).astype(np.float32)
        own, loadings, span = _factor(samples, shares, shares @ squares, own, span, rank, least)
        pulled = loadings / own[:, None]
        along = np.square(samples @ pulled.astype(np.float32))  # the factors are orthogonal
        explained = along @ (1 / (1 + (pulled * loadings).sum(axis=0)))
        distance = np.maximum(squares @ (1 / own).astype(np.float32) - explained, 0) / sensors
        for _ in range(3):
            log_odds = (np.log(weights) - sensors / 2 * np.log(scales))[:, None]
            labels = log_odds - np.outer(sensors / 2 / scales, distance)
            np.exp(np.maximum(labels - labels.max(axis=0), LEAST_LOG_ODDS), out=labels)
            labels /= labels.sum(axis=0)
            members, sums = labels @ loudness + 1e-3, labels @ (loudness * distance) + 1e-3 * scales
            weights, scales = members / members.sum(), sums / members
            scales = np.maximum(scales, 1e-6 * scales.max())
        inverse_scale = (1 / scales) @ labels
    # Keep each sensor's mean square, which heavy tails would otherwise lose.
    size = np.sqrt((weights @ scales) * (own + np.square(loadings).sum(axis=1)))
    return weights, scales, own / size**2, loadings / size[:, None]


def _factor(
    samples: Floats, shares: Floats, total: Floats, own: Floats, span: Floats, rank: int, least: float
) -> tuple[Floats, Floats, Floats]:
    """Steps of factor analysis of the samples' moments under these `shares`, whose diagonal is `total`.

    No sensor's own share falls below `least`. The leading eigenvectors are followed by subspace iteration
    from `span`, in time linear in the sensors.
    """
    total, loadings = np.maximum(total, 1e-12, dtype=float), np.zeros((len(own), 0))
    if not rank:
        return total, loadings, span
    weighted = samples * shares[:, None]
    # Where the sensors are few, the moments themselves are cheaper than so many products.
    parts = [samples.T @ weighted] if len(own) <= FEW else [weighted, samples.T]

    def whitened(span: Floats, root: Floats) -> Floats:
        return reduce(lambda right, left: left @ right, parts, (span / root).astype(np.float32)) / root

    for _ in range(3):
        if loadings.size:
            own = np.maximum(total - np.square(loadings).sum(axis=1), least * total)
        root = np.sqrt(own)[:, None]
        span = np.linalg.qr(whitened(span, root))[0]
        strengths, rotation = np.linalg.eigh(span.T @ whitened(span, root))
        span = span @ rotation
        loadings = root * span[:, -rank:] * np.sqrt(np.maximum(strengths[-rank:] - 1, 0))
    return own, loadings, span
