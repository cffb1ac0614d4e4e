"""Files of named arrays that carry a format version. Nothing is pickled."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from sensors.errors import InputError

DAMAGED = OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error


@contextmanager
def read_archive(path: str | Path, what: str, version: int) -> Iterator[Any]:
    """The arrays by name. Whatever goes wrong inside the block is blamed on the file."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            if stored["format"] not in range(1, version + 1):
                raise ValueError(
                    f"its format is {stored['format']}, and this csnet reads none above {version}"
                )
            yield stored
    except DAMAGED as error:
        raise InputError(f"{path}: cannot be loaded as {what}: {error}") from None


def read_array(path: str | Path, key: str) -> Any:
    try:
        return np.load(path)
    except DAMAGED as error:
        raise InputError(f"{key}: cannot read {path}: {error}") from None


def write_archive(path: str | Path, overwrite: bool, **arrays: Any) -> None:
    """Under exactly this name."""
    try:
        with Path(path).open("wb" if overwrite else "xb") as file:
            np.savez_compressed(file, **arrays)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def titled(title: str, whole: Any) -> dict[str, Any]:
    """A dataclass's parts, as `title.name`. None has none."""
    return {f"{title}.{part.name}": getattr(whole, part.name) for part in (fields(whole) if whole else ())}


def under(title: str, parts: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(f"{title}."): parts[name] for name in parts if name.startswith(f"{title}.")}
