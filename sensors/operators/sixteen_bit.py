"""Large matrices, held in half precision for as long as the residual is too large to tell the difference.

A round is limited by the bytes that it reads, so this halves its time.
"""

import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.operators.base import Operator
from sensors.operators.stored import Stored

SAMPLED_ROWS = 8
# Rounding is 4e-8 of a measurement's power, which adds 0.02 dB to a residual with this share of that power.
FINE_FROM = 1e-5
SPARE_BYTES = 2**27

_spare: deque[Floats] = deque(maxlen=1)  # the codes that were last done with


def native() -> bool:
    """Whether the processor that kernels are compiled for converts half precision. LLVM cannot otherwise."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    return bool("+f16c" in features or triple.startswith(("aarch64", "arm64")))


class SixteenBit(Operator):
    def __init__(self, codes: Stored, steps: Floats, make_fine: Callable[[], Stored]) -> None:
        """Sensor k's matrix is `steps[k]` times its `codes`."""
        self.codes, self.steps, self.make_fine = codes, steps[:, None], make_fine
        self.n, self.starts = codes.n, codes.starts
        self.first: Floats | None = None
        self.refined = False

    @classmethod
    def of(cls, matrices: Sequence[Floats], make_fine: Callable[[], Stored]) -> tuple[SixteenBit, Floats]:
        """Also the squared norms of the columns, which are not finite where 16 bits will not do."""
        samples = (matrix[:: max(len(matrix) // SAMPLED_ROWS, 1)] for matrix in matrices)
        squares = [
            np.einsum("ij,ij", rows, rows, dtype=float, casting="unsafe") / rows.size for rows in samples
        ]
        steps = np.sqrt(squares)
        steps[(steps < 1e-9) | (steps > 1e9)] = np.nan
        codes, power = Stored.copied(matrices, _room, lambda k, rows, own: _code(rows, own, 1 / steps[k]))
        if codes.entries.nbytes <= SPARE_BYTES:
            weakref.finalize(codes, _spare.append, codes.entries)
        power[power > np.finfo(np.float16).max.item() ** 2] = np.inf
        return cls(codes, steps, make_fine), power * np.square(steps[:, None])

    @cached_property
    def fine(self) -> Stored:
        return self.make_fine()

    def forward(self, x: Floats) -> Floats:
        return self.fine.forward(x)

    def adjoint(self, residual: Floats) -> Floats:
        return self.fine.adjoint(residual)

    def fused(self, x: Floats, target: Floats, active: Ints) -> tuple[Floats, Floats]:
        if self.first is None:
            self.first = self._energy(target)
            self.refined = not ((self.first > 1e-30) & (self.first < 1e30)).all()  # float32 sums need room
        if self.refined:
            return self.fine.fused(x, target, active)
        residual, sums = self.codes.fused((x * self.steps[active]).astype(np.float32), target, active)
        self.refined = bool((self._energy(residual) < FINE_FROM * self.first).any())
        return residual, sums * self.steps[active]

    def matrix(self, sensor: int) -> Floats:
        return self.fine.matrix(sensor)

    def _energy(self, residual: Floats) -> Floats:
        return np.add.reduceat(np.square(residual), self.starts[:-1])


def _room(shape: tuple[int, int]) -> Floats:
    """A third of a copy's time goes to the system's clearing new pages, which a repeated call is spared."""
    with suppress(IndexError):
        if (spare := _spare.pop()).shape == shape:
            return spare
    return np.empty(shape, np.uint16)


@intrinsic  # type: ignore[untyped-decorator]
def _half(context: Any, value: Any) -> Any:
    return numba.uint16(value), lambda context, code, signature, given: code.bitcast(
        code.fptrunc(given[0], ir.HalfType()), ir.IntType(16)
    )


@kernel
def _code(source: Floats, codes: Floats, gain: float) -> Floats:
    """Memory serves four rows at once faster than one. The last may be coded again, but counts once."""
    power, scale, last = np.zeros(source.shape[1], np.float32), np.float32(gain), len(source) - 1
    for a in range(0, len(source), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        wb, wc, wd = np.float32(b > a), np.float32(c > b), np.float32(d > c)
        for i in range(len(power)):
            va, vb = np.float32(source[a, i]) * scale, np.float32(source[b, i]) * scale
            vc, vd = np.float32(source[c, i]) * scale, np.float32(source[d, i]) * scale
            codes[a, i], codes[b, i], codes[c, i], codes[d, i] = _half(va), _half(vb), _half(vc), _half(vd)
            power[i] += va * va + wb * vb * vb + wc * vc * vc + wd * vd * vd
    return power
