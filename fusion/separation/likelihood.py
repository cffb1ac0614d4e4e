"""The likeliest mixing matrix, if each cosine of each patch is Gaussian with its neighbours' variance.

Sources are then told apart where one is loud and another quiet. The weights of a coefficient come from its
neighbours and never from itself, so the noise adds a known amount to each correlation, which is taken off.
At the true matrix, independent sources then give no push in any direction, however dense they are.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft

from fusion.dictionaries.coding import dots, unit_rows
from fusion.separation.patches import Patches, patch_size
from fusion.separation.start import QUIET
from sensors.arrays import Floats

REACH = {1: 4, 2: 2}  # frequencies on each side that count as neighbours, for signals and for pictures
FLOOR = 1e-4  # of a source's variance: keeps the weight of silence finite
# Two sources are turned only if their loudness differs by this much, and by more than chance would give.
CONTRAST, CHANCE = 0.3, 16.0
LONGEST_STEP = 0.3  # as a share of a source's deviation


def likelier(tiles: Floats, start: Floats, noise: float) -> Callable[[Floats, Floats], Floats]:
    """The update for `refine` that takes a step of Fisher scoring. It needs no sparse approximation."""
    size = patch_size(tiles.shape[2:])
    cut, _ = Patches(tiles.shape[1:], [1, *size], [1, *size]).cut(tiles.reshape(len(tiles), -1))
    spectra = fft.dctn(cut.reshape(-1, *size), axes=range(1, len(size) + 1), norm="ortho")
    spectra = spectra.reshape(len(cut), -1)[:, 1:].reshape(len(tiles), -1)
    as_samples, as_cosines = (
        np.abs(np.linalg.pinv(start) @ view.reshape(len(tiles), -1)).sum(axis=1) for view in (cut, spectra)
    )
    if (as_samples < as_cosines).all():  # spikes, which FastICA sees better
        return lambda mixing, _: mixing
    neighbours, contrast = _neighbours(size), max(CONTRAST, CHANCE / np.sqrt(tiles[0].size))
    return lambda mixing, _: _step(spectra, mixing, noise, neighbours, contrast)


def _neighbours(size: Sequence[int]) -> Floats:
    """Row by row, the average over the frequencies around one, without itself and the constant."""
    places = np.indices(size).reshape(len(size), -1)[:, 1:]
    distances = np.abs(places[:, None] - places[:, :, None]).max(axis=0)
    near = (distances > 0) & (distances <= REACH[len(size)])
    averages: Floats = near / near.sum(axis=1, keepdims=True)
    return averages


def _step(spectra: Floats, mixing: Floats, noise: float, neighbours: Floats, contrast: float) -> Floats:
    unmixing = np.linalg.pinv(mixing)
    sources, gains = unmixing @ spectra, unmixing @ unmixing.T
    energy = np.square(sources)
    power = energy.mean(axis=1, keepdims=True)
    around = (energy.reshape(-1, len(neighbours)) @ neighbours.T).reshape(energy.shape)

    # An estimate of the noise may include the sources' hiss, but no source is ever quieter than the noise.
    quiet = around <= np.quantile(around, QUIET, axis=1, keepdims=True)
    hiss = gains * min(noise**2, (energy.mean(axis=1, where=quiet) / gains.diagonal()).min())
    variance = np.maximum(around - hiss.diagonal()[:, None], 0)
    precision = 1 / (variance + hiss.diagonal()[:, None] + FLOOR * power)
    trust = np.square(variance * precision) + FLOOR

    def products(first: Floats, second: Floats) -> Floats:
        """[i, j] sums over the places where source i is quiet and source j stands out of the noise."""
        sums: Floats = (precision * first) @ (trust * second).T
        return sums

    # Source i holds leaks[i, j] of source j. Each pair's two leaks follow from its two correlations.
    one = np.ones(1)
    excess = products(sources, sources) - hiss * products(one, one)
    direct, crossed = products(one, variance), products(variance, one)
    loud, even = products(one, energy), products(energy, one)
    determinant = direct * direct.T - crossed * crossed.T
    distinct = (loud * loud.T > (1 + contrast) * even * even.T) & (determinant > 0)
    leaks = np.divide(
        excess * direct.T - crossed * excess.T, determinant, out=np.zeros_like(excess), where=distinct
    )
    leaks /= max(1, np.abs(leaks * np.sqrt(power.T / power)).max() / LONGEST_STEP)
    # With spare mixtures, part of a source may also lie outside the columns' span.
    outside = spectra @ (trust * sources).T / dots(trust, energy)
    return unit_rows((mixing + mixing @ (leaks - unmixing @ outside) + outside).T).T
