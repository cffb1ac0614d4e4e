"""The one way in for real signals."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sensors.errors import InputError
from sensors.sources import pictures
from sensors.sources.binary import read_array, read_numpy, read_sounds
from sensors.sources.recording import Columns, Recording

MAX_BYTES = 4_000_000_000


def read_recording(source: Any, columns: Columns = None, size: Sequence[int] | None = None) -> Recording:
    """Read a path, a list of pictures or WAV files, an array (one row a sensor) or a DataFrame.

    `columns` picks sensors by name, or by number from 1 where they have no names.
    `size` (width, height) scales picture files.
    """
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
        from sensors.sources.frames import read_frame

        return read_frame(paths[0] if paths else source, columns)


@contextmanager
def reading(*paths: Path) -> Iterator[None]:
    """Check that the files can be read, and put their names before every refusal."""
    for path in paths:
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise InputError(f"{path}: no such file, or it cannot be read")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES / 1e9:g} GB; split it into parts")
    try:
        yield
    except InputError as error:
        raise InputError(f"{', '.join(map(str, paths)) or 'the DataFrame'}: {error}") from None
