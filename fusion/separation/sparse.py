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
MARGIN = 1.15  # coding stops at this many noise deviations
FLOOR = 0.15  # of the sources' deviation: with less left out, T follows S and the mixing matrix never moves
DAMPING = 0.1
ALTERNATIONS = 20


def patch_size(shape: Sequence[int]) -> list[int]:
    return [min(PATCH[len(shape)], side) for side in shape]


def refine(
    mixtures: Floats, mixing: Floats, noise: float, weight: float, random: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """The mixing matrix and the dictionary after each round, without end. Mixtures have zero mean."""
    size, tiles = patch_size(mixtures.shape[1:]), _excerpt(mixtures, random)
    patches = Patches(tiles.shape[1:], [1, *size], [1, *(max(side // 2, 1) for side in size)])
    observed, dictionary = tiles.reshape(len(tiles), -1), cosine_atoms(size)
    sources = np.linalg.pinv(mixing) @ observed
    level = max(noise, FLOOR * float(np.sqrt(np.square(observed).sum(axis=0).mean() / len(sources))))
    while True:
        cut, means = patches.cut(sources)
        coding = pursue(cut, dictionary, _nonzeros(cut), cut.shape[1] * (MARGIN * level) ** 2)
        dictionary = mod(coding, DAMPING)
        mixing, sources = _remix(observed, patches.join(coding.approximation() + means), mixing, weight)
        yield mixing, dictionary


def denoise(sources: Floats, noises: Floats, dictionary: Floats) -> Floats:
    """Keep of each patch only the atoms that stand out of its source's noise."""
    size = patch_size(sources.shape[1:])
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


def _excerpt(mixtures: Floats, random: np.random.Generator) -> Floats:
    """(mixtures, tiles, *tile): all of a small input, and random tiles of a large one."""
    shape = mixtures.shape[1:]
    if mixtures[0].size <= MOST_SAMPLES:
        return mixtures[:, None]
    tile = [min(TILE[len(shape)], side) for side in shape]
    index = Patches(shape, tile, tile).index
    chosen = random.permutation(len(index))[: MOST_SAMPLES // index.shape[1]]
    return mixtures.reshape(len(mixtures), -1)[:, index[chosen]].reshape(len(mixtures), -1, *tile)


def _remix(observed: Floats, target: Floats, mixing: Floats, weight: float) -> tuple[Floats, Floats]:
    """Alternate between S and A. S is linear in Z and T, so their small Gram matrix is all that it takes."""
    stacked, identity = np.concatenate([observed, target]), np.eye(len(target))
    gram = stacked @ stacked.T

    def estimator(mixing: Floats) -> Floats:
        return np.linalg.solve(
            weight * mixing.T @ mixing + identity, np.hstack([weight * mixing.T, identity])
        )

    for _ in range(ALTERNATIONS):
        rows = estimator(mixing)
        cross = rows @ gram
        mixing = unit_rows(np.linalg.solve(cross @ rows.T, cross[:, : len(observed)])).T
    return mixing, estimator(mixing) @ stacked
