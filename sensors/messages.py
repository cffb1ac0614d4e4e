"""The messages of the network, and their one encoding: msgpack, with arrays as raw bytes."""

import math
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import msgpack
import numpy as np

from sensors.arrays import Floats
from sensors.links.quantising import Quantised

VERSION = 1
MAX_BYTES = 2**31 - 1


class MessageError(ValueError):
    """Bytes that are not a whole message of this version."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """Sensors to fusion. The evidence of several sensors is the sum of theirs."""

    round: int
    values: Floats  # (components, 1 + rank, n): log likelihood ratios, then the pull on each shared factor
    gains: Floats  # (cells, components, rank, rank): the precision that the sensors add to the factors
    updates: int = 0  # sensors that updated in this round
    moving: int = 0  # sensors whose estimate has not come to rest
    lead_noise: float = 0.0  # the variance of the lead's pseudo-data; zero when it has no more to gain alone


@dataclass(frozen=True, eq=False)
class Belief:
    """Fusion to sensors."""

    round: int
    values: Floats  # (components, 1 + rank, n): each component's probability, then the factors' means
    gains: Floats  # (cells, components, rank, rank): the factors' covariance
    solo: bool = False  # only the lead is to update


@dataclass(frozen=True, eq=False)
class Upload:
    """A sensor's measurements or samples, sent once."""

    values: Floats


Message = TypeVar("Message", Evidence, Belief, Upload)


def encode(message: Evidence | Belief | Upload, bits: int | None = None) -> bytes:
    """The message as bytes, with its `values` quantised if `bits` is given."""
    parts = []
    for field in fields(message):
        value = getattr(message, field.name)
        if field.name == "values" and bits:
            codes = Quantised.of(value, bits, companded=isinstance(message, Evidence))
            value = [value.shape, codes.packed(), bits, _raw(codes.low), _raw(codes.step)]
        elif isinstance(value, np.ndarray):
            value = [value.shape, _raw(value)]
        parts.append(value)
    data: bytes = msgpack.packb([VERSION, type(message).__name__[0], *parts])
    return data


def decode(data: bytes, kind: type[Message], max_bytes: int = MAX_BYTES) -> Message:
    """The message of this kind that `data` holds. Its arrays are read-only."""
    if len(data) > max_bytes:
        raise MessageError(f"a message of {len(data)} bytes is over the limit of {max_bytes}")
    try:
        version, letter, *parts = msgpack.unpackb(data)
        if version != VERSION:
            raise ValueError(f"its version is {version!r}, not {VERSION}")
        if letter != kind.__name__[0]:
            raise ValueError("it is of another kind")
        return kind(
            *(_field(part, field.type, kind) for field, part in zip(fields(kind), parts, strict=True))
        )
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException) as error:
        raise MessageError(f"not a valid {kind.__name__.lower()} message: {error}") from None


def _raw(array: Floats) -> memoryview:
    return np.ascontiguousarray(array, dtype="<f8").reshape(-1).view(np.uint8).data


def _field(part: Any, expected: Any, kind: type) -> Any:
    if expected in (int, float, bool):
        if type(part) is not expected:
            raise TypeError(f"expected {expected.__name__}, got {type(part).__name__}")
        return part
    shape, data, *quantisation = part
    if min(shape) < 0 or math.prod(shape) > 8 * len(data):
        raise ValueError(f"{len(data)} bytes cannot hold an array of shape {shape}")
    if not quantisation:
        return np.frombuffer(data, "<f8").reshape(shape)
    bits, low, step = quantisation
    low, step = (np.frombuffer(raw, "<f8").reshape(*shape[:-1], 1) for raw in (low, step))
    return Quantised.unpacked(data, shape, bits, low, step, companded=kind is Evidence).values()
