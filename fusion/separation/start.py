"""What separation starts from: the noise level, and a first mixing matrix."""

import warnings

import numpy as np
from scipy import fft, special

from fusion.dictionaries.coding import unit_rows
from fusion.separation.patches import Patches, half_overlapping, patch_size
from sensors.arrays import Floats
from sensors.errors import InputError

QUIET = 0.1  # the share of frequencies that is taken to hold noise alone
ABSENT = 1e-13  # the share of the strongest direction's variance below which a direction holds no source


def estimate_noise(mixtures: Floats, sources: int) -> float:
    """The deviation of white noise that is equally strong in all the zero-mean mixtures."""
    flat = mixtures.reshape(len(mixtures), -1)
    variances, directions = np.linalg.eigh(flat @ flat.T / flat.shape[1])
    if len(mixtures) > sources:  # the directions that no source reaches hold nothing else
        return float(np.sqrt(max(variances[:-sources].mean(), 0.0)))
    size = patch_size(mixtures.shape[1:])
    cut, _ = Patches(mixtures.shape[1:], size, size).cut(directions.T[:1] @ flat)
    spectra = fft.dctn(cut.reshape(-1, *size), axes=range(1, len(size) + 1), norm="ortho")
    spectra = np.abs(spectra.reshape(len(cut), -1)[:, 1:])
    # Other patches choose the frequencies than measure them, or chance would pick the low ones.
    quiet = np.argsort(np.median(spectra[::2], axis=0))[: max(round(QUIET * spectra.shape[1]), 1)]
    return float(np.median(spectra[len(cut) > 1 :: 2, quiet]) / special.ndtri(0.75))


def detail(tiles: Floats) -> Floats:
    """The tiles without the patches' means.

    The slow parts of real sources are neither sparse nor, over one recording, independent.
    """
    patches = half_overlapping(tiles)
    return patches.join(patches.cut(tiles.reshape(len(tiles), -1))[0]).reshape(tiles.shape)


def independent_mixing(mixtures: Floats, sources: int, random: np.random.Generator) -> Floats:
    """FastICA's mixing matrix, with unit columns, from zero-mean mixtures of magnitude about one."""
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    flat = mixtures.reshape(len(mixtures), -1)
    # Whitened here, because scikit-learn divides by the zero variances of noiseless spare mixtures.
    variances, directions = np.linalg.eigh(flat @ flat.T / flat.shape[1])
    if (rank := (variances > ABSENT * max(variances[-1], ABSENT)).sum()) < sources:
        raise InputError(f"sources: {sources} are wanted, but the mixtures vary in only {rank} directions")
    colouring = directions[:, -sources:] * np.sqrt(variances[-sources:])
    ica = FastICA(whiten=False, tol=1e-8, w_init=random.standard_normal((sources, sources)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is only a start
        ica.fit(flat.T @ np.linalg.pinv(colouring).T)
    return unit_rows((colouring @ ica.mixing_).T).T
