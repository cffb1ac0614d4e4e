"""Overlapping patches of signals and pictures, and the cosines that they start out with as atoms."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fusion.dictionaries.coding import unit_rows
from sensors.arrays import Floats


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


def cosine_atoms(size: Sequence[int]) -> Floats:
    """The DCT with twice the frequencies on each axis, without the constant."""
    axes = []
    for width in size:
        waves = np.cos(np.outer(np.arange(2 * width), np.arange(width)) * np.pi / (2 * width))
        waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
        axes.append(waves if width > 1 else waves[:1])
    return unit_rows(reduce(np.kron, axes)[1:])
