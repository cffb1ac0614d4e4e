"""Sparse codes of many samples at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fusion.dictionaries.patterns import EMPTY, Pattern, inverses
from sensors.arrays import Floats, Ints
from sensors.compiled import in_threads, kernel, serial_blas

BATCH = 256  # samples whose correlations with every atom stay in the cache
NEGLIGIBLE = 1e-12  # a share of a sample's energy, or of an atom's, that is rounding
INDEX = 2**16 - 1
MAGNITUDE = 2**63 - 1 - INDEX


@dataclass(frozen=True, eq=False)
class Coding:
    samples: Floats  # (samples, length)
    dictionary: Floats  # (atoms, length), with unit rows
    pattern: Pattern
    values: Floats  # (samples, nonzeros)

    @cached_property
    def residuals(self) -> Floats:
        approximation = self.approximation()
        return np.subtract(self.samples, approximation, out=approximation)

    def approximation(self) -> Floats:
        return self.pattern.combine(self.values, self.dictionary)

    def codes(self) -> Floats:
        codes: Floats = self.pattern.matrix(self.values).toarray()
        return codes


def dots(first: Floats, second: Floats) -> Floats:
    """Row by row."""
    products: Floats = np.einsum("ij,ij->i", first, second)
    return products


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix to its own vector."""
    products: Floats = np.einsum("ijk,ik->ij", matrices, vectors)
    return products


def unit_rows(rows: Floats) -> Floats:
    scaled: Floats = rows / np.abs(rows).max(axis=1, keepdims=True)  # so that squares cannot overflow
    return np.ascontiguousarray(scaled / np.sqrt(dots(scaled, scaled))[:, None])


def least_squares(samples: Floats, dictionary: Floats, pattern: Pattern) -> Coding:
    """The best codes on a known pattern."""
    values = apply(inverses(pattern.grams(dictionary), 0.0, 0.0), pattern.correlate(samples, dictionary))
    return Coding(samples, dictionary, pattern, values)


def pursue(samples: Floats, dictionary: Floats, nonzeros: int, tolerance: float = 0.0) -> Coding:
    """Orthogonal matching pursuit, until a sample has `nonzeros` atoms or that squared error."""
    gram, energies = dictionary @ dictionary.T, dots(samples, samples)
    slots, values = np.full((len(samples), nonzeros), EMPTY), np.zeros((len(samples), nonzeros))

    def code(starts: range) -> None:
        for start in starts:
            batch = slice(start, start + BATCH)
            correlations = samples[batch] @ dictionary.T
            _pursue(gram, correlations, energies[batch], float(tolerance), slots[batch], values[batch])

    with serial_blas():
        in_threads(code, range(0, len(samples), BATCH), values.size * len(dictionary))
    return Coding(samples, dictionary, Pattern(slots, len(dictionary)), values)


@kernel
def _pursue(
    gram: Floats, correlations: Floats, energies: Floats, tolerance: float, slots: Ints, values: Floats
) -> None:
    """Gram-Schmidt on the chosen atoms, carried out on their correlations with all atoms."""
    atoms, nonzeros = len(gram), slots.shape[1]
    directions, bits = np.empty((nonzeros, atoms)), correlations.view(np.int64)
    for i in range(len(slots)):
        correlation, left, count = correlations[i], energies[i], 0
        while count < nonzeros and left > tolerance:
            # Magnitudes sort as their bits do, and with the index in the last bits the search vectorises.
            key = 0
            for atom in range(atoms):
                key = max(key, (bits[i, atom] & MAGNITUDE) | atom)
            best = key & INDEX
            direction = directions[count]
            for atom in range(atoms):
                direction[atom] = gram[best, atom]
            for earlier in range(count):
                overlap = directions[earlier, best]
                for atom in range(atoms):
                    direction[atom] -= overlap * directions[earlier, atom]
            if direction[best] <= NEGLIGIBLE or correlation[best] ** 2 <= NEGLIGIBLE**2 * energies[i]:
                break
            scale = 1 / np.sqrt(direction[best])
            along = correlation[best] * scale
            for atom in range(atoms):
                direction[atom] *= scale
                correlation[atom] -= along * direction[atom]
            slots[i, count], values[i, count] = best, along
            left -= along**2
            count += 1
        for slot in range(count - 1, -1, -1):
            for later in range(slot + 1, count):
                values[i, slot] -= directions[slot, slots[i, later]] * values[i, later]
            values[i, slot] /= directions[slot, slots[i, slot]]
