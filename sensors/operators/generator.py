"""The generator of matrices: SplitMix64 (Steele, Lea and Flood), read as a function of a key and a counter.

Saved models rely on these numbers, and docs/packets.md specifies them. They must never change.
"""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel

LEVELS, UNIT = 2**16, 2**12  # of a Gaussian entry, which is a whole multiple of 1 / UNIT


def key_of(seed: int, *path: int) -> np.uint64:
    """The key that these whole numbers lead to."""
    key = np.uint64(seed)
    for counter in path:
        key = words(key, counter, 1)[0]
    return key


@kernel
def words(key: np.uint64, first: int, count: int) -> Any:
    """The key's 64-bit words, from the counter `first` on."""
    drawn = np.empty(count, np.uint64)
    for j in range(count):
        z = key + np.uint64(first + j + 1) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        drawn[j] = z ^ (z >> np.uint64(31))
    return drawn


def permutation(key: np.uint64, first: int, count: int) -> Ints:
    return np.argsort(words(key, first, count), kind="stable")


@cache
def levels(kind: str) -> Ints:
    """The entry, times `UNIT`, for each 16-bit number."""
    normal = ndtri((np.arange(LEVELS) + 0.5) / LEVELS)
    return np.asarray(np.rint(UNIT * (np.sign(normal) if kind == "rademacher" else normal)).astype(np.int16))


@kernel
def fill(key: np.uint64, table: Ints, scale: Floats, rows: Floats) -> None:
    """Each word gives four entries, low bits first, and each row begins with a new word."""
    width, unit = (rows.shape[1] + 3) // 4, (scale / UNIT).astype(rows.dtype)
    for a in range(len(rows)):
        numbers, row = words(key, a * width, width).view(np.uint16), rows[a]
        for i in range(len(row)):
            row[i] = rows.dtype.type(table[numbers[i]]) * unit[i]
