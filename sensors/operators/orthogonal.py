"""Fast operators whose rows are orthogonal, so that their linear estimate needs no solving."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from sensors.arrays import Floats, Ints

Transform = Callable[[Floats], Floats]  # of each row of an array


class Orthogonal(LinearOperator):  # type: ignore[misc]
    def __init__(self, picking: Any, edges: Ints, mixing: Transform, unmixing: Transform) -> None:
        """`picking @ mixing`, where `picking` is sparse and uses each value at most once.

        `mixing` is orthogonal, for columns of unit norm, and keeps to the blocks that begin at `edges`.
        """
        super().__init__(np.float64, picking.shape)
        self.picking, self.edges, self.mixing, self.unmixing = picking, edges, mixing, unmixing
        self.placing = picking.T

    def rows(self, kept: Ints) -> Orthogonal:
        return Orthogonal(self.picking[kept], self.edges, self.mixing, self.unmixing)

    def after(self, first: Transform, adjoint: Transform) -> Orthogonal:
        return Orthogonal(
            self.picking, self.edges, lambda x: self.mixing(first(x)), lambda u: adjoint(self.unmixing(u))
        )

    def _matmat(self, x: Floats) -> Floats:
        return np.asarray(self.picking @ self.mixing(x.T).T)

    def _rmatmat(self, y: Floats) -> Floats:
        return self.unmixing((self.placing @ y).T).T

    def _rmatvec(self, y: Floats) -> Floats:
        return self._rmatmat(y.reshape(-1, 1))
