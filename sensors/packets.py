"""One sensor's window as the bytes that go on the air. docs/packets.md specifies them."""

import math
from typing import NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.errors import InputError
from sensors.quantising import from_digits, to_digits

VERSION = 1
FULL_BITS = 32  # of a value, where none are asked for: finer than any decoder resolves
FIELDS = 4, 16, 33, 11  # the bits of the header's version, tag, position and range
HEADER = sum(FIELDS) // 8
HEADROOM = 16  # further bits of the mean's measurement, which can be far larger than the others
RANGES, OCTAVE = 2 ** FIELDS[-1], 8  # the range codes, and how many make a doubling


class Packet(NamedTuple):
    """What one sensor sends of one window.

    Attributes:
        sensor: the sender's name, which a radio would carry as its address.
        payload: the bytes that go on the air.
    """

    sensor: str
    payload: bytes


class Header(NamedTuple):
    version: int
    tag: int  # of the model, the sensor and the position together
    position: int  # of the window's first sample in the stream
    range: int

    @classmethod
    def of(cls, payload: bytes) -> "Header":
        word = int.from_bytes(payload[:HEADER])
        return cls._make(word >> sum(FIELDS[i + 1 :]) & 2**bits - 1 for i, bits in enumerate(FIELDS))

    def packed(self) -> bytes:
        return sum(value << sum(FIELDS[i + 1 :]) for i, value in enumerate(self)).to_bytes(HEADER)

    def step(self, bits: int) -> float:
        """Of the quantiser. Range 0 says that all values are zero."""
        return float(2.0 ** ((self.range - RANGES // 2) / OCTAVE + 1 - bits)) if self.range else 0.0


def payload_size(count: Ints, bits: int, mean: bool) -> Ints:
    return HEADER + (count * bits + mean * (bits + HEADROOM) + 7) // 8


def pack(tag: int, position: int, mean: Floats, values: Floats, bits: int) -> bytes:
    """`mean` holds the mean's measurement, or is empty."""
    peak = max(np.abs(values).max(), np.abs(mean).sum() / 2**HEADROOM)
    if not peak < 2.0 ** ((RANGES // 2 - 1) / OCTAVE):
        raise InputError(f"a measurement of {peak:.3g} is too large for a packet; rescale the signals")
    header = Header(
        VERSION, tag, position, max(math.ceil(OCTAVE * math.log2(peak)) + RANGES // 2, 1) if peak else 0
    )
    digits = [
        to_digits(
            np.clip(np.floor(part / (header.step(bits) or 1)) + 2 ** (width - 1), 0, 2**width - 1), width
        )
        for part, width in ((mean, bits + HEADROOM), (values, bits))
    ]
    return header.packed() + np.packbits(np.concatenate(digits)).tobytes()


def unpack(payload: bytes, count: int, bits: int, mean: bool) -> tuple[Floats, Floats, float]:
    """The mean's measurement, the `count` others, and the quantiser's step."""
    step, first = Header.of(payload).step(bits), mean * (bits + HEADROOM)
    digits = np.unpackbits(np.frombuffer(payload, np.uint8, offset=HEADER))
    level, values = (
        (from_digits(part, width) - 2 ** (width - 1) + 0.5) * step
        for part, width in ((digits[:first], bits + HEADROOM), (digits[first : first + count * bits], bits))
    )
    return level, values, step
