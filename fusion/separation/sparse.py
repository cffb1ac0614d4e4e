"""Rounds that learn a dictionary along with the mixing matrix, SparseBSS's update of it, and denoising."""

from collections.abc import Callable, Iterator

import numpy as np

from fusion.dictionaries.coding import pursue, unit_rows
from fusion.dictionaries.updates import mod
from fusion.separation.patches import Patches, cosine_atoms, half_overlapping, patch_size
from sensors.arrays import Floats

LEARNING_MARGIN = 1.5  # coding stops at so many noise deviations: noise that stays in T biases SparseBSS
SPREAD = 1.2  # denoising stops at 1 + SPREAD / sqrt(length) of them, as a longer patch's noise varies less
FLOOR = 0.15  # of a source's deviation: with less left out, T follows S and the mixing matrix never moves
DAMPING = 0.1
ALTERNATIONS = 20


def refine(
    tiles: Floats, mixing: Floats, noise: float, update: Callable[[Floats, Floats], Floats]
) -> Iterator[tuple[Floats, Floats]]:
    """The mixing matrix and the dictionary after each round on the `detail`, without end.

    update: gives the next matrix from the last one and T, the sparse approximation of its sources.
    """
    patches, observed = half_overlapping(tiles), tiles.reshape(len(tiles), -1)
    dictionary = cosine_atoms(patch_size(tiles.shape[2:]))
    while True:
        unmixing = np.linalg.pinv(mixing)
        sources = unmixing @ observed
        levels = np.maximum(noise * np.linalg.norm(unmixing, axis=1), FLOOR * sources.std(axis=1))[:, None]
        cut, _ = patches.cut(sources / levels)
        coding = pursue(cut, dictionary, _nonzeros(cut), cut.shape[1] * LEARNING_MARGIN**2)
        dictionary = mod(coding, DAMPING)
        mixing = update(mixing, levels * patches.join(coding.approximation()))
        yield mixing, dictionary


def denoise(sources: Floats, noises: Floats, learned: Floats | None) -> Floats:
    """Keep of each patch only the cosines and learned atoms that stand out of its source's noise."""
    size = patch_size(sources.shape[1:])
    dictionary = cosine_atoms(size) if learned is None else np.concatenate([cosine_atoms(size), learned])
    patches = Patches(sources.shape[1:], size, [max(side // 4, 1) for side in size])
    cleaned = []
    for source, noise in zip(sources, noises, strict=True):
        cut, means = patches.cut(source.reshape(1, -1))
        tolerance = ((np.sqrt(cut.shape[1]) + SPREAD) * noise) ** 2
        coding = pursue(cut, dictionary, _nonzeros(cut), tolerance)
        # Where the atoms ran out first, what is left is mostly signal, and that share of it stays.
        left = np.square(coding.residuals).sum(axis=1, keepdims=True)
        removed = np.divide(tolerance, left, out=np.ones_like(left), where=left > tolerance)
        cleaned.append(patches.join(cut + means - removed * coding.residuals))
    return np.reshape(cleaned, sources.shape)


def _nonzeros(patches: Floats) -> int:
    return max(int(patches.shape[1]) // 4, 1)


def sparser(tiles: Floats, weight: float, mixing: Floats, target: Floats) -> Floats:
    """SparseBSS: lower weight |Z - A S|^2 + |S - T|^2 for mixtures Z, over S and unit columns in A.

    The cost rewards whatever brings S nearer to T, so with dense sources it leads away from the true matrix.
    S is linear in Z and T, so their small Gram matrix is all that it takes.
    """
    observed = tiles.reshape(len(tiles), -1)
    stacked, identity = np.concatenate([observed, target]), np.eye(len(target))
    gram = stacked @ stacked.T
    for _ in range(ALTERNATIONS):
        estimator = np.linalg.solve(
            weight * mixing.T @ mixing + identity, np.hstack([weight * mixing.T, identity])
        )
        cross = estimator @ gram
        mixing = unit_rows(np.linalg.solve(cross @ estimator.T, cross[:, : len(observed)])).T
    return mixing
