"""The one way in for real signals."""

import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from csnet.reading import pictures
from csnet.reading.binary import read_array, read_numpy, read_sounds
from csnet.reading.codes import without_codes
from csnet.reading.recording import MAX_BYTES, Columns, Recording, Wishes, as_cell, listed, numbered
from sensors.errors import InputError, blaming

ARRAYS = {".npy", ".npz", ".mat"}


def read_named(
    source: Any, names: list[str], shape: tuple[int, ...], seconds: float | None, wishes: Wishes
) -> Recording:
    """The samples of these sensors: by name, or in order where the input only numbers its own."""
    if isinstance(source, list | tuple) and source and all(hasattr(item, "to_frame") for item in source):
        source = {series.name or number: series for number, series in enumerate(source, start=1)}
    if isinstance(source, Mapping):
        from pandas import DataFrame, Series

        source = DataFrame({name: Series(values) for name, values in source.items()})
    try:
        recording = _read(source, wishes._replace(columns=names))
    except InputError as refusal:
        try:  # what was said of the model's own file need not fit this input
            recording = _read(source, Wishes(names, missing=wishes.missing))
        except InputError:
            if (recording := _read(source, Wishes(missing=wishes.missing))).names != numbered(
                len(recording.names)
            ):
                raise refusal from None
    values, own = recording.values, recording.sample_seconds
    if seconds and own and not math.isclose(seconds, own, rel_tol=0.01):
        raise InputError(f"the model takes a sample every {seconds:.6g} s, but these are {own:.6g} s apart")
    if len(values) != len(names) or values.shape[2:] != shape[1:] or values.shape[1] < shape[0]:
        wanted = f"{shape[0]} x {shape[1]} pixels" if shape[1:] else f"at least {shape[0]} samples"
        raise InputError(f"the model takes {len(names)} sensors of {wanted}, not shape {values.shape}")
    return recording


def read_recording(source: Any, columns: Columns = None, **more: Any) -> Recording:
    """Read a path, a list of paths, an array (one row a sensor) or a DataFrame. The rest are `Wishes`."""
    recording = _read(source, Wishes([columns] if isinstance(columns, str) else columns, **more))
    with blaming(source) if isinstance(source, str | os.PathLike) else nullcontext():
        recording.refuse(lambda signal: np.isnan(signal).all(), "has no values; name it in signal.exclude")
    if risky := [name for name in recording.names if as_cell(name) != name]:
        recording.notes.append(
            f"names that a spreadsheet would run are written after an apostrophe: {listed(risky)}"
        )
    return recording


def _read(source: Any, wishes: Wishes) -> Recording:
    items = source if isinstance(source, list | tuple) else [source]
    paths = [Path(item) for item in items] if all(isinstance(i, str | os.PathLike) for i in items) else []
    kinds = {_kind(path) for path in paths}
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if not paths:
        kinds = {"table" if pandas and isinstance(source, pandas.DataFrame | pandas.Series) else "array"}
    if len(kinds) > 1 or (len(paths) > 1 and kinds == {"array"}):
        raise InputError("several files must be all pictures, all WAV files or all tables")
    if wishes.size is not None and kinds != {"picture"}:
        raise InputError("`size` applies to picture files only")
    for key in ("time", "quantity", "resample_seconds") if kinds != {"table"} else ():
        if getattr(wishes, key):
            raise InputError(f"signal.{key}: applies to tables only")
    if kinds == {"picture"}:
        return without_codes(pictures.read_pictures(paths, wishes), wishes.missing or [])
    if kinds == {"array"} and not paths:
        return without_codes(read_array(source, wishes), wishes.missing)
    with reading(*paths):
        if kinds == {"sound"}:
            return without_codes(read_sounds(paths, wishes), wishes.missing or [])
        if kinds == {"array"}:
            return without_codes(read_numpy(paths[0], wishes), wishes.missing)
        from csnet.reading.frames import read_frame, read_logs

        found = read_logs(paths, wishes) if paths[1:] else read_frame(paths[0] if paths else source, wishes)
        return without_codes(found, wishes.missing)


def _kind(path: Path) -> str:
    kinds = dict.fromkeys(pictures.SUFFIXES, "picture") | dict.fromkeys(ARRAYS, "array") | {".wav": "sound"}
    return kinds.get(path.suffix.lower(), "table")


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
