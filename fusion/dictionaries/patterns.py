"""Which atoms each sample uses, and the products that keep to that pattern."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sensors.arrays import Floats, Ints, Mask, edges_of
from sensors.compiled import kernel

EMPTY = -1
DEPENDENT = 1e-13  # an atom whose squared distance from the span of the others is less adds nothing


@dataclass(frozen=True, eq=False)
class Pattern:
    """Values on a pattern have the shape of `slots`, and are zero in the empty ones."""

    slots: Ints  # (samples, nonzeros): the index of an atom, or EMPTY
    atoms: int

    @classmethod
    def from_mask(cls, mask: Mask) -> Pattern:
        first = np.argsort(~mask, axis=1, kind="stable")[:, : max(mask.sum(axis=1).max(), 1)]
        return cls(np.where(np.take_along_axis(mask, first, axis=1), first, EMPTY), mask.shape[1])

    def of(self, samples: Ints | Mask) -> Pattern:
        return Pattern(self.slots[samples], self.atoms)

    def usage(self) -> Ints:
        return np.bincount(self.slots[self.slots != EMPTY], minlength=self.atoms)

    def matrix(self, values: Floats) -> sparse.csr_array:
        """The codes, (samples, atoms)."""
        used = self.slots != EMPTY
        rows = edges_of(used.sum(axis=1))
        return sparse.csr_array((values[used], self.slots[used], rows), shape=(len(used), self.atoms))

    def combine(self, values: Floats, dictionary: Floats) -> Floats:
        """codes @ dictionary."""
        return _combine(self.slots, values, dictionary)

    def correlate(self, samples: Floats, dictionary: Floats) -> Floats:
        """samples @ dictionary.T, on the pattern."""
        return _correlate(self.slots, samples, dictionary)

    def scatter(self, values: Floats, samples: Floats) -> Floats:
        """codes.T @ samples."""
        return _scatter(self.slots, values, samples, self.atoms)

    def products(self, values: Floats) -> Floats:
        """codes.T @ codes."""
        return _products(self.slots, values, self.atoms)

    def grams(self, dictionary: Floats) -> Floats:
        """The Gram matrix of each sample's atoms.

        An empty slot acts as one more orthogonal unit atom, which changes neither extreme eigenvalue.
        """
        return _grams(self.slots, dictionary @ dictionary.T)

    def condition(self, dictionary: Floats) -> float:
        """The largest condition number among the samples' sets of atoms."""
        grams = self.grams(dictionary)
        # Eigenvalues are dear, so a bound first rules out most samples.
        bounds = np.sqrt(_squares(grams) * _squares(inverses(grams, 0.0, 1 / DEPENDENT)))
        rivals = bounds >= min(_spread(grams[[bounds.argmax()]]), bounds.max())
        return float(np.sqrt(_spread(grams[rivals])))


def _squares(matrices: Floats) -> Floats:
    squares: Floats = np.einsum("ijk,ijk->i", matrices, matrices)
    return squares


def _spread(grams: Floats) -> float:
    eigenvalues = np.linalg.eigvalsh(grams)
    return float((eigenvalues[:, -1] / np.maximum(eigenvalues[:, 0], DEPENDENT)).max())


@kernel
def inverses(grams: Floats, ridge: float, dependent: float) -> Floats:
    """(gram + ridge I)^-1 by sweeps. A dependent atom is left out, with `dependent` on its diagonal."""
    result = grams.copy()
    size = grams.shape[1]
    row = np.empty(size)
    for matrix in result:
        for j in range(size):
            matrix[j, j] += ridge
        for j in range(size):
            pivot = matrix[j, j]
            if pivot < DEPENDENT:
                for a in range(size):
                    matrix[a, j] = matrix[j, a] = 0.0
                matrix[j, j] = dependent
                continue
            matrix[j, j] = 1.0
            for b in range(size):
                row[b] = matrix[j, b] / pivot
            for a in range(size):
                factor, matrix[a, j] = matrix[a, j], 0.0
                for b in range(size):
                    matrix[a, b] -= factor * row[b]
            for b in range(size):
                matrix[j, b] = row[b]
    return result


@kernel
def _grams(slots: Ints, gram: Floats) -> Floats:
    count, size = slots.shape
    result = np.empty((count, size, size))
    for i in range(count):
        for a in range(size):
            for b in range(size):
                used = slots[i, a] != EMPTY and slots[i, b] != EMPTY
                result[i, a, b] = gram[slots[i, a], slots[i, b]] if used else 1.0 * (a == b)
    return result


@kernel
def _combine(slots: Ints, values: Floats, dictionary: Floats) -> Floats:
    result = np.zeros((len(slots), dictionary.shape[1]))
    for i in range(len(slots)):
        for slot, atom in enumerate(slots[i]):
            if atom != EMPTY:
                value = values[i, slot]
                for t in range(dictionary.shape[1]):
                    result[i, t] += value * dictionary[atom, t]
    return result


@kernel
def _correlate(slots: Ints, samples: Floats, dictionary: Floats) -> Floats:
    result = np.zeros(slots.shape)
    for i in range(len(slots)):
        for slot, atom in enumerate(slots[i]):
            if atom != EMPTY:
                total = 0.0
                for t in range(dictionary.shape[1]):
                    total += samples[i, t] * dictionary[atom, t]
                result[i, slot] = total
    return result


@kernel
def _scatter(slots: Ints, values: Floats, samples: Floats, atoms: int) -> Floats:
    result = np.zeros((atoms, samples.shape[1]))
    for i in range(len(slots)):
        for slot, atom in enumerate(slots[i]):
            if atom != EMPTY:
                value = values[i, slot]
                for t in range(samples.shape[1]):
                    result[atom, t] += value * samples[i, t]
    return result


@kernel
def _products(slots: Ints, values: Floats, atoms: int) -> Floats:
    result = np.zeros((atoms, atoms))
    for i in range(len(slots)):
        for a, first in enumerate(slots[i]):
            for b, second in enumerate(slots[i]):
                if first != EMPTY and second != EMPTY:
                    result[first, second] += values[i, a] * values[i, b]
    return result
