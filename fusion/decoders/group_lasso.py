"""The group LASSO with a matrix for each sensor, by block coordinate descent.

It minimises sum_k |y_k - A_k x_k|^2 / 2 + penalty sum_i |z[:, i]|, where z_k is x_k times the norms of A_k's
columns. A position's columns in different sensors are then orthonormal, so its update is one shrinkage.
"""

import numpy as np

from fusion.decoders.defaults import default_penalty
from fusion.decoders.descent import SWEEPS, stages
from fusion.decoders.systems import Solution, gather, systems_of
from fusion.decoders.task import Decoded, Task
from sensors.arrays import Floats, Ints, edges_of
from sensors.compiled import kernel

MEMORY = 6  # sweeps between extrapolations


def decode(task: Task) -> Decoded:
    systems = systems_of(task)
    problem = _Problem(
        np.concatenate([system.atoms() for system in systems], axis=1),
        edges_of([len(system.y) for system in systems]),
        np.concatenate(task.measurements),
    )
    largest = float(problem.pulls().max())
    converged = True
    if largest > 0:
        wanted = task.options.penalty or default_penalty(task, systems, largest)
        for penalty, gap in stages(largest, wanted):
            converged = problem.solve(penalty, gap * float(problem.y @ problem.y))
    return gather(systems, [Solution(own, converged, problem.sweeps) for own in problem.amplitudes.T])


class _Problem:
    def __init__(self, atoms: Floats, edges: Ints, y: Floats) -> None:
        self.atoms, self.edges, self.y = atoms, edges, y  # the sensors' measurements lie end to end
        self.amplitudes, self.residual = np.zeros((len(atoms), len(edges) - 1)), y.copy()
        self.sweeps = 0

    def pulls(self) -> Floats:
        """The norm of each position's correlations with the residuals."""
        return _pulls(self.atoms, self.edges, self.residual)

    def solve(self, penalty: float, tolerance: float) -> bool:
        """Descend until the duality gap is within the tolerance."""
        for _ in range(SWEEPS // MEMORY):
            pulls = self.pulls()
            dual = self.residual * (penalty / max(pulls.max(), penalty))
            if _cost(self.amplitudes, self.residual, penalty) - dual @ (self.y - dual / 2) <= tolerance:
                return True
            self._descend(penalty, np.flatnonzero((pulls > penalty) | self.amplitudes.any(axis=1)))
        return False

    def _descend(self, penalty: float, active: Ints) -> None:
        """A few sweeps, then Anderson's extrapolation of them if that is better."""
        points, residuals = np.empty((MEMORY, *self.amplitudes.shape)), np.empty((MEMORY, len(self.y)))
        for sweep in range(MEMORY):
            _sweep(self.atoms, self.edges, active, penalty, self.amplitudes, self.residual)
            points[sweep], residuals[sweep] = self.amplitudes, self.residual
        self.sweeps += MEMORY
        moves = np.diff(residuals, axis=0)
        gram = moves @ moves.T
        if not (scale := gram.trace()):
            return
        weights = np.linalg.solve(gram / scale + 1e-10 * np.eye(MEMORY - 1), np.ones(MEMORY - 1))
        weights /= weights.sum()
        point, residual = np.tensordot(weights, points[1:], 1), weights @ residuals[1:]
        if _cost(point, residual, penalty) < _cost(self.amplitudes, self.residual, penalty):
            self.amplitudes, self.residual = point, residual
            _sweep(self.atoms, self.edges, active, penalty, point, residual)  # restores exact zeros


def _cost(amplitudes: Floats, residual: Floats, penalty: float) -> float:
    return float(residual @ residual / 2 + penalty * np.linalg.norm(amplitudes, axis=1).sum())


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for a in range(len(first)):
        total += first[a] * second[a]
    return total


@kernel
def _pulls(atoms: Floats, edges: Ints, residual: Floats) -> Floats:
    pulls = np.empty(len(atoms))
    for i in range(len(atoms)):
        total = 0.0
        for k in range(len(edges) - 1):
            total += _dot(atoms[i, edges[k] : edges[k + 1]], residual[edges[k] : edges[k + 1]]) ** 2
        pulls[i] = total**0.5
    return pulls


@kernel
def _sweep(
    atoms: Floats, edges: Ints, active: Ints, penalty: float, amplitudes: Floats, residual: Floats
) -> None:
    pseudo = np.empty(len(edges) - 1)
    for i in active:
        for k in range(len(pseudo)):
            rows = slice(edges[k], edges[k + 1])
            pseudo[k] = amplitudes[i, k] + _dot(atoms[i, rows], residual[rows])
        gain = 1 - penalty / max(_dot(pseudo, pseudo) ** 0.5, penalty)
        for k in range(len(pseudo)):
            change, amplitudes[i, k] = gain * pseudo[k] - amplitudes[i, k], gain * pseudo[k]
            if change != 0:
                atom, own = atoms[i, edges[k] : edges[k + 1]], residual[edges[k] : edges[k + 1]]
                for a in range(len(own)):
                    own[a] -= change * atom[a]
