"""Several sensors' separate operators as one."""

from collections.abc import Sequence

import numpy as np

from sensors.arrays import Floats, Ints, edges_of
from sensors.compiled import in_threads
from sensors.operators.protocol import Operator

ONLY = np.zeros(1, dtype=np.int64)


class Stack:
    def __init__(self, members: Sequence[Operator]) -> None:
        """Each member is the operator of one sensor."""
        self.members, self.n = members, members[0].n
        self.starts = edges_of([member.starts[-1] for member in members])
        self.spans = [
            slice(*span) for span in zip(self.starts[:-1].tolist(), self.starts[1:].tolist(), strict=True)
        ]

    def forward(self, x: Floats) -> Floats:
        return np.concatenate([member.forward(x[k : k + 1]) for k, member in enumerate(self.members)])

    def sweep(self, x: Floats, residual: Floats, back: Floats, active: Ints) -> None:
        def sweep_each(sensors: Sequence[int]) -> None:
            for k in sensors:
                self.members[k].sweep(x[k : k + 1], residual[self.spans[k]], back[k : k + 1], ONLY)

        in_threads(sweep_each, active.tolist(), 100 * self.n * len(active))  # a product reads ~100 vectors

    def rows(self, sensors: Ints) -> tuple[Floats, Ints]:
        matrices = [self.members[k].rows(ONLY)[0] for k in sensors]
        whole = matrices[0] if len(matrices) == 1 else np.concatenate(matrices)
        return whole, edges_of([len(matrix) for matrix in matrices])[:-1]
