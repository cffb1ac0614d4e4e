"""The loop that CoSaMP and subspace pursuit share: widen the support, fit, and prune it back."""

from functools import partial

import numpy as np
from scipy.linalg import cho_solve

from fusion.decoders.defaults import check_nonzeros, default_nonzeros
from fusion.decoders.systems import DEPENDENT, Solution, System, separately
from fusion.decoders.task import Decoded, Task
from sensors.arrays import Floats, Ints

ROUNDS = 100
PATIENCE = 5  # rounds without a smaller residual


def prune(task: Task, widening: int, widest: float, refit: bool) -> Decoded:
    """Each round tries `widening` new columns for each non-zero, and may `refit` those that it keeps.

    A fit on nearly as many columns as measurements amplifies the noise too much to rank them, so fewer are
    tried where there would be more than `widest` to a measurement.
    """
    check_nonzeros(task, min(map(len, task.measurements)))
    return separately(task, partial(_solve, widening=widening, widest=widest, refit=refit))


def _solve(task: Task, system: System, widening: int, widest: float, refit: bool) -> Solution:
    m, n = system.matrix.shape
    count = min(task.options.nonzeros or default_nonzeros(task, system), m)
    room = n if m >= n else max(int(widest * m), count + (m - count + 4) // 5)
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
    amplitudes[support] = _fit(gram, pulls[support])
    return Solution(amplitudes, rounds < ROUNDS, rounds)


def _fit(gram: Floats, pulls: Floats) -> Floats:
    """Least squares, in which equal columns share their amplitude.

    The factor is NumPy's: SciPy's would wait for the spinning threads of NumPy's BLAS.
    """
    lower = np.linalg.cholesky(gram + DEPENDENT * np.eye(len(gram)))
    return np.asarray(cho_solve((lower.T, False), pulls, check_finite=False))


def _largest(values: Floats, count: int) -> Ints:
    return np.sort(np.argsort(-values)[:count])
