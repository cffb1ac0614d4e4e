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
BLOCK = 4096  # entries at a time, so that their words stay in cache


def key_of(seed: int, *path: int) -> np.uint64:
    """The key that these whole numbers lead to."""
    key = np.uint64(seed)
    for counter in path:
        key = words(key, counter, 1)[0]
    return key


@kernel
def word(key: np.uint64, counter: int) -> np.uint64:
    z = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def words(key: np.uint64, first: int, count: int) -> Any:
    """The key's 64-bit words, from the counter `first` on."""
    drawn = np.empty(count, np.uint64)
    for j in range(count):
        drawn[j] = word(key, first + j)
    return drawn


def permutation(key: np.uint64, first: int, count: int) -> Ints:
    return np.argsort(words(key, first, count))  # a key's words all differ


@cache
def levels(kind: str) -> Ints:
    """The entry, times `UNIT`, for each 16-bit number."""
    normal = ndtri((np.arange(LEVELS) + 0.5) / LEVELS)
    return np.asarray(np.rint(UNIT * (np.sign(normal) if kind == "rademacher" else normal)).astype(np.int16))


@kernel
def normals(key: np.uint64, first: int, table: Ints, out: Any, unit: int = UNIT) -> int:
    """Fill `out` from the word `first` on, four entries a word and low bits first. Gives the next word."""
    for start in range(0, len(out), BLOCK):
        block = out[start : start + BLOCK]
        numbers = words(key, first + start // 4, (len(block) + 3) // 4).view(np.uint16)
        for i in range(len(block)):
            block[i] = table[numbers[i]] / unit
    return first + (len(out) + 3) // 4


@kernel
def fill(key: np.uint64, table: Ints, scale: Floats, rows: Floats) -> None:
    """Each row begins with a new word."""
    word, factors = 0, scale.astype(rows.dtype)
    for a in range(len(rows)):
        row = rows[a]
        word = normals(key, word, table, row)
        for i in range(len(row)):
            row[i] *= factors[i]
