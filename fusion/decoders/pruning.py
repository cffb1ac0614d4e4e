"""The loop that CoSaMP and subspace pursuit share: widen the support, fit, and prune it back."""

from functools import partial

import numpy as np

from fusion.decoders.defaults import check_nonzeros, default_nonzeros
from fusion.decoders.systems import Solution, System, separately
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
    support: Ints = np.empty(0, dtype=np.int64)
    residual, best, least = system.y, support, np.inf
    rounds = waited = 0
    while rounds < ROUNDS and waited < PATIENCE and least > m * system.least_noise:
        correlations = np.abs(system.correlate(residual))
        correlations[support] = np.inf
        wide = _largest(correlations, min(len(support) + widening * count, width))
        amplitudes, _ = system.fit(wide)
        kept = _largest(np.abs(amplitudes), count)
        support = wide[kept]
        if refit:
            _, residual = system.fit(support)
        else:
            residual = system.y - system.columns(support) @ amplitudes[kept]
        left = float(residual @ residual)
        rounds, waited = rounds + 1, 0 if left < 0.999 * least else waited + 1
        if left < least:
            best, least = support, left
    amplitudes = np.zeros(n)
    amplitudes[best], _ = system.fit(best)
    return Solution(amplitudes, rounds < ROUNDS, rounds)


def _largest(values: Floats, count: int) -> Ints:
    return np.sort(np.argsort(-values)[:count])
