"""Separate sources from their mixtures, and score the result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from fusion.separation.likelihood import likelier
from fusion.separation.patches import excerpt
from fusion.separation.scores import SeparationScore, score
from fusion.separation.sparse import denoise, refine, sparser
from fusion.separation.start import detail, estimate_noise, independent_mixing
from sensors.arrays import Floats, finite_array, whole
from sensors.errors import InputError

__all__ = ["Separation", "SeparationScore", "score_separation", "separate"]

METHODS = ("sparse", "sparsebss", "fastica", "denoised-fastica")
FEWEST_SAMPLES, MOST_SAMPLES, MOST_MIXTURES = 16, 2**23, 4096


@dataclass(frozen=True, eq=False)
class Separation:
    """The strongest source comes first, and the largest entry of each mixing column is positive.

    Attributes:
        sources: (sources, samples) or (sources, height, width).
        mixing: (mixtures, sources), with unit columns.
        noise: the deviation of the noise in each mixture, as given or estimated.
    """

    sources: Floats
    mixing: Floats
    noise: float


def separate(
    mixtures: ArrayLike,
    sources: int,
    noise: float | None = None,
    method: str = "sparse",
    seed: int = 0,
    rounds: int = 20,
    weight: float = 0.3,
    progress: Callable[[int, int], object] | None = None,
) -> Separation:
    """Find sources and a matrix such that mixtures = mixing @ sources + white noise.

    mixtures: (mixtures, samples), or (mixtures, height, width) for pictures; no fewer than `sources`.
    noise: its deviation, estimated if not given. Zero turns denoising off.
    method: "sparse" (by the likelihood of local spectra), "sparsebss", "fastica" or "denoised-fastica".
    weight: for "sparsebss", of the fit to the mixtures, against that to the sparse approximation.
    progress: called with the rounds done and their number.
    """
    observed = _signals(mixtures, "mixtures")
    count, shape = whole(sources, "sources", 1, len(observed)), observed.shape[1:]
    rounds, random = whole(rounds, "rounds", 0), np.random.default_rng(whole(seed, "seed", 0))
    if method not in METHODS:
        raise InputError(f"method: {method!r} is not one of {', '.join(METHODS)}")
    if noise is not None and finite_array(noise, "noise", 0) < 0:
        raise InputError(f"noise: a deviation cannot be negative, got {noise}")
    if not 1e-6 <= finite_array(weight, "weight", 0) <= 1e6:
        raise InputError(f"weight: expected a number from 1e-6 to 1e6, got {weight}")
    if len(observed) > MOST_MIXTURES or not FEWEST_SAMPLES <= observed[0].size <= MOST_SAMPLES:
        raise InputError(
            f"mixtures: expected at most {MOST_MIXTURES} rows of {FEWEST_SAMPLES} to {MOST_SAMPLES} samples, "
            f"got shape {observed.shape}"
        )

    scale = float(np.abs(observed).max()) or 1.0
    flat = observed.reshape(len(observed), -1) / scale
    means = flat.mean(axis=1, keepdims=True)
    flat -= means
    centred = flat.reshape(observed.shape)
    level = estimate_noise(centred, count) if noise is None else noise / scale

    dictionary = None
    if method.endswith("fastica"):
        mixing = independent_mixing(centred, count, random)
    else:
        tiles = excerpt(centred, random)
        details = detail(tiles)
        mixing = independent_mixing(details, count, random)
        # Spare mixtures show the true noise, which matters to the likelihood even if denoising is off.
        present = estimate_noise(centred, count) if len(observed) > count else level
        update = likelier(tiles, mixing, present) if method == "sparse" else partial(sparser, details, weight)
        for done, state in enumerate(islice(refine(details, mixing, level, update), rounds), start=1):
            mixing, dictionary = state
            if progress:
                progress(done, rounds)

    mixing = mixing * np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(count)])
    mixing = mixing[:, np.argsort(-(np.linalg.pinv(mixing) @ flat).var(axis=1))]
    unmixing = np.linalg.pinv(mixing)
    found = (unmixing @ (flat + means)).reshape(count, *shape)
    if method != "fastica" and level:
        found = denoise(found, level * np.linalg.norm(unmixing, axis=1), dictionary)
    return Separation(found * scale, mixing, level * scale)


def score_separation(
    separation: Separation | ArrayLike,
    sources: ArrayLike,
    mixing: ArrayLike | None = None,
    peak: float | None = None,
) -> SeparationScore:
    """Compare a separation, or bare estimates, with the true sources and, if given, the true mixing matrix.

    peak: for the PSNR; by default 255 for pictures, and the largest true magnitude for signals.
    """
    truth = _signals(sources, "true sources")
    found = _signals(separation.sources if isinstance(separation, Separation) else separation, "estimates")
    if found.shape != truth.shape:
        raise InputError(f"estimates: expected the true sources' shape {truth.shape}, got {found.shape}")
    if not np.ptp(truth.reshape(len(truth), -1), axis=1).all():
        raise InputError("true sources: a constant one cannot be scored")
    if peak is not None and finite_array(peak, "peak", 0) <= 0:
        raise InputError(f"peak: expected a positive number, got {peak}")
    mixings = None
    if mixing is not None and isinstance(separation, Separation):
        mixings = separation.mixing, finite_array(mixing, "true mixing")
        if mixings[1].shape != separation.mixing.shape or not mixings[1].any(axis=0).all():
            raise InputError(f"true mixing: expected shape {separation.mixing.shape} and no column of zeros")
    return score(found, truth, peak or (255.0 if truth.ndim == 3 else float(np.abs(truth).max())), mixings)


def _signals(values: ArrayLike, name: str) -> Floats:
    array = finite_array(values, name)
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(f"{name}: expected (count, samples) or (count, height, width), got {array.shape}")
    return array
