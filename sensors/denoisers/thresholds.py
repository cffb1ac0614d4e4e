"""Soft thresholding, of each sensor alone or of all sensors' values at a position together."""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.denoisers.protocol import no_evidence
from sensors.messages import Belief
from sensors.priors import Cells


class SoftThreshold:
    """Shrinks by `thresholds` (one a band) noise deviations, so a column of low power is shrunk more.

    If `joint`, it is the norm over all sensors that shrinks. Its square is the sum of their evidence.
    """

    def __init__(self, thresholds: Floats, cells: Cells, joint: bool) -> None:
        self.cells, self.joint = cells, joint
        self.threshold = np.repeat(thresholds[cells.band], cells.sizes)

    def evidence(self, z: Floats, precision: Floats, each: bool) -> tuple[Floats, Floats]:
        if not self.joint:
            return no_evidence(len(z) if each else 1)
        squares = self._squares(z, precision)
        values = squares if each else squares.sum(axis=0, keepdims=True)
        return values[:, None, None], no_evidence(len(values))[1]

    def estimate(
        self, z: Floats, precision: Floats, belief: Belief, active: Ints, mean: Floats, variance: Floats
    ) -> None:
        z, precision = z[active], precision[active]
        own = self._squares(z, precision)
        total = np.maximum(np.maximum(belief.values[0, 0], own) if self.joint else own, 1e-200)
        cut = np.minimum(self.threshold / np.sqrt(total), 1.0)
        mean[active] = (1 - cut) * z
        slope = np.where(cut < 1, 1 - cut + cut * own / total, 0.0)
        variance[active] = np.add.reduceat(slope, self.cells.edges[:-1], axis=1) / np.maximum(
            precision, 1e-200
        )

    def _squares(self, z: Floats, precision: Floats) -> Floats:
        return np.square(z) * np.repeat(precision, self.cells.sizes, axis=1)
