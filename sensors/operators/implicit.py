"""One sensor's matrix, known only through its products."""

from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints


class Implicit:
    def __init__(self, operator: Any) -> None:
        """`operator` follows SciPy's `LinearOperator`."""
        self.operator, self.n, self.starts = operator, operator.shape[1], np.array([0, operator.shape[0]])

    def forward(self, x: Floats) -> Floats:
        return np.array(self.operator.matvec(x[0]), dtype=np.float64)

    def sweep(self, x: Floats, residual: Floats, back: Floats, active: Ints) -> None:
        residual -= self.operator.matvec(x[0])
        back[0] = self.operator.rmatvec(residual)

    def rows(self, sensors: Ints) -> tuple[Floats, Ints]:
        return np.ascontiguousarray(self.operator.rmatmat(np.eye(self.starts[1])).T), self.starts[:1]


def mean_column_power(operator: Any) -> float:
    """Estimated from a few random products."""
    m, n = operator.shape
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (m, 16))
    return float(np.square(operator.rmatmat(probes)).sum() / 16 / n)
