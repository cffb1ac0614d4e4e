"""SparseBSS: the mixing matrix under which the sources are sparsest in a dictionary learned along with it.

It lowers weight |Z - A S|^2 + |S - T|^2 for mixtures Z, unit columns in A, and T the sparse approximation
of the sources S, patch by patch.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fusion.dictionaries.coding import pursue, unit_rows
from fusion.dictionaries.updates import mod
from fusion.separation.patches import Patches, cosine_atoms
from sensors.arrays import Floats

PATCH = {1: 256, 2: 8}  # the side of a patch, for signals and for pictures
TILE = {1: 2048, 2: 32}  # and of the pieces that stand in for a large input
MOST_SAMPLES = 2**16
# Coding stops at so many noise deviations. Noise that stays in T would bias the mixing matrix.
MARGIN, LEARNING_MARGIN = 1.15, 1.5
FLOOR = 0.15  # of a source's deviation: with less left out, T follows S and the mixing matrix never moves
DAMPING = 0.1
ALTERNATIONS = 20


def patch_size(shape: Sequence[int]) -> list[int]:
    return [min(PATCH[len(shape)], side) for side in shape]


def detail(mixtures: Floats, random: np.random.Generator) -> Floats:
    """What the mixing matrix is learned from: (mixtures, tiles, *tile), without the patches' means.

    The slow parts of real sources are neither sparse nor, over one recording, independent.
    """
    tiles = _excerpt(mixtures, random)
    patches = _half_overlapping(tiles)
    return patches.join(patches.cut(tiles.reshape(len(tiles), -1))[0]).reshape(tiles.shape)


def refine(tiles: Floats, mixing: Floats, noise: float, weight: float) -> Iterator[tuple[Floats, Floats]]:
    """The mixing matrix and the dictionary after each round on the `detail`, without end."""
    patches, observed = _half_overlapping(tiles), tiles.reshape(len(tiles), -1)
    dictionary = cosine_atoms(patch_size(tiles.shape[2:]))
    while True:
        unmixing = np.linalg.pinv(mixing)
        sources = unmixing @ observed
        levels = np.maximum(noise * np.linalg.norm(unmixing, axis=1), FLOOR * sources.std(axis=1))[:, None]
        cut, _ = patches.cut(sources / levels)
        coding = pursue(cut, dictionary, _nonzeros(cut), cut.shape[1] * LEARNING_MARGIN**2)
        dictionary = mod(coding, DAMPING)
        mixing = _remix(observed, levels * patches.join(coding.approximation()), mixing, weight)
        yield mixing, dictionary


def denoise(sources: Floats, noises: Floats, learned: Floats | None) -> Floats:
    """Keep of each patch only the cosines and learned atoms that stand out of its source's noise."""
    size = patch_size(sources.shape[1:])
    dictionary = cosine_atoms(size) if learned is None else np.concatenate([cosine_atoms(size), learned])
    patches = Patches(sources.shape[1:], size, [max(side // 4, 1) for side in size])
    cleaned = []
    for source, noise in zip(sources, noises, strict=True):
        cut, means = patches.cut(source.reshape(1, -1))
        tolerance = cut.shape[1] * (MARGIN * noise) ** 2
        coding = pursue(cut, dictionary, _nonzeros(cut), tolerance)
        # Where the atoms ran out first, what is left is mostly signal, and that share of it stays.
        left = np.square(coding.residuals).sum(axis=1, keepdims=True)
        removed = np.divide(tolerance, left, out=np.ones_like(left), where=left > tolerance)
        cleaned.append(patches.join(cut + means - removed * coding.residuals))
    return np.reshape(cleaned, sources.shape)


def _nonzeros(patches: Floats) -> int:
    return max(int(patches.shape[1]) // 4, 1)


def _half_overlapping(tiles: Floats) -> Patches:
    size = patch_size(tiles.shape[2:])
    return Patches(tiles.shape[1:], [1, *size], [1, *(max(side // 2, 1) for side in size)])


def _excerpt(mixtures: Floats, random: np.random.Generator) -> Floats:
    """(mixtures, tiles, *tile): all of a small input, and random tiles of a large one."""
    shape = mixtures.shape[1:]
    if mixtures[0].size <= MOST_SAMPLES:
        return mixtures[:, None]
    tile = [min(TILE[len(shape)], side) for side in shape]
    index = Patches(shape, tile, tile).index
    chosen = random.permutation(len(index))[: MOST_SAMPLES // index.shape[1]]
    return mixtures.reshape(len(mixtures), -1)[:, index[chosen]].reshape(len(mixtures), -1, *tile)


def _remix(observed: Floats, target: Floats, mixing: Floats, weight: float) -> Floats:
    """Alternate between S and A. S is linear in Z and T, so their small Gram matrix is all that it takes."""
    stacked, identity = np.concatenate([observed, target]), np.eye(len(target))
    gram = stacked @ stacked.T
    for _ in range(ALTERNATIONS):
        estimator = np.linalg.solve(
            weight * mixing.T @ mixing + identity, np.hstack([weight * mixing.T, identity])
        )
        cross = estimator @ gram
        mixing = unit_rows(np.linalg.solve(cross @ estimator.T, cross[:, : len(observed)])).T
    return mixing
