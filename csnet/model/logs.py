"""Packets and decoded signals as files."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from csnet.model.decoded import Decoded
from csnet.reading.binary import load_arrays
from csnet.reading.inputs import reading
from csnet.reading.recording import as_cell, listed
from sensors.archives import write_archive
from sensors.packets import Packet

FORMAT = 1
ARRAYS = "names", "signals", "std", "filled", "start"


def write_packets(packets: Iterable[Packet], path: Path) -> None:
    """One JSON object a line. Each stands alone, so that files can be joined, cut and shuffled."""
    lines = (json.dumps({"format": FORMAT, "sensor": p.sensor, "payload": p.payload.hex()}) for p in packets)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def read_packets(paths: Sequence[Path]) -> tuple[list[Packet], list[str]]:
    """Also a note on the lines that hold none."""
    packets, unreadable = [], []
    for path in paths:
        with reading(path):
            lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        for number, line in enumerate(lines, start=1):
            try:
                record = json.loads(line)
                if record["format"] != FORMAT:
                    raise ValueError
                packets.append(Packet(str(record["sensor"]), bytes.fromhex(record["payload"])))
            except ValueError, KeyError, TypeError:
                unreadable += [f"{path} line {number}"] * bool(line.strip())
    return packets, [f"Left out as no packet of format {FORMAT}: {listed(unreadable)}."] * bool(unreadable)


def write_decoded(decoded: Decoded, path: Path) -> None:
    if path.suffix.lower() == ".csv":
        frame = decoded.frame
        if decoded.filled.any():
            names = np.array(decoded.names)
            marks = [", ".join(f"sensor {name}" for name in names[row]) for row in decoded.filled.T]
            frame.insert(frame.shape[1], "filled", marks, allow_duplicates=True)
        frame.rename(columns=as_cell).to_csv(path)
    else:
        parts = {name: getattr(decoded, name) for name in ARRAYS}
        write_archive(path, False, format=FORMAT, sample_seconds=decoded.sample_seconds or 0.0, **parts)


def read_decoded(source: object) -> Decoded | None:
    """None unless this is decoded signals, or their .npz file."""
    if not (isinstance(source, str) and source.lower().endswith(".npz")):
        return source if isinstance(source, Decoded) else None
    with reading(Path(source)):
        if not (stored := load_arrays(Path(source))).keys() >= {*ARRAYS, "sample_seconds"}:
            return None
    names, signals, std, filled, start = (stored[name] for name in ARRAYS)
    return Decoded(
        names.tolist(), signals, std, filled, int(start), float(stored["sample_seconds"]) or None, []
    )
