"""Block coordinate descent on sum_k |y_k - U_k z_k|^2 / 2 + penalty sum_i |z[:, i]| + ridge |z|^2 / 2.

A position's unit columns in different sensors are orthonormal, so its update is one shrinkage. One sensor
gives the LASSO and the elastic net, which extrapolation solves faster than scikit-learn's plain descent.
"""

from collections.abc import Sequence

import numpy as np

from fusion.decoders.systems import System
from sensors.arrays import Floats, Ints, edges_of
from sensors.compiled import kernel

GAP = 1e-4  # the duality gap at which to stop, as a share of about the least cost
ROUGH = 1e-1  # and for a penalty on the way to the one wanted
STRIDE = 3  # from one such penalty to the next
SWEEPS = 10_000  # over the positions, for one penalty
MEMORY = 6  # sweeps between extrapolations


class Blocks:
    def __init__(self, systems: Sequence[System], ridge: float = 0.0, nonnegative: bool = False) -> None:
        self.ridge, self.floor = float(ridge), 0.0 if nonnegative else -np.inf
        self.edges = edges_of([len(system.y) for system in systems])  # the sensors' rows lie end to end
        self.y = np.concatenate([system.y for system in systems])
        # Sweeps wait for memory, so the columns are held in single precision.
        self.atoms: Floats = np.empty((systems[0].matrix.shape[1], len(self.y)), dtype=np.float32)
        for system, atoms in zip(systems, np.split(self.atoms, self.edges[1:-1], axis=1), strict=True):
            np.multiply(system.matrix.T, system.inverse_norms[:, None], out=atoms)
        self.amplitudes, self.residual = np.zeros((len(self.atoms), len(systems))), self.y.copy()
        self.sweeps, self.pulls = 0, self._pulls()
        self.largest = float(self.pulls.max())  # the least penalty that leaves only zeros

    def approach(self, wanted: float) -> bool:
        """Solve for falling penalties, each solution the start of the next. True if the last converged."""
        if wanted >= self.largest:
            return True
        for stage in range(int(np.log(self.largest / wanted) / np.log(STRIDE) - 0.5), 0, -1):
            self.solve(wanted * STRIDE**stage, ROUGH)
        return self.solve(float(wanted), GAP)

    def solve(self, penalty: float, gap: float, sweeps: int = SWEEPS) -> bool:
        """Descend until the gap is met, and at least once, so that the residual follows the penalty."""
        tolerance = gap * penalty / self.largest * (self.y @ self.y)
        for _ in range(sweeps // MEMORY):
            self._descend(penalty, np.flatnonzero((self.pulls > penalty) | self.amplitudes.any(axis=1)))
            self.pulls = self._pulls()
            feasible = penalty / max(float(self.pulls.max()), penalty)
            smooth = self._cost(self.amplitudes, self.residual, 0)
            dual = feasible * (self.residual @ self.y) - feasible**2 * smooth
            if self._cost(self.amplitudes, self.residual, penalty) - dual <= tolerance:
                return True
        return False

    def _descend(self, penalty: float, active: Ints) -> None:
        """A few sweeps, then Anderson's extrapolation of them if that is better."""
        problem = self.atoms, self.edges, active, float(penalty), self.ridge, self.floor
        points, residuals = np.empty((MEMORY, *self.amplitudes.shape)), np.empty((MEMORY, len(self.y)))
        for sweep in range(MEMORY):
            _sweep(*problem, self.amplitudes, self.residual)
            points[sweep], residuals[sweep] = self.amplitudes, self.residual
        self.sweeps += MEMORY
        moves = np.diff(residuals, axis=0)
        gram = moves @ moves.T
        if not (scale := gram.trace()):
            return
        weights = np.linalg.solve(gram / scale + 1e-10 * np.eye(MEMORY - 1), np.ones(MEMORY - 1))
        weights /= weights.sum()
        point, residual = np.tensordot(weights, points[1:], 1), weights @ residuals[1:]
        _sweep(*problem, point, residual)  # restores exact zeros and signs
        if self._cost(point, residual, penalty) < self._cost(self.amplitudes, self.residual, penalty):
            self.amplitudes, self.residual = point, residual

    def _cost(self, amplitudes: Floats, residual: Floats, penalty: float) -> float:
        squares = np.square(amplitudes).sum(axis=1)
        return float(
            (residual @ residual + self.ridge * squares.sum()) / 2 + penalty * np.sqrt(squares).sum()
        )

    def _pulls(self) -> Floats:
        """For each position, the norm of the smooth part's gradient, in the directions that are allowed."""
        pulls = _correlations(self.atoms, self.edges, self.residual) - self.ridge * self.amplitudes
        norms: Floats = np.linalg.norm(np.maximum(pulls, self.floor), axis=1)
        return norms


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for a in range(len(first)):
        total += first[a] * second[a]
    return total


@kernel
def _correlations(atoms: Floats, edges: Ints, residual: Floats) -> Floats:
    correlations = np.empty((len(atoms), len(edges) - 1))
    for i in range(len(atoms)):
        for k in range(len(edges) - 1):
            correlations[i, k] = _dot(atoms[i, edges[k] : edges[k + 1]], residual[edges[k] : edges[k + 1]])
    return correlations


@kernel
def _sweep(
    atoms: Floats,
    edges: Ints,
    active: Ints,
    penalty: float,
    ridge: float,
    floor: float,
    amplitudes: Floats,
    residual: Floats,
) -> None:
    pseudo = np.empty(len(edges) - 1)
    for i in active:
        for k in range(len(pseudo)):
            rows = slice(edges[k], edges[k + 1])
            pseudo[k] = max(amplitudes[i, k] + _dot(atoms[i, rows], residual[rows]), floor)
        size = _dot(pseudo, pseudo) ** 0.5
        gain = (1 - penalty / size) / (1 + ridge) if size > penalty else 0.0
        for k in range(len(pseudo)):
            change, amplitudes[i, k] = gain * pseudo[k] - amplitudes[i, k], gain * pseudo[k]
            if change != 0:
                atom, own = atoms[i, edges[k] : edges[k + 1]], residual[edges[k] : edges[k + 1]]
                for a in range(len(own)):
                    own[a] -= change * atom[a]
