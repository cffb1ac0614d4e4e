"""The one way in for real signals."""

import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from csnet.reading import pictures
from csnet.reading.binary import read_array, read_numpy, read_sounds
from csnet.reading.recording import Columns, Recording, numbered
from sensors.arrays import Floats
from sensors.errors import InputError, blaming

MAX_BYTES = 4_000_000_000


def read_named(source: Any, names: list[str], shape: tuple[int, ...], seconds: float | None) -> Floats:
    """The samples of these sensors: by name, or in order where the input only numbers its own."""
    if isinstance(source, list | tuple) and source and all(hasattr(item, "to_frame") for item in source):
        source = {series.name or number: series for number, series in enumerate(source, start=1)}
    if isinstance(source, Mapping):
        from pandas import DataFrame, Series

        source = DataFrame({name: Series(values) for name, values in source.items()})
    try:
        recording = _read(source, names, None)
    except InputError:
        if (recording := _read(source, None, None)).names != numbered(len(recording.names)):
            raise
    values, own = recording.values, recording.sample_seconds
    if seconds and own and not math.isclose(seconds, own, rel_tol=0.01):
        raise InputError(f"the model takes a sample every {seconds:.6g} s, but these are {own:.6g} s apart")
    if len(values) != len(names) or values.shape[2:] != shape[1:] or values.shape[1] < shape[0]:
        wanted = f"{shape[0]} x {shape[1]} pixels" if shape[1:] else f"at least {shape[0]} samples"
        raise InputError(f"the model takes {len(names)} sensors of {wanted}, not shape {values.shape}")
    return values


def read_recording(source: Any, columns: Columns = None, size: Sequence[int] | None = None) -> Recording:
    """Read a path, a list of pictures or WAV files, an array (one row a sensor) or a DataFrame.

    `columns` picks sensors by name, or by number from 1 where they have no names.
    `size` (width, height) scales picture files.
    """
    recording = _read(source, columns, size)
    for name, signal in zip(recording.names, recording.values, strict=True):
        if np.isnan(signal).all():
            where = f"{source}: " if isinstance(source, str | os.PathLike) else ""
            raise InputError(f"{where}sensor {name}: has no values; leave it out with `columns`")
    return recording


def _read(source: Any, columns: Columns, size: Sequence[int] | None) -> Recording:
    items = source if isinstance(source, list | tuple) else [source]
    paths = [Path(item) for item in items] if all(isinstance(i, str | os.PathLike) for i in items) else []
    kinds = {"picture" if p.suffix.lower() in pictures.SUFFIXES else p.suffix.lower() for p in paths}
    columns = [columns] if isinstance(columns, str) else columns
    if size is not None and kinds != {"picture"}:
        raise InputError("`size` applies to picture files only")
    if len(paths) > 1 and kinds not in ({"picture"}, {".wav"}):
        raise InputError("several files must be all pictures or all WAV files")
    if kinds == {"picture"}:
        return pictures.read_pictures(paths, size, columns)
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if not paths and not (pandas and isinstance(source, pandas.DataFrame | pandas.Series)):
        return read_array(source, columns)
    with reading(*paths):
        if kinds == {".wav"}:
            return read_sounds(paths, columns)
        if kinds & {".npy", ".npz"}:
            return read_numpy(paths[0], columns)
        from csnet.reading.frames import read_frame

        return read_frame(paths[0] if paths else source, columns)


@contextmanager
def reading(*paths: Path) -> Iterator[None]:
    """Check that the files can be read, and put their names before every refusal."""
    for path in paths:
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise InputError(f"{path}: no such file, or it cannot be read")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES / 1e9:g} GB; split it into parts")
    with blaming(", ".join(map(str, paths)) or "the DataFrame"):
        yield
