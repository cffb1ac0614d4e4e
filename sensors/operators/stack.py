"""Several sensors' separate operators as one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints, edges_of
from sensors.compiled import in_threads
from sensors.operators.base import Operator
from sensors.operators.lazy import LazyGaussian


class Stack(Operator):
    def __init__(self, members: Sequence[Any], signless: bool = False) -> None:
        """Each member has the `shape`, `matvec` and `rmatvec` of SciPy's `LinearOperator`.

        The entries of `signless` ones have a mean, on which AMP would diverge. Its residuals are centred.
        """
        self.signless = signless
        self.members, self.n = members, members[0].shape[1]
        self.starts = edges_of([member.shape[0] for member in members])
        self.spans = [slice(*span) for span in pairwise(self.starts.tolist())]

    def forward(self, x: Floats) -> Floats:
        return np.concatenate([a.matvec(row) for a, row in zip(self.members, x, strict=True)], dtype=x.dtype)

    def adjoint(self, residual: Floats) -> Floats:
        pairs = zip(self.members, self.spans, strict=True)
        return np.array([member.rmatvec(residual[span]) for member, span in pairs], residual.dtype)

    def fused(self, x: Floats, target: Floats, active: Ints) -> tuple[Floats, Floats]:
        residual, correlation, sensors = target, np.empty_like(x), active.tolist()

        def both(places: range) -> None:
            for place in places:
                member, own = self.members[sensors[place]], residual[self.spans[sensors[place]]]
                if isinstance(member, LazyGaussian):
                    member.fused(x[place], own, correlation[place])
                else:
                    own -= member.matvec(x[place])
                    own -= own.mean() if self.signless else 0
                    correlation[place] = member.rmatvec(own)

        in_threads(both, range(len(x)), 100 * x.size)  # a product reads about 100 vectors
        return residual, correlation

    def matrix(self, sensor: int) -> Floats:
        member = self.members[sensor]
        if isinstance(member, LazyGaussian):
            return member.completed().entries
        return np.ascontiguousarray(member.rmatmat(np.eye(member.shape[0])).conj().T)

    def implicit(self, sensor: int) -> Any:
        return None if isinstance(self.members[sensor], LazyGaussian) else self.members[sensor]
