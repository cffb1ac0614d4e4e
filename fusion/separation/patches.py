"""Overlapping patches of signals and pictures, and the cosines that they start out with as atoms."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fusion.dictionaries.coding import unit_rows
from sensors.arrays import Floats

PATCH = {1: 256, 2: 8}  # the side of a patch, for signals and for pictures
TILE = {1: 2048, 2: 32}  # and of the pieces that stand in for a large input
MOST_SAMPLES = 2**16


class Patches:
    """Patches `size` long on each axis of `shape`, `stride` apart. The last ones end at the border."""

    def __init__(self, shape: Sequence[int], size: Sequence[int], stride: Sequence[int]) -> None:
        starts = [
            np.union1d(np.arange(0, side - width, step), [side - width])
            for side, width, step in zip(shape, size, stride, strict=True)
        ]
        corners = np.ravel_multi_index(np.ix_(*starts), shape)
        offsets = np.ravel_multi_index(np.ix_(*map(np.arange, size)), shape)
        self.index = np.add.outer(np.ravel(corners), np.ravel(offsets))
        self.cover = np.bincount(self.index.ravel())

    def cut(self, signals: Floats) -> tuple[Floats, Floats]:
        """Flat signals, (signals, samples), as zero-mean patches, one a row, and their means."""
        patches = signals.take(self.index, axis=1).reshape(-1, self.index.shape[1])
        means = patches.mean(axis=1, keepdims=True)
        patches -= means
        return patches, means

    def join(self, patches: Floats) -> Floats:
        """The flat signals whose patches are nearest to these: the average where they overlap."""
        rows = patches.reshape(-1, self.index.size)
        return np.array([np.bincount(self.index.ravel(), row) for row in rows]) / self.cover


def patch_size(shape: Sequence[int]) -> list[int]:
    return [min(PATCH[len(shape)], side) for side in shape]


def half_overlapping(tiles: Floats) -> Patches:
    size = patch_size(tiles.shape[2:])
    return Patches(tiles.shape[1:], [1, *size], [1, *(max(side // 2, 1) for side in size)])


def excerpt(mixtures: Floats, random: np.random.Generator) -> Floats:
    """(mixtures, tiles, *tile): all of a small input, and random tiles of a large one."""
    shape = mixtures.shape[1:]
    if mixtures[0].size <= MOST_SAMPLES:
        return mixtures[:, None]
    tile = [min(TILE[len(shape)], side) for side in shape]
    index = Patches(shape, tile, tile).index
    chosen = random.permutation(len(index))[: MOST_SAMPLES // index.shape[1]]
    return mixtures.reshape(len(mixtures), -1)[:, index[chosen]].reshape(len(mixtures), -1, *tile)


def cosine_atoms(size: Sequence[int]) -> Floats:
    """The DCT with twice the frequencies on each axis, without the constant."""
    axes = []
    for width in size:
        waves = np.cos(np.outer(np.arange(2 * width), np.arange(width)) * np.pi / (2 * width))
        waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
        axes.append(waves if width > 1 else waves[:1])
    return unit_rows(reduce(np.kron, axes)[1:])
