"""Dense matrices that BLAS applies. One that several sensors share is one product for all of them."""

from collections.abc import Sequence

import numpy as np

from sensors.arrays import Floats, Ints, edges_of
from sensors.operators.base import Operator


class Products(Operator):
    def __init__(self, matrices: Sequence[Floats], which: Ints, scale: Floats | None = None) -> None:
        """Sensor k's matrix is `matrices[which[k]]`, with its columns times `scale[k]`."""
        self.matrices, self.which, self.scale, self.n = matrices, which, scale, matrices[0].shape[1]
        self.starts = edges_of(np.array([len(matrix) for matrix in matrices])[which])
        self.everyone = np.arange(len(which))

    def forward(self, x: Floats) -> Floats:
        return -self.fused(x, np.zeros(self.starts[-1], x.dtype), self.everyone)[0]

    def adjoint(self, residual: Floats) -> Floats:
        nothing = np.zeros((len(self.which), self.n), residual.dtype)
        return self.fused(nothing, residual.copy(), self.everyone)[1]

    def fused(self, x: Floats, target: Floats, active: Ints) -> tuple[Floats, Floats]:
        scale = None if self.scale is None else self.scale[active]
        x = x if scale is None else x * scale
        if len(self.matrices) == 1:
            correlation = self._both(self.matrices[0], x, target, active)
        else:
            correlation, which = np.empty_like(x), self.which[active]
            for index in np.unique(which):
                users = which == index
                correlation[users] = self._both(self.matrices[index], x[users], target, active[users])
        return target, correlation if scale is None else correlation * scale

    def matrix(self, sensor: int) -> Floats:
        matrix = self.matrices[self.which[sensor]]
        return np.asarray(matrix if self.scale is None else matrix * self.scale[sensor])

    def _both(self, matrix: Floats, x: Floats, target: Floats, sensors: Ints) -> Floats:
        rows = self.starts[sensors, None] + np.arange(len(matrix))
        target[rows] = residual = target[rows] - x @ matrix.T
        return np.asarray(residual.conj() @ matrix).conj()
