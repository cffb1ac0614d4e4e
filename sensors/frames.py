"""Packets of version 3, which carry a message of any length: a node's code, and the gaps in its window."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from sensors.arrays import Mask
from sensors.operators.generator import key_of

VERSION = 3
UNALIGNED, GAPS, LATER, MORE = 1, 2, 4, 8  # the flags
DAMAGED = "truncated, damaged, or from another model or sensor"


class Frame(NamedTuple):
    flags: int
    position: int
    part: int
    body: bytes


class Framing(NamedTuple):
    identity: int  # of the model
    length: int  # of a window
    limit: int | None  # the most bytes in a packet

    def packets(self, sensor: int, position: int, gaps: Mask, code: bytes = b"") -> list[bytes]:
        flags, packets = UNALIGNED * bool(position % self.length) | GAPS * bool(gaps.any()), []
        if flags & GAPS:
            edges = np.flatnonzero(np.diff(gaps, prepend=False, append=False))
            code = _varints(len(edges) // 2, *np.diff(edges, prepend=0).tolist()) + code
        for part in count():
            place = _varints(position if flags & UNALIGNED else position // self.length, *[part] * (part > 0))
            room = self.limit - 3 - len(place) if self.limit else len(code)
            rest, code = place + code[:room], code[room:]
            first = VERSION << 4 | flags | LATER * (part > 0) | MORE * bool(code)
            packets.append(bytes([first]) + self._tag(sensor, position, 3 + len(rest)) + rest)
            if not code:
                break
        return packets

    def frame(self, sensor: int, payload: bytes) -> Frame | None:
        """None unless the tag is right."""
        flags, rest = payload[0] & 15, iter(payload[3:])
        position = _varint(rest) * (1 if flags & UNALIGNED else self.length)
        part = _varint(rest) if flags & LATER else 0
        right = position < 2**63 and payload[1:3] == self._tag(sensor, position, len(payload))
        return Frame(flags, position, part, bytes(rest)) if right else None

    def message(self, sensor: int, payloads: Sequence[bytes]) -> tuple[Mask, bytes, bool]:
        """The gaps, the code up to the first packet that is missing, and whether that is all of it."""
        frames = sorted(filter(None, (self.frame(sensor, own) for own in payloads)), key=lambda f: f.part)
        frames = [frame for part, frame in enumerate(frames) if frame.part == part]
        rest, gaps = iter(b"".join(frame.body for frame in frames)), np.zeros(self.length, bool)
        stop = 0
        for _ in range(min(_varint(rest), self.length) if frames and frames[0].flags & GAPS else 0):
            start = stop + _varint(rest)
            gaps[start : (stop := start + _varint(rest))] = True
        return gaps, bytes(rest), bool(frames) and not frames[-1].flags & MORE

    def _tag(self, sensor: int, position: int, size: int) -> bytes:
        return (int(key_of(self.identity, sensor, position, size)) >> 48).to_bytes(2)


def is_frame(payload: bytes) -> bool:
    return bool(payload) and payload[0] >> 4 == VERSION


def _varints(*numbers: int) -> bytes:
    """Seven bits a byte, the lowest first. The top bit says that more follow."""
    return bytes(
        number >> shift & 127 | 128 * (number >> shift > 127)
        for number in numbers
        for shift in range(0, max(number.bit_length(), 1), 7)
    )


def _varint(data: Iterator[int]) -> int:
    number = 0
    for shift, byte in zip(range(0, 63, 7), data, strict=False):
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
