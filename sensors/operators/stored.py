"""Matrices held in memory, usually as float32 entries. Sums have the type of the vectors."""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import in_threads, kernel
from sensors.operators.base import Operator

PIECE = 1 << 22  # entries: larger matrices are cut into pieces, the same ones for any number of threads


class Stored(Operator):
    def __init__(self, entries: Floats, starts: Ints) -> None:
        """`entries` holds the sensors' rows one below the other."""
        self.entries, self.starts, self.n = entries, starts, entries.shape[1]
        sizes = np.diff(starts)
        counts = np.clip(-(-sizes * self.n // PIECE), 1, 16)
        self.owner, self.everyone = np.repeat(np.arange(len(sizes)), counts), np.arange(len(sizes))
        place = np.arange(len(self.owner)) - (np.cumsum(counts) - counts)[self.owner]
        self.bounds = np.append(starts[self.owner] + (sizes // counts)[self.owner] * place, starts[-1])

    def forward(self, x: Floats) -> Floats:
        return -self.fused(x, np.zeros(self.starts[-1]), self.everyone)[0]

    def adjoint(self, residual: Floats) -> Floats:
        return self.fused(np.zeros((len(self.everyone), self.n)), residual.copy(), self.everyone)[1]

    def fused(self, x: Floats, target: Floats, active: Ints) -> tuple[Floats, Floats]:
        pieces, places = active, self.everyone[: len(active)]
        if len(self.owner) > len(self.everyone):
            pieces = np.flatnonzero(np.isin(self.owner, active))
            places = np.searchsorted(active, self.owner[pieces])
        residual, sums = target, np.empty((len(pieces), self.n), x.dtype)

        def both(share: range) -> None:
            part = slice(share.start, share.stop)
            _fused(self.entries, self.bounds, pieces[part], places[part], x, residual, sums[part])

        in_threads(both, range(len(pieces)), self.entries.size * len(active) / len(self.everyone))
        if len(pieces) > len(active):
            sums = np.add.reduceat(sums, np.searchsorted(self.owner[pieces], active))
        return residual, sums

    def matrix(self, sensor: int) -> Floats:
        return self.entries[self.starts[sensor] : self.starts[sensor + 1]]


@kernel
def _fused(
    matrix: Floats, bounds: Ints, pieces: Ints, places: Ints, x: Floats, residual: Floats, sums: Floats
) -> None:
    """Both products in one pass: eight rows are used a second time while they are still in cache."""
    n, real = matrix.shape[1], x.dtype.type
    r = np.empty(8, x.dtype)
    for index, piece in enumerate(pieces):
        signal, total, last = x[places[index]], sums[index], bounds[piece + 1] - 1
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
