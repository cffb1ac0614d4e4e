"""Uniform quantisation of each row of an array between its own extremes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensors.arrays import Floats, Ints

MAX_BITS = 32


@dataclass(frozen=True, eq=False)
class Quantised:
    codes: Ints
    bits: int
    low: Floats
    step: Floats
    companded: bool  # levels are even in arsinh(value): evidence spans decades, and matters most near zero

    @classmethod
    def of(cls, values: Floats, bits: int, companded: bool = False) -> Quantised:
        values = np.arcsinh(values) if companded else values
        low = values.min(axis=-1, keepdims=True)
        step = (values.max(axis=-1, keepdims=True) - low) / (2**bits - 1)
        codes = np.rint((values - low) / np.where(step > 0, step, 1.0)).astype(np.uint32)
        return cls(codes, bits, low, step, companded)

    @classmethod
    def unpacked(
        cls, data: bytes, shape: Sequence[int], bits: int, low: Floats, step: Floats, companded: bool
    ) -> Quantised:
        count = math.prod(shape)
        if not 1 <= bits <= MAX_BITS or len(data) != (count * bits + 7) // 8:
            raise ValueError(f"{len(data)} bytes are not {count} values of {bits} bits")
        digits = np.unpackbits(np.frombuffer(data, np.uint8), count=count * bits)
        codes = digits.reshape(-1, bits) @ (1 << np.arange(bits))[::-1]
        return cls(codes.reshape(shape), bits, low, step, companded)

    def packed(self) -> bytes:
        digits = np.unpackbits(self.codes.astype(">u4").reshape(-1, 1).view(np.uint8), axis=1)
        return np.packbits(digits[:, -self.bits :]).tobytes()

    def values(self) -> Floats:
        values: Floats = self.low + self.step * self.codes
        return np.sinh(values) if self.companded else values
