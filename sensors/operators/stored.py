"""Matrices held in memory, usually as float32 entries. Sums have the type of the vectors."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from sensors.arrays import Floats, Ints, edges_of
from sensors.compiled import in_threads, kernel
from sensors.operators.base import Operator

PIECE = 1 << 22  # entries: larger matrices are cut into pieces, the same ones for any number of threads

Room = Callable[[tuple[int, int]], Floats]  # gives an array of that shape
Copy = Callable[[int, Floats, Floats], Floats]


class Stored(Operator):
    def __init__(self, entries: Floats, starts: Ints) -> None:
        """`entries` holds the sensors' rows one below the other."""
        self.entries, self.starts, self.n = entries, starts, entries.shape[1]
        sizes = np.diff(starts)
        counts = np.clip(-(-sizes * self.n // PIECE), 1, 16)
        self.owner, self.everyone = np.repeat(np.arange(len(sizes)), counts), np.arange(len(sizes))
        place = np.arange(len(self.owner)) - (np.cumsum(counts) - counts)[self.owner]
        self.bounds = np.append(starts[self.owner] + (sizes // counts)[self.owner] * place, starts[-1])

    @classmethod
    def copied(cls, matrices: Sequence[Floats], room: Room, copy: Copy) -> tuple[Stored, Floats]:
        """Also the squared norms of the columns, as `copy(sensor, rows, entries)` gives them for a piece."""
        starts = edges_of([len(matrix) for matrix in matrices])
        stored = cls(room((starts[-1], matrices[0].shape[1])), starts)
        power = np.empty((len(stored.owner), stored.n))

        def take_in(pieces: range) -> None:
            for piece in pieces:
                k, (first, stop) = stored.owner[piece], stored.bounds[piece : piece + 2]
                rows = matrices[k][first - starts[k] : stop - starts[k]]
                rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else float)
                rows.flags.writeable = False  # one compiled form then serves read-only arrays and the others
                power[piece] = copy(k, rows, stored.entries[first:stop])

        in_threads(take_in, range(len(power)), stored.entries.size)
        return stored, _joined(power, stored.owner) if len(power) > len(matrices) else power

    def forward(self, x: Floats) -> Floats:
        return -self.fused(x, np.zeros(self.starts[-1]), self.everyone)[0]

    def adjoint(self, residual: Floats) -> Floats:
        return self.fused(np.zeros((len(self.everyone), self.n)), residual.copy(), self.everyone)[1]

    def fused(self, x: Floats, target: Floats, active: Ints) -> tuple[Floats, Floats]:
        pieces, places = np.arange(len(self.owner)), self.owner
        if len(active) < len(self.everyone):
            pieces = np.flatnonzero(np.bincount(active, minlength=len(self.everyone))[self.owner])
            places = active.searchsorted(self.owner[pieces])
        residual, sums = target, np.empty((len(pieces), self.n), x.dtype)

        def both(share: range) -> None:
            part = slice(share.start, share.stop)
            _fused(self.entries, self.bounds, pieces[part], places[part], x, residual, sums[part])

        in_threads(both, range(len(pieces)), self.entries.size * len(active) / len(self.everyone))
        return residual, _joined(sums, places) if len(pieces) > len(active) else sums

    def matrix(self, sensor: int) -> Floats:
        return self.entries[self.starts[sensor] : self.starts[sensor + 1]]


@kernel
def _joined(sums: Floats, places: Ints) -> Floats:
    whole = np.zeros((places[-1] + 1, sums.shape[1]), sums.dtype)
    for index, place in enumerate(places):
        for i in range(sums.shape[1]):
            whole[place, i] += sums[index, i]
    return whole


@intrinsic  # type: ignore[untyped-decorator]
def _value(context: Any, entry: Any) -> Any:
    """Numba has no half precision, so entries of that come as their bits."""
    if entry != numba.uint16:
        return entry(entry), lambda context, code, signature, given: given[0]
    return numba.float32(entry), lambda context, code, signature, given: code.fpext(
        code.bitcast(given[0], ir.HalfType()), ir.FloatType()
    )


@kernel
def _fused(
    matrix: Floats, bounds: Ints, pieces: Ints, places: Ints, x: Floats, residual: Floats, sums: Floats
) -> None:
    """Both products in one pass. While six rows come from memory, the six before serve a second time."""
    r = np.zeros(6, x.dtype)
    for index, piece in enumerate(pieces):
        signal, total, last = x[places[index]], sums[index], bounds[piece + 1] - 1
        total[:] = 0.0
        s = t = u = v = w = z = last
        for row in range(bounds[piece], last + 7, 6):
            a, b, c = min(row, last), min(row + 1, last), min(row + 2, last)
            d, e, f = min(row + 3, last), min(row + 4, last), min(row + 5, last)
            rs, rt, ru, rv, rw, rz = r
            pa = pb = pc = pd = pe = pf = x.dtype.type(0)
            for i in range(len(signal)):
                value = signal[i]
                pa, pb = pa + _value(matrix[a, i]) * value, pb + _value(matrix[b, i]) * value
                pc, pd = pc + _value(matrix[c, i]) * value, pd + _value(matrix[d, i]) * value
                pe, pf = pe + _value(matrix[e, i]) * value, pf + _value(matrix[f, i]) * value
                first = rs * _value(matrix[s, i]) + rt * _value(matrix[t, i]) + ru * _value(matrix[u, i])
                second = rv * _value(matrix[v, i]) + rw * _value(matrix[w, i]) + rz * _value(matrix[z, i])
                total[i] += first + second
            r[:] = 0.0  # rows past the last one add nothing
            for j, product in enumerate((pa, pb, pc, pd, pe, pf)):
                if row + j <= last:
                    residual[row + j] -= product
                    r[j] = residual[row + j]
            s, t, u, v, w, z = a, b, c, d, e, f
