"""Basis pursuit, by SPGL1.

It minimises |z|_1, where z is x times the norms of A's columns, subject to |y - A x|^2 <= m * noise variance.
"""

import logging

import numpy as np
from scipy.sparse.linalg import LinearOperator
from spgl1 import spgl1
from spgl1.spgl1 import EXIT_ITERATIONS, EXIT_LINE_ERROR

from fusion.decoders.systems import Solution, System, separately
from fusion.decoders.task import Decoded, Task

ROUNDS = 10_000

logging.getLogger("spgl1").addHandler(logging.NullHandler())  # it warns of line searches that it then repairs


def decode(task: Task) -> Decoded:
    return separately(task, _solve)


def _solve(task: Task, system: System) -> Solution:
    allowed = len(system.y) * float(task.statistics().noise[system.sensor])
    if allowed >= system.energy:
        return Solution(np.zeros(task.n), True, 0)
    operator = LinearOperator(
        system.matrix.shape,
        matvec=lambda amplitudes: system.matrix @ (amplitudes * system.inverse_norms),
        rmatvec=system.correlate,
        dtype=np.float64,
    )
    unit = (system.energy / len(system.y)) ** 0.5  # its tolerances are absolute
    amplitudes, _, _, report = spgl1(operator, system.y / unit, sigma=allowed**0.5 / unit, iter_lim=ROUNDS)
    return Solution(
        amplitudes * unit, report["stat"] not in (EXIT_ITERATIONS, EXIT_LINE_ERROR), report["niters"]
    )
