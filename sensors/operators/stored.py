"""Matrices held in memory, as float32 entries that are summed in float64."""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import in_threads, kernel

PIECE = 1 << 20  # entries: larger matrices are cut into pieces, the same ones for any number of threads


class Stored:
    def __init__(self, matrix: Floats, starts: Ints) -> None:
        """`matrix` holds the sensors' rows one below the other."""
        self.matrix, self.starts, self.n = matrix, starts, matrix.shape[1]
        sizes = np.diff(starts)
        counts = np.clip(sizes * self.n // PIECE, 1, 16)
        self.owner = np.repeat(np.arange(len(sizes)), counts)
        self.first = np.cumsum(counts) - counts
        place = np.arange(len(self.owner)) - self.first[self.owner]
        self.bounds = np.append(starts[self.owner] + (sizes // counts)[self.owner] * place, starts[-1])

    def forward(self, x: Floats) -> Floats:
        product = np.zeros(self.starts[-1])
        self.sweep(x, product, np.empty_like(x), np.arange(len(x)))
        return -product

    def sweep(self, x: Floats, residual: Floats, back: Floats, active: Ints) -> None:
        whole = len(self.owner) == len(x)
        pieces = active if whole else np.flatnonzero(np.isin(self.owner, active))
        sums = back if whole else np.zeros((len(self.owner), self.n))
        in_threads(
            lambda share: _sweep(self.matrix, self.bounds, self.owner, share, x, residual, sums),
            pieces,
            self.matrix.size * len(active) / len(x),
        )
        if not whole:
            back[active] = np.add.reduceat(sums, self.first)[active]

    def rows(self, sensors: Ints) -> tuple[Floats, Ints]:
        return self.matrix, self.starts[sensors]


@kernel
def _sweep(
    matrix: Floats, bounds: Ints, owner: Ints, pieces: Ints, x: Floats, residual: Floats, sums: Floats
) -> None:
    """Both products in one pass: four rows are used a second time while they are still in cache."""
    n = matrix.shape[1]
    for piece in pieces:
        signal, total, stop = x[owner[piece]], sums[piece], bounds[piece + 1]
        total[:] = 0.0
        for row in range(bounds[piece], stop, 4):
            last = stop - 1
            a, b = matrix[row], matrix[min(row + 1, last)]
            c, d = matrix[min(row + 2, last)], matrix[min(row + 3, last)]
            pa = pb = pc = pd = 0.0
            for i in range(n):
                pa += a[i] * signal[i]
                pb += b[i] * signal[i]
                pc += c[i] * signal[i]
                pd += d[i] * signal[i]
            ra = _subtract(residual, row, stop, pa)
            rb = _subtract(residual, row + 1, stop, pb)
            rc = _subtract(residual, row + 2, stop, pc)
            rd = _subtract(residual, row + 3, stop, pd)
            for i in range(n):
                total[i] += ra * a[i] + rb * b[i] + rc * c[i] + rd * d[i]


@kernel
def _subtract(residual: Floats, row: int, stop: int, product: float) -> float:
    if row >= stop:
        return 0.0
    residual[row] -= product
    return float(residual[row])
