"""Subspace pursuit and CoSaMP, which share a loop: widen the support, fit, and prune it back."""

from typing import ClassVar

import numpy as np
from scipy.linalg import cho_solve

from fusion.decoders.columns import Data
from fusion.decoders.defaults import Greedy, default_nonzeros
from fusion.decoders.systems import DEPENDENT, Solution, System, separately
from fusion.reconstruction import Reconstruction
from sensors.arrays import Floats, Ints

ROUNDS = 100
PATIENCE = 5  # rounds without a smaller residual


class SubspacePursuit(Greedy):
    widening: ClassVar[int] = 1  # new columns that a round tries for each non-zero
    widest: ClassVar[float] = 0.8  # columns to a measurement: a fuller fit is too noisy to rank them
    refit: ClassVar[bool] = True  # those that it keeps

    def solve(self, data: Data) -> Reconstruction:
        self.check(data, min)
        return separately(data, lambda data, system: _prune(self, data, system))


class Cosamp(SubspacePursuit):
    widening, widest, refit = 2, 0.5, False


def _prune(decoder: SubspacePursuit, data: Data, system: System) -> Solution:
    (m, n), widening, refit = system.matrix.shape, decoder.widening, decoder.refit
    count = min(decoder.nonzeros or default_nonzeros(data, system), m)
    room = n if m >= n else max(int(decoder.widest * m), count + (m - count + 4) // 5)
    width = min((1 + widening) * count, room)
    atoms = np.multiply(system.matrix.T, system.inverse_norms[:, None], order="C")
    pulls, gram = atoms @ system.y, np.empty((0, 0))
    support: Ints = np.empty(0, dtype=np.int64)
    residual, best, least = system.y, (support, gram), np.inf
    rounds = waited = 0
    while rounds < ROUNDS and waited < PATIENCE and least > m * system.least_noise:
        correlations = np.abs(atoms @ residual)
        correlations[support] = -1
        new = _largest(correlations, min(widening * count, width - len(support)))
        old, added = atoms[support], atoms[new]
        across = added @ old.T
        wide, gram = np.append(support, new), np.block([[gram, across.T], [across, added @ added.T]])
        amplitudes = _fit(gram, pulls[wide])
        kept = _largest(np.abs(amplitudes), count)
        support, gram = wide[kept], gram[np.ix_(kept, kept)]
        residual = system.y - (_fit(gram, pulls[support]) if refit else amplitudes[kept]) @ atoms[support]
        left = float(residual @ residual)
        rounds, waited = rounds + 1, 0 if left < 0.999 * least else waited + 1
        if left < least:
            best, least = (support, gram), left
    (support, gram), amplitudes = best, np.zeros(n)
    # Columns that are much alike would otherwise fit what is left with huge amplitudes that cancel.
    ridge = least / max(m - count, 1) / (system.energy / max(count, 1))
    amplitudes[support] = _fit(gram + ridge * np.eye(len(gram)), pulls[support])
    return Solution(amplitudes, rounds < ROUNDS, rounds)


def _fit(gram: Floats, pulls: Floats) -> Floats:
    """Least squares, in which equal columns share their amplitude.

    The factor is NumPy's: SciPy's would wait for the spinning threads of NumPy's BLAS.
    """
    lower = np.linalg.cholesky(gram + DEPENDENT * np.eye(len(gram)))
    return np.asarray(cho_solve((lower.T, False), pulls, check_finite=False))


def _largest(values: Floats, count: int) -> Ints:
    return np.sort(np.argsort(-values)[:count])
