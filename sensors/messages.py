"""The messages of a round, and their one encoding: msgpack, with arrays as raw bytes."""

import math
from typing import Any, NamedTuple

import msgpack
import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.quantising import Quantised

VERSION = 3
MAX_BYTES = 2**31 - 1


class MessageError(ValueError):
    """Bytes that are not a whole message of this version."""


class Evidence(NamedTuple):
    """Sensors to fusion. The evidence of several sensors is the sum of theirs."""

    log_ratios: Floats  # (components, n): each component's log likelihood ratio against zero
    information: Floats  # (components, rank, n): the information vector of the shared factors
    precision: Floats  # (groups, components, rank, rank): what the sensors add to the factors' precision
    unconverged: int = 0  # sensors that fusion should wait for
    lead_noise: float = 0.0  # the variance of the lead's pseudo-data; zero when it has no more to gain alone


class Belief(NamedTuple):
    """Fusion to sensors: all evidence, and what fusion knows beyond the prior. One's own can be taken out."""

    log_ratios: Floats
    information: Floats
    precision: Floats
    round: int = 0
    solo: bool = False  # only the lead is to update


# A message begins with three arrays, which may have a first axis of sensors. The first two can be quantised.


def plus[Message: (Evidence, Belief)](first: Message, second: Evidence | Belief) -> Message:
    return type(first)(first[0] + second[0], first[1] + second[1], first[2] + second[2])


def minus[Message: (Evidence, Belief)](first: Message, second: Evidence | Belief) -> Message:
    return type(first)(first[0] - second[0], first[1] - second[1], first[2] - second[2])


def zeros_like(message: Evidence) -> Evidence:
    return Evidence(np.zeros_like(message[0]), np.zeros_like(message[1]), np.zeros_like(message[2]))


def rows[Message: (Evidence, Belief)](message: Message, which: Ints | Mask | int) -> Message:
    """Of the first axis."""
    return type(message)(message[0][which], message[1][which], message[2][which])


def weighted(evidence: Evidence, shares: Floats, each: bool = False) -> Evidence:
    """From each sensor's evidence, the sum of these shares of it, or those of `each`."""
    return Evidence(*(np.einsum(f"k,k...->{'k' * each}...", shares, part) for part in evidence[:3]))


def quantised[Message: (Evidence, Belief)](message: Message, bits: int | None) -> Message:
    """As it arrives."""
    if not bits:
        return message
    parts: list[Any] = list(message)
    parts[:2] = (Quantised.of(part, bits, companded=True).values() for part in parts[:2])
    return type(message)._make(parts)


def encode(message: Evidence | Belief, bits: int | None = None) -> bytes:
    parts: list[Any] = [[part.shape, _raw(part)] for part in message[:3]]
    for place, part in enumerate(message[:2] if bits else ()):
        codes = Quantised.of(part, bits or 0, companded=True)
        parts[place] = [part.shape, codes.packed(), bits, _raw(codes.low), _raw(codes.step)]
    data: bytes = msgpack.packb([VERSION, type(message).__name__[0], *parts, *message[3:]])
    return data


def decode[Message: (Evidence, Belief)](
    data: bytes, kind: type[Message], max_bytes: int = MAX_BYTES
) -> Message:
    """The message of this kind that `data` holds."""
    if len(data) > max_bytes:
        raise MessageError(f"a message of {len(data)} bytes is over the limit of {max_bytes}")
    try:
        version, letter, *parts = msgpack.unpackb(data)
        if version != VERSION:
            raise ValueError(f"its version is {version!r}, not {VERSION}")
        if letter != kind.__name__[0]:
            raise ValueError("it is of another kind")
        if list(map(type, parts[3:])) != list(map(type, kind._field_defaults.values())):
            raise TypeError("its fields are of other types")
        return kind._make([*(_array(part) for part in parts[:3]), *parts[3:]])
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException) as error:
        raise MessageError(f"not a valid {kind.__name__.lower()} message: {error}") from None


def _raw(array: Floats) -> memoryview:
    return np.ascontiguousarray(array, dtype="<f8").reshape(-1).view(np.uint8).data


def _array(part: Any) -> Floats:
    shape, data, *quantisation = part
    if min(shape) < 0 or math.prod(shape) > 8 * len(data):
        raise ValueError(f"{len(data)} bytes cannot hold an array of shape {shape}")
    if not quantisation:
        return np.frombuffer(data, "<f8").reshape(shape).copy()  # kernels are compiled for writable ones
    bits, low, step = quantisation
    low, step = (np.frombuffer(raw, "<f8").reshape(*shape[:-1], 1) for raw in (low, step))
    return Quantised.unpacked(data, shape, bits, low, step, True).values()
