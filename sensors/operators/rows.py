"""An operator without the rows whose measurements were lost."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from sensors.arrays import Floats, Mask
from sensors.operators.base import Operator
from sensors.operators.orthogonal import Orthogonal


class KeptRows(Operator):
    def __init__(self, whole: Operator, kept: Mask) -> None:
        self.whole, self.kept, self.n = whole, kept, whole.n
        self.starts = np.append(0, np.cumsum(kept))[whole.starts]
        self.each = np.split(kept, whole.starts[1:-1])

    def forward(self, x: Floats) -> Floats:
        return self.whole.forward(x)[self.kept]

    def adjoint(self, residual: Floats) -> Floats:
        filled = np.zeros(len(self.kept), residual.dtype)
        filled[self.kept] = residual
        return self.whole.adjoint(filled)

    def matrix(self, sensor: int) -> Floats:
        return self.whole.matrix(sensor)[self.each[sensor]]

    def implicit(self, sensor: int) -> Any:
        whole, kept = self.whole.implicit(sensor), self.each[sensor]
        if isinstance(whole, Orthogonal):
            return whole.rows(np.flatnonzero(kept))
        return whole and aslinearoperator(sparse.eye_array(len(kept), format="csr")[kept]) @ whole
