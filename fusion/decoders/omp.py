"""Orthogonal matching pursuit, of each sensor alone or of all together.

Each step adds the position that correlates best with the residuals. It ends at `nonzeros` positions, or by
default when noise explains every residual. scikit-learn's cannot stop at whichever comes first.
"""

from collections.abc import Sequence

import numpy as np

from fusion.decoders.cholesky import ActiveSet
from fusion.decoders.columns import Data
from fusion.decoders.defaults import REACH, Greedy, sparse_view
from fusion.decoders.systems import DEPENDENT, Solution, System, gather, separately, systems_of
from fusion.reconstruction import Reconstruction


class Omp(Greedy):
    def solve(self, data: Data) -> Reconstruction:
        self.check(data, min)
        return separately(data, lambda data, system: self._pursue(data, [system])[0])

    def _pursue(self, data: Data, systems: Sequence[System]) -> list[Solution]:
        limits = [self._limits(data, system, len(systems)) for system in systems]
        sets = [
            ActiveSet(system, np.ones(data.n), most)
            for system, (most, _) in zip(systems, limits, strict=True)
        ]
        available, steps = np.ones(data.n), 0
        while steps < max(most for most, _ in limits):
            unexplained = [
                own
                for own, (most, noise) in zip(sets, limits, strict=True)
                if len(own.chosen) < most and own.left > noise * (len(own.system.y) - len(own.chosen))
            ]
            scores = available * sum(
                np.square(own.factor.correlations) * (len(own.system.y) / own.system.energy)
                for own in unexplained
            )
            column = int(scores.argmax())
            if scores[column] <= 1e-24:  # what is left is orthogonal to every column
                break
            for own, (most, _) in zip(sets, limits, strict=True):
                if len(own.chosen) < most and own.factor.distances[column] > DEPENDENT:
                    own.insert(column, scores)
            available[column], steps = 0.0, steps + 1
        return [Solution(own.amplitudes, True, steps) for own in sets]

    def _limits(self, data: Data, system: System, sensors: int) -> tuple[int, float]:
        """The most columns that this sensor should take, and the variance of its noise."""
        if not (system.energy and system.squared_norms.any()):
            return 0, 0.0
        if self.nonzeros:
            return min(self.nonzeros, len(system.y)), system.least_noise
        return min(system.matrix.shape), sparse_view(data, system, REACH if sensors == 1 else 1.0).noise


class Somp(Omp):
    """With a matrix for each sensor, and one support."""

    def solve(self, data: Data) -> Reconstruction:
        self.check(data, max)
        return gather(systems := systems_of(data), self._pursue(data, systems))
