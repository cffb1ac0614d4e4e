"""The loop that CoSaMP and subspace pursuit share: widen the support, fit, and prune it back."""

from functools import partial

import numpy as np

from fusion.decoders.defaults import check_nonzeros, default_nonzeros
from fusion.decoders.systems import Solution, System, separately
from fusion.decoders.task import Decoded, Task
from sensors.arrays import Floats, Ints

ROUNDS = 100
PATIENCE = 3  # rounds without a smaller residual
WIDEST = 0.7  # columns to a measurement; a wider fit amplifies the noise too much to rank them


def prune(task: Task, widening: int, refit: bool) -> Decoded:
    """Each round tries `widening` new columns for each non-zero, and may `refit` those that it keeps."""
    check_nonzeros(task, min(map(len, task.measurements)))
    return separately(task, partial(_solve, widening=widening, refit=refit))


def _solve(task: Task, system: System, widening: int, refit: bool) -> Solution:
    m, n = system.matrix.shape
    count = min(task.options.nonzeros or default_nonzeros(task, system), m)
    widest = n if m >= n else max(int(WIDEST * m), count + (m - count + 2) // 3)
    width = min((1 + widening) * count, widest)
    support, residual = np.empty(0, dtype=np.int64), system.y
    best, least, waited = np.zeros(n), system.energy, 0
    for round in range(1, ROUNDS + 1):
        correlations = np.abs(system.correlate(residual))
        correlations[support] = np.inf
        wide = _largest(correlations, min(len(support) + widening * count, width))
        amplitudes, _ = system.fit(wide)
        kept = _largest(np.abs(amplitudes), count)
        support, estimate = wide[kept], np.zeros(n)
        if refit:
            estimate[support], residual = system.fit(support)
        else:
            estimate[support] = amplitudes[kept]
            residual = system.y - system.matrix @ (estimate * system.inverse_norms)
        left = float(residual @ residual)
        waited = 0 if left < 0.999 * least else waited + 1
        if left < least:
            best, least = estimate, left
        if waited >= PATIENCE or left <= m * system.least_noise:
            return Solution(best, True, round)
    return Solution(best, False, ROUNDS)


def _largest(values: Floats, count: int) -> Ints:
    return np.sort(np.argsort(-values)[:count])
