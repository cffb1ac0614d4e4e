"""A dictionary as the basis of a recording's windows."""

from collections import deque

import numpy as np

from fusion.dictionaries.coding import pursue, unit_rows
from fusion.dictionaries.loop import DEFAULT_ITERATIONS, DEFAULT_METHOD, learn, warm_start
from sensors.arrays import Floats, Ints, finite_array
from sensors.bases import Basis
from sensors.errors import InputError

BANDS = 10
WEAK = 0.3  # a direction with a smaller singular value would need large coefficients, so it gets an atom
MOST_WINDOWS = 4000


class DictionaryBasis(Basis):
    """Exact codes: a sparse one, plus the least-norm code of what that leaves.

    `atoms` is (count, length). Directions that they hardly span are added as orthonormal atoms, so there are
    `edges[-1]` coefficients. They are ordered by their energy on the `training` windows, if there are any.
    """

    name, orthonormal = "dictionary", False

    def __init__(self, atoms: Floats, training: Floats | None = None, nonzeros: int | None = None) -> None:
        atoms = finite_array(atoms, "dictionary", 2)
        if not (atoms.size and atoms.any(axis=1).all()):
            raise InputError("dictionary: every atom needs a non-zero entry")
        if training is not None and training.shape[1] != atoms.shape[1]:
            raise InputError(f"dictionary: atoms have {atoms.shape[1]} entries, windows {training.shape[1]}")
        atoms = unit_rows(atoms)
        self.nonzeros = min(nonzeros or _nonzeros(atoms.shape[1]), *atoms.shape)
        strengths, directions = np.linalg.eigh(atoms.T @ atoms)
        self.atoms: Floats = np.concatenate([atoms, directions.T[strengths < WEAK**2][::-1]])
        self.inverse: Floats = np.linalg.pinv(self.atoms)
        if training is not None:
            order = np.argsort(-np.square(self.analyse(training)).sum(axis=0), kind="stable")
            self.atoms, self.inverse = self.atoms[order], self.inverse[:, order]
        growing = np.geomspace(min(2, len(self.atoms)), len(self.atoms), BANDS)
        self.edges: Ints = np.unique([0, *np.rint(growing)]).astype(np.int64)

    def analyse(self, samples: Floats) -> Floats:
        coding = pursue(np.ascontiguousarray(samples, dtype=np.float64), self.atoms, self.nonzeros)
        return coding.codes() + coding.residuals @ self.inverse

    def synthesise(self, coefficients: Floats) -> Floats:
        return coefficients @ self.atoms

    def correlate(self, samples: Floats) -> Floats:
        return samples @ self.atoms.T


def learn_basis(windows: Floats, atoms: int | None = None, seed: int = 0) -> Floats:
    """Atoms, (count, length), for zero-mean windows that may overlap."""
    random = np.random.default_rng(seed)
    windows = finite_array(windows, "training windows", 2)
    windows = windows[random.permutation(len(windows))[:MOST_WINDOWS]] / (np.abs(windows).max() or 1.0)
    count = atoms or windows.shape[1]
    nonzeros = min(_nonzeros(windows.shape[1]), count)
    start = warm_start(windows, count, nonzeros, random)
    steps = learn(windows, start, nonzeros, DEFAULT_METHOD, DEFAULT_ITERATIONS, random)
    return deque(steps, maxlen=1)[0].dictionary


def _nonzeros(length: int) -> int:
    return max(round(length**0.5 / 2), 1)
