"""One sensor's window as the bytes that go on the air. docs/packets.md specifies them."""

import math
from operator import lshift
from typing import Any, NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.errors import InputError

VERSION = 2  # version 1 always had the range of its largest value, and one packet a window
GAPPED = 4  # the same, for a window whose gaps a further packet tells of
FULL_BITS = 32  # of a value, where none are asked for: finer than any decoder resolves
FIELDS = 4, 16, 33, 11  # the bits of the header's version, tag, position and range
SHIFTS = [sum(FIELDS[i + 1 :]) for i in range(len(FIELDS))]
HEADER = sum(FIELDS) // 8
MOST_PLANNED_BITS = 16  # and up to which the quantiser is the likelihood
COARSE_BITS = 4  # up to which the range is fitted, and leaves the largest values out
INDEX = 2  # bytes of a packet's number, where a window takes several
HEADROOM = 16  # further bits of the mean's measurement, which can be far larger than the others
REST = 8  # of those bits, beside chosen coefficients: for the norm of the others, in quarter octaves
RANGES, OCTAVE = 2 ** FIELDS[-1], 8  # the range codes, and how many make a doubling
TRIED = 40  # range codes, down from the one that holds the largest value


class Packet(NamedTuple):
    """What one sensor sends of one window, or one part of that.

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
    def of(cls, payload: bytes) -> Header:
        word = int.from_bytes(payload[:HEADER])
        return cls._make([word >> shift & 2**bits - 1 for shift, bits in zip(SHIFTS, FIELDS, strict=True)])

    def packed(self) -> bytes:
        return sum(map(lshift, self, SHIFTS, strict=True)).to_bytes(HEADER)

    def step(self, bits: int) -> float:
        """Of the quantiser. Range 0 says that all values are zero."""
        return float(2.0 ** ((self.range - RANGES // 2) / OCTAVE + 1 - bits)) if self.range else 0.0


def payload_size(count: Any, bits: Any, mean: bool, parts: Any = 1) -> Any:
    """Of a packet with `count` values, that is one of so many `parts`."""
    return HEADER + INDEX * (parts > 1) + (count * bits + mean * (bits + HEADROOM) + 7) // 8


def part_counts(counts: Ints, bits: Ints, mean: bool, limit: int | None) -> Ints:
    """The packets that each sensor's window takes, if none may have over `limit` bytes."""
    if limit is None:
        return np.ones(len(counts), np.int64)
    return np.where(payload_size(counts, bits, mean) > limit, -(-counts // _room(bits, mean, limit)), 1)


def packet_sizes(counts: Ints, bits: Ints, mean: bool, limit: int | None) -> tuple[Ints, Ints]:
    """Every packet's sensor and bytes. Of P parts, part j holds the values j, j + P and so on."""
    parts = part_counts(counts, bits, mean, limit)
    sensor = np.repeat(np.arange(len(counts)), parts)
    index, parts = np.arange(len(sensor)) - (np.cumsum(parts) - parts)[sensor], parts[sensor]
    return sensor, payload_size(-((index - counts[sensor]) // parts), bits[sensor], mean, parts)


def framing(bits: Floats, mean: bool, limit: int | None) -> tuple[Floats, Floats]:
    """A bound on a window's bytes: a fixed part, and one for each value."""
    if limit is None:
        return payload_size(0, bits, mean) + 1, bits / 8
    fixed = payload_size(0, bits, mean, 2) + 1
    return fixed, bits / 8 + fixed / _room(bits, mean, limit)


def pack(
    tag: int,
    position: int,
    mean: Floats,
    values: Floats,
    bits: int,
    parts: int = 1,
    rest: float | None = None,
    weights: Floats | None = None,
    version: int = VERSION,
) -> list[bytes]:
    """`mean` holds the mean's measurement, or is empty.

    Beside chosen coefficients, `rest` is the norm of the others, and `weights` undo the columns' power.
    """
    if parts > 256**INDEX:
        raise InputError(
            f"link.radio: a window would take {parts:,} packets, over the limit of {256**INDEX:,}"
        )
    headroom = HEADROOM - REST * (rest is not None)
    least = max(np.abs(mean).sum() / 2**headroom, (rest or 0) / 2**30)
    header = Header(version, tag, position, _range(values, weights, least, bits))

    step, width, told = header.step(bits) or 1.0, bits + headroom, rest is not None
    loudness = np.array([round(4 * math.log2(rest / header.step(1))) if rest else -math.inf] * told, float)

    def payload(index: int) -> bytes:
        own, start = values[index::parts], len(mean) * width
        data = np.zeros((start + REST * told + len(own) * bits + 7) // 8, np.uint8)
        _write(data, 0, mean / step, width)
        _write(data, start, loudness, REST)
        _write(data, start + REST * told, own / step, bits)
        return header.packed() + index.to_bytes(INDEX * (parts > 1)) + data.tobytes()

    return [payload(index) for index in range(parts)]


def index_of(payload: bytes, parts: int) -> int:
    return int.from_bytes(payload[HEADER : HEADER + INDEX * (parts > 1)])


def unpack(
    payload: bytes, count: int, bits: int, mean: bool, parts: int = 1, rest: bool = False
) -> tuple[Floats, Floats, float, float]:
    """The mean's measurement, the middles of the `count` others' cells, the step, and any `rest`."""
    header, first, width = Header.of(payload), mean * (bits + HEADROOM), bits + HEADROOM - REST * rest
    size, step = (first + count * bits + 7) // 8, header.step(bits)
    data = np.frombuffer(payload, np.uint8, size, HEADER + INDEX * (parts > 1))  # kernels check no bounds
    loudness = float(_read(data, width, 1, REST)[0]) - 0.5 if rest else -math.inf
    norm = header.step(1) * 2 ** (loudness / 4) * (loudness > -(2 ** (REST - 1)))
    return _read(data, 0, int(mean), width) * step, _read(data, first, count, bits) * step, step, norm


@kernel
def _write(data: Ints, first: int, values: Floats, width: int) -> None:
    """The cells of values in units of the step, from the bit `first` on."""
    half = 2.0 ** (width - 1)
    for a in range(len(values)):
        code = int(min(max(np.floor(values[a]), -half), half - 1) + half)
        for j in range(width):
            place = first + a * width + j
            data[place >> 3] |= (code >> (width - 1 - j) & 1) << (7 - (place & 7))


@kernel
def _read(data: Ints, first: int, count: int, width: int) -> Floats:
    """The middles of those cells."""
    values = np.empty(count)
    for a in range(count):
        code = 0
        for place in range(first + a * width, first + (a + 1) * width):
            code = 2 * code + (data[place >> 3] >> (7 - (place & 7)) & 1)
        values[a] = code - 2.0 ** (width - 1) + 0.5
    return values


def _room(bits: Any, mean: bool, limit: int) -> Any:
    return (8 * (limit - HEADER - INDEX) - mean * (bits + HEADROOM)) // bits


def _range(values: Floats, weights: Floats | None, least: float, bits: int) -> int:
    """The code that holds all values or, for few bits, errs least. It always holds `least`."""
    if not (peak := max(np.abs(values).max(), least)) < 2.0 ** ((RANGES // 2 - 1) / OCTAVE):
        raise InputError(f"a measurement of {peak:.3g} is too large for a packet; rescale the signals")
    widest, narrowest = (
        max(math.ceil(OCTAVE * math.log2(v)) + RANGES // 2, 1) if v else 0 for v in (peak, least)
    )
    if bits > COARSE_BITS or not widest:
        return widest
    codes = np.arange(widest, max(widest - TRIED, narrowest - 1, 0), -1)
    steps = 2.0 ** ((codes - RANGES // 2) / OCTAVE + 1 - bits)
    weights = np.ones(len(values)) if weights is None else weights
    return int(codes[_squared_errors(values, weights, steps, 2.0 ** (bits - 1)).argmin()])


@kernel
def _squared_errors(values: Floats, weights: Floats, steps: Floats, half: float) -> Floats:
    errors = np.empty(len(steps))
    for j, step in enumerate(steps):
        total = 0.0
        for a in range(len(values)):
            middle = (min(max(np.floor(values[a] / step), -half), half - 1) + 0.5) * step
            total += weights[a] * (values[a] - middle) ** 2
        errors[j] = total
    return errors
