"""Dense matrices that BLAS applies. One that several sensors share is one product for all of them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from sensors.arrays import Floats, Ints, edges_of, row_squares
from sensors.operators.base import Operator

DOUBLE_FROM = 1e-3  # a residual's share of the measurements, above which rounds do with single precision


class Products(Operator):
    def __init__(self, matrices: Sequence[Floats], which: Ints, scale: Floats | None = None) -> None:
        """Sensor k's matrix is `matrices[which[k]]`, with its columns times `scale[k]`."""
        self.matrices, self.which, self.scale, self.n = matrices, which, scale, matrices[0].shape[1]
        self.starts = edges_of(np.array([len(matrix) for matrix in matrices])[which])
        self.everyone = np.arange(len(which))
        self.single = True

    def forward(self, x: Floats) -> Floats:
        x, products = self._scaled(x, self.everyone), np.empty(self.starts[-1], x.dtype)
        for index, places, rows in self._users(self.everyone):
            products[rows] = x[places] @ self.matrices[index].T
        return products

    def adjoint(self, residual: Floats) -> Floats:
        sums = [residual[rows].conj() @ self.matrices[index] for index, _, rows in self._users(self.everyone)]
        return self._scaled(np.concatenate(sums).conj(), self.everyone)

    def fused(self, x: Floats, target: Floats, active: Ints) -> tuple[Floats, Floats]:
        x, correlation = self._scaled(x, active), np.empty_like(x)
        for index, places, rows in self._users(active):
            before = row_squares(residual := target[rows])
            self.single &= bool(before.min() > 1e-30 and before.max() < 1e30)
            matrix = self.singles[index] if self.single else self.matrices[index]
            residual -= x[places].astype(matrix.dtype, copy=False) @ matrix.T
            self.single &= bool((row_squares(residual) > DOUBLE_FROM * before).all())
            target[rows] = residual
            sums = residual.conj().astype(matrix.dtype, copy=False) @ matrix
            correlation[places] = np.conjugate(sums, out=sums)
        return target, self._scaled(correlation, active)

    def matrix(self, sensor: int) -> Floats:
        return self._scaled(self.matrices[self.which[sensor]], np.array([sensor]))

    @cached_property
    def singles(self) -> list[Floats]:
        return [
            matrix.astype(np.float32 if np.isrealobj(matrix) else np.complex64) for matrix in self.matrices
        ]

    def _scaled(self, rows: Floats, sensors: Ints) -> Floats:
        return rows if self.scale is None else rows * self.scale[sensors]

    def _users(self, sensors: Ints) -> Iterator[tuple[int, slice, Ints]]:
        """For each run of these sensors that share a matrix: that, their places, and their measurements."""
        which = self.which[sensors]
        for start, stop in pairwise([0, *(which[1:] != which[:-1]).nonzero()[0] + 1, len(which)]):
            rows = self.starts[sensors[start:stop], None] + np.arange(len(self.matrices[which[start]]))
            yield which[start], slice(start, stop), rows
