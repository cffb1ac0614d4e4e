"""Matrices held in memory, usually as float32 entries. Sums have the type of the vectors."""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import in_threads, kernel

PIECE = 1 << 22  # entries: larger matrices are cut into pieces, the same ones for any number of threads


class Stored:
    def __init__(self, matrix: Floats, starts: Ints) -> None:
        """`matrix` holds the sensors' rows one below the other."""
        self.matrix, self.starts, self.n = matrix, starts, matrix.shape[1]
        sizes = np.diff(starts)
        counts = np.clip(-(-sizes * self.n // PIECE), 1, 16)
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
        sums = back if whole else np.zeros((len(self.owner), self.n), back.dtype)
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
    """Both products in one pass: eight rows are used a second time while they are still in cache."""
    n, real = matrix.shape[1], x.dtype.type
    r = np.empty(8, x.dtype)
    for piece in pieces:
        signal, total, last = x[owner[piece]], sums[piece], bounds[piece + 1] - 1
        total[:] = 0.0
        for row in range(bounds[piece], last + 1, 8):
            a, b = matrix[row], matrix[min(row + 1, last)]
            c, d = matrix[min(row + 2, last)], matrix[min(row + 3, last)]
            e, f = matrix[min(row + 4, last)], matrix[min(row + 5, last)]
            g, h = matrix[min(row + 6, last)], matrix[min(row + 7, last)]
            pa = pb = pc = pd = pe = pf = pg = ph = real(0)
            for i in range(n):
                value = signal[i]
                pa, pb = pa + real(a[i]) * value, pb + real(b[i]) * value
                pc, pd = pc + real(c[i]) * value, pd + real(d[i]) * value
                pe, pf = pe + real(e[i]) * value, pf + real(f[i]) * value
                pg, ph = pg + real(g[i]) * value, ph + real(h[i]) * value
            r[:] = 0.0  # rows past the last one add nothing
            for j, product in enumerate((pa, pb, pc, pd, pe, pf, pg, ph)):
                if row + j <= last:
                    residual[row + j] -= product
                    r[j] = residual[row + j]
            ra, rb, rc, rd, re, rf, rg, rh = r
            for i in range(n):
                first = ra * real(a[i]) + rb * real(b[i]) + rc * real(c[i]) + rd * real(d[i])
                total[i] += first + re * real(e[i]) + rf * real(f[i]) + rg * real(g[i]) + rh * real(h[i])
