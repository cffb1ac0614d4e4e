"""Users' own matrices: taking them in, and finding out what kind they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sensors.arrays import Floats, edges_of
from sensors.compiled import in_threads, kernel
from sensors.errors import InputError
from sensors.operators.implicit import Implicit, mean_column_power
from sensors.operators.protocol import Operator
from sensors.operators.stack import Stack
from sensors.operators.stored import Stored

SAMPLED_ROWS = 32


@dataclass(frozen=True, eq=False)
class Given:
    operator: Operator
    column_power: Floats  # (sensors, n)
    independent: bool  # whether the entries look it, as AMP assumes

    @classmethod
    def of(cls, matrices: Sequence[Any]) -> "Given":
        """From real 2-D arrays, or from `LinearOperator`s, with equally many columns."""
        n = matrices[0].shape[1]
        if not all(isinstance(matrix, np.ndarray) for matrix in matrices):
            from scipy.sparse.linalg import aslinearoperator

            operators = [aslinearoperator(matrix) for matrix in matrices]
            power = np.outer([mean_column_power(operator) for operator in operators], np.ones(n))
            _refuse_unusable(power)
            return cls(Stack([Implicit(operator) for operator in operators]), power, False)

        starts = edges_of([len(matrix) for matrix in matrices])
        entries, power = np.empty((starts[-1], n), dtype=np.float32), np.zeros((len(matrices), n))
        sources = [
            matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(float)
            for matrix in matrices
        ]

        def take_in(sensors: Sequence[int]) -> None:
            for k in sensors:
                source = np.ascontiguousarray(sources[k]).view()
                source.flags.writeable = False  # one compiled form serves arrays of both kinds
                _copy(source, entries[starts[k] : starts[k + 1]], power[k])

        in_threads(take_in, range(len(matrices)), entries.size)
        _refuse_unusable(power)
        independent = all(map(_looks_independent, np.split(entries, starts[1:-1]), power))
        return cls(Stored(entries, starts), power, independent)

    def even_columns(self) -> bool:
        """Whether each sensor's column norms differ by no more than those of a Gaussian matrix."""
        power, counts = self.column_power, np.diff(self.operator.starts)
        return bool(power.all() and (power.var(axis=1) <= 2.5 / counts * power.mean(axis=1) ** 2).all())


def _refuse_unusable(power: Floats) -> None:
    for k, largest in enumerate(power.max(axis=1)):
        if not np.isfinite(largest):
            raise InputError(f"sensor {k + 1}'s matrix: contains NaN or infinity")
        if largest and not 1e-50 < largest < 1e50:
            raise InputError(
                f"sensor {k + 1}'s matrix: rescale it, so that its entries lie between 1e-25 and 1e25"
            )


def _looks_independent(matrix: Floats, power: Floats) -> bool:
    """Whether a sample of rows has about the equal lengths and the small overlaps that chance gives."""
    m, used = len(matrix), np.count_nonzero(power)
    if m < 2 or not used:
        return False
    chosen = np.random.default_rng(0).choice(m, min(m, SAMPLED_ROWS), replace=False)
    rows = matrix[chosen] * np.divide(m / used, power, where=power > 0, out=np.zeros(len(power))) ** 0.5
    gram = rows @ rows.T
    overlaps = np.square(gram[np.triu_indices(len(rows), 1)]).mean()
    return bool(m * overlaps + gram.diagonal().var() < 1.3 * m / used + 0.05)


@kernel
def _copy(source: Floats, entries: Floats, power: Floats) -> None:
    for a in range(len(source)):
        row, copy = source[a], entries[a]
        for i in range(len(row)):
            copy[i] = row[i]
            power[i] += np.float64(row[i]) ** 2
