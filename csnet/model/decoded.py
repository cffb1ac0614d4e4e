"""What a model makes of packets, and sorting them for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from csnet.reading.recording import listed
from sensors.arrays import Floats, Mask
from sensors.encoder import Encoder
from sensors.errors import InputError
from sensors.frames import DAMAGED, is_frame
from sensors.packets import GAPPED, HEADER, Header, Packet, index_of

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Decoded:
    """Signals from packets. Samples that did not arrive are filled from the others, or else are NaN.

    Attributes:
        names: of the sensors, in the model's order.
        signals: (sensors, samples), or (sensors, height, width) for a picture.
        std: shaped like `signals`, the deviation of each sample's error; NaN where the signal is, with
            a dictionary as the basis, and for a picture from a decoder that has no rounds.
        filled: shaped like `signals`, the samples that were filled in.
        start: the place of the first sample in the stream.
        sample_seconds: the time between samples, if the model knows it.
        notes: what was left out, filled in or left empty, sensors at fault, windows that did not converge,
            and where the signals have left the model.
    """

    names: list[str]
    signals: Floats
    std: Floats
    filled: Mask
    start: int
    sample_seconds: float | None
    notes: list[str]

    @property
    def frame(self) -> DataFrame:
        """A column for each sensor, indexed by `time_s` if the interval is known, else by `sample`."""
        import pandas as pd

        rows = self.signals.reshape(len(self.names), -1).T
        index = pd.RangeIndex(self.start, self.start + len(rows), name="sample")
        index = (index * self.sample_seconds).rename("time_s") if self.sample_seconds else index
        return pd.DataFrame(rows, index, self.names)


def sorted_out(
    packets: Iterable[Packet], names: list[str], encoder: Encoder, coded: bool, start: int
) -> tuple[dict[int, dict[int, list[bytes]]], list[str]]:
    """The payloads by position and sensor, and notes on those that are left out."""
    places, parts = {name: k for k, name in enumerate(names)}, encoder.parts.tolist()
    sizes = np.split(encoder.packet_sizes[1], np.cumsum(parts)[:-1])

    def place(k: int | None, payload: bytes) -> tuple[int, int, int] | str:
        """Its position, sensor and part, or its fault. Frames count down from -1."""
        if k is None:
            return "from a sensor that the model does not have"
        if is_frame(payload) or (coded and payload):
            frame = encoder.framing.frame(k, payload) if is_frame(payload) else None
            return (frame.position, k, ~frame.part) if frame else DAMAGED
        if len(payload) < HEADER:
            return "truncated"
        if not 1 <= (header := Header.of(payload)).version <= GAPPED:
            return f"of version {header.version}, not 1 to {GAPPED}"
        if (
            header.tag != encoder.tag(k, header.position)
            or (index := index_of(payload, parts[k])) >= parts[k]
        ):
            return "from another model or sensor, or damaged"
        if len(payload) != sizes[k][index]:
            return "truncated" if len(payload) < sizes[k][index] else "too long"
        return header.position, k, index

    found: dict[tuple[int, int, int], set[bytes]] = {}
    refused: dict[str, list[str]] = {}
    for number, packet in enumerate(packets if isinstance(packets, Iterable) else [packets], start=1):
        if not (
            isinstance(packet, tuple)
            and len(packet) == 2
            and isinstance(packet[-1], bytes | bytearray | memoryview)
        ):
            raise InputError(
                f"packet {number}: expected a csnet.Packet(sensor, payload), with bytes as payload"
            )
        name, payload = str(packet[0]), bytes(packet[-1])
        if isinstance(where := place(places.get(name), payload), tuple) and where[0] >= start:
            found.setdefault(where, set()).add(payload)
        else:
            fault = where if isinstance(where, str) else f"from before sample {start:,}"
            refused.setdefault(fault, []).append(f"packet {number} (sensor {name})")
    windows: dict[int, dict[int, list[bytes]]] = {}
    for (position, k, _), (payload, *others) in sorted(found.items()):
        if others:
            conflict = "different packets for one window (does each call of encode give its start?)"
            refused.setdefault(conflict, []).append(at(names[k], position))
        else:
            windows.setdefault(position, {}).setdefault(k, []).append(payload)
    notes = [f"Left out as {fault}: {listed(which)}." for fault, which in refused.items()]
    partial = [
        at(names[k], position) + f" ({count} of {parts[k]})" * (not coded)
        for position, sensors in windows.items()
        for k, own in sensors.items()
        if (count := sum(not is_frame(payload) for payload in own)) < parts[k] * (not coded)
        or (coded and not encoder.framing.message(k, own)[2])
    ]
    return windows, notes + [f"Decoded from some of its packets: {listed(partial)}."] * bool(partial)


def at(name: str, position: int) -> str:
    return f"sensor {name} at sample {position:,}"
