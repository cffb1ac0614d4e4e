"""Simultaneous orthogonal matching pursuit, with a matrix for each sensor.

Each step adds the position that correlates best with all residuals together. It ends at `nonzeros`
positions, or by default when noise explains every residual.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from fusion.decoders.defaults import REACH, check_nonzeros, outlook
from fusion.decoders.systems import DEPENDENT, Solution, System, gather, systems_of
from fusion.decoders.task import Decoded, Task
from sensors.arrays import Floats


def decode(task: Task) -> Decoded:
    systems = systems_of(task)
    check_nonzeros(task, max(len(system.y) for system in systems))
    return gather(systems, pursue(task, systems))


def pursue(task: Task, systems: Sequence[System]) -> list[Solution]:
    wanted = task.options.nonzeros
    fits = [
        _Fit(system, *(_limits(task, system, len(systems)) if wanted is None else (wanted, 0.0)))
        for system in systems
    ]
    available, steps = np.ones(task.n), 0
    while steps < max(fit.most for fit in fits) and any(fit.unexplained for fit in fits):
        scores = available * sum(fit.scores() for fit in fits if fit.unexplained)
        column = int(scores.argmax())
        if scores[column] <= 1e-24:  # what is left is orthogonal to every column
            break
        for fit in fits:
            fit.add(column)
        available[column], steps = 0.0, steps + 1
    return [Solution(fit.amplitudes(), True, steps) for fit in fits]


def _limits(task: Task, system: System, sensors: int) -> tuple[int, float]:
    """The most columns that this sensor should take, and the variance of its noise."""
    if not (system.energy and system.squared_norms.any()):
        return 0, 0.0
    return min(system.matrix.shape), outlook(task, system, REACH if sensors == 1 else 1.0).noise


class _Fit:
    """Least squares on a growing set of columns, by Gram and Schmidt's orthogonalisation."""

    def __init__(self, system: System, most: int, noise: float) -> None:
        self.system, self.most, self.noise = system, min(most, len(system.y)), max(noise, system.least_noise)
        self.residual = system.y.copy()
        self.columns: list[int] = []
        self.basis = np.empty((self.most, len(system.y)))
        self.lower = np.zeros((self.most, self.most))
        self.along = np.empty(self.most)
        self.unexplained = self.most > 0 and system.energy > self.noise * len(system.y)

    def scores(self) -> Floats:
        return np.square(self.system.correlate(self.residual)) * (len(self.residual) / self.system.energy)

    def add(self, column: int) -> None:
        k = len(self.columns)
        if k == self.most:
            return
        atom = self.system.matrix[:, column] * self.system.inverse_norms[column]
        overlap = self.basis[:k] @ atom
        atom -= overlap @ self.basis[:k]
        if (distance := atom @ atom) <= DEPENDENT:
            return
        self.columns.append(column)
        self.lower[k, :k], self.lower[k, k] = overlap, distance**0.5
        self.basis[k] = atom / distance**0.5
        self.along[k] = self.basis[k] @ self.residual
        self.residual -= self.along[k] * self.basis[k]
        left = float(self.residual @ self.residual)
        self.unexplained = k + 1 < self.most and left > self.noise * (len(atom) - k - 1)

    def amplitudes(self) -> Floats:
        k, amplitudes = len(self.columns), np.zeros(self.system.matrix.shape[1])
        amplitudes[self.columns] = solve_triangular(self.lower[:k, :k].T, self.along[:k], check_finite=False)
        return amplitudes
