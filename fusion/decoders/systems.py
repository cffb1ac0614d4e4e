"""One sensor's equations, seen through columns of unit norm, and what decoders do with them alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fusion.decoders.columns import Data
from fusion.reconstruction import Reconstruction, Status, worst
from sensors.arrays import Floats, Ints, energy_of
from sensors.compiled import kernel

EXACT = 1e-12  # the share of the measurements' energy that counts as no noise at all
DEPENDENT = 1e-10  # the squared distance from the chosen columns' span at which a unit column adds nothing


@dataclass(frozen=True, eq=False)
class System:
    """y = A x, written as y = U z with U = A / norms and z = norms x. A zero column stays zero."""

    sensor: int
    matrix: Floats
    y: Floats

    @cached_property
    def squared_norms(self) -> Floats:
        squares: Floats = np.einsum("ij,ij->j", self.matrix, self.matrix)
        return squares

    @cached_property
    def inverse_norms(self) -> Floats:
        return 1 / np.sqrt(np.where(self.squared_norms > 0, self.squared_norms, np.inf))

    @cached_property
    def energy(self) -> float:
        return energy_of(self.y)

    @property
    def least_noise(self) -> float:
        return EXACT * self.energy / max(len(self.y), 1)

    @cached_property
    def unit(self) -> Floats:
        """U, in single precision."""
        return _unit(self.matrix, self.inverse_norms, np.empty(self.matrix.shape, np.float32))

    def correlate(self, residual: Floats) -> Floats:
        correlations: Floats = (residual @ self.matrix) * self.inverse_norms
        return correlations

    def columns(self, which: Ints) -> Floats:
        columns: Floats = self.matrix.take(which, axis=1) * self.inverse_norms[which]
        return columns


@dataclass(frozen=True, eq=False)
class Solution:
    amplitudes: Floats  # (n,), of the unit columns
    converged: bool
    rounds: int


def systems_of(data: Data) -> list[System]:
    return [System(k, data.received.data.matrix(k), y) for k, y in enumerate(data.measurements)]


def gather(systems: Sequence[System], solutions: Sequence[Solution]) -> Reconstruction:
    signals = [own.amplitudes * system.inverse_norms for system, own in zip(systems, solutions, strict=True)]
    statuses: list[Status] = ["converged" if own.converged else "max-rounds" for own in solutions]
    return Reconstruction(np.array(signals), worst(statuses), max(own.rounds for own in solutions))


def separately(data: Data, solve: Callable[[Data, System], Solution]) -> Reconstruction:
    """Decode each sensor alone. One that measured nothing gets zeros."""
    systems, nothing = systems_of(data), Solution(np.zeros(data.n), True, 0)
    return gather(
        systems, [solve(data, s) if s.energy and s.squared_norms.any() else nothing for s in systems]
    )


@kernel
def _unit(matrix: Floats, gains: Floats, unit: Floats) -> Floats:
    for a in range(len(matrix)):
        for i in range(len(gains)):
            unit[a, i] = matrix[a, i] * gains[i]
    return unit
