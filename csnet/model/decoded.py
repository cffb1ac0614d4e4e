"""What a model makes of packets, and sorting them for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from csnet.reading.recording import listed
from sensors.arrays import Floats
from sensors.encoder import Encoder
from sensors.errors import InputError
from sensors.packets import HEADER, VERSION, Header, Packet, index_of

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Decoded:
    """Signals from packets. Where a sensor's packet is missing, its samples are NaN.

    Attributes:
        names: of the sensors, in the model's order.
        signals: (sensors, samples), or (sensors, height, width) for a picture.
        std: shaped like `signals`, the deviation of the error that the decoder expects over each window;
            NaN from a decoder that has no rounds, and with a dictionary as the basis.
        start: the place of the first sample in the stream.
        sample_seconds: the time between samples, if the model knows it.
        notes: the packets that were left out or missing, and the windows that did not converge.
    """

    names: list[str]
    signals: Floats
    std: Floats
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
    packets: Iterable[Packet], names: list[str], encoder: Encoder, start: int
) -> tuple[dict[int, dict[int, list[bytes]]], list[str]]:
    """The payloads by position and sensor, and notes on those that are left out."""
    places, parts = {name: k for k, name in enumerate(names)}, encoder.parts.tolist()
    sizes = np.split(encoder.packet_sizes[1], np.cumsum(parts)[:-1])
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
        k, header = places.get(name), Header.of(payload)
        if k is None:
            fault = "from a sensor that the model does not have"
        elif len(payload) < HEADER:
            fault = "truncated"
        elif not 1 <= header.version <= VERSION:
            fault = f"of version {header.version}, not 1 to {VERSION}"
        elif (
            header.tag != encoder.tag(k, header.position)
            or (index := index_of(payload, parts[k])) >= parts[k]
        ):
            fault = "from another model or sensor, or damaged"
        elif len(payload) != sizes[k][index]:
            fault = "truncated" if len(payload) < sizes[k][index] else "too long"
        elif header.position < start:
            fault = f"from before sample {start:,}"
        else:
            found.setdefault((header.position, k, index), set()).add(payload)
            continue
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
        f"{at(names[k], position)} ({len(own)} of {parts[k]})"
        for position, sensors in windows.items()
        for k, own in sensors.items()
        if len(own) < parts[k]
    ]
    return windows, notes + [f"Decoded from some of its packets: {listed(partial)}."] * bool(partial)


def at(name: str, position: int) -> str:
    return f"sensor {name} at sample {position:,}"


def gaps(names: list[str], signals: Floats, start: int) -> list[str]:
    """A note on where each run of missing samples lies, if there is any."""
    missing = np.isnan(signals).any(axis=tuple(range(2, signals.ndim)))
    sensors, edges = np.nonzero(np.diff(missing, axis=1, prepend=False, append=False))
    runs = zip(sensors[::2], edges[::2] + start, edges[1::2] + start - 1, strict=True)
    places = [f"sensor {names[k]}, samples {first:,} to {last:,}" for k, first, last in runs]
    return [f"No packet, so left empty: {listed(places, '; ')}."] if places else []
