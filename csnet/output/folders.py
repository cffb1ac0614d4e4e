"""Output folders in which nothing is overwritten unasked, and nothing is left half written.

A hidden list names the files that csnet wrote. No others are ever replaced or removed.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sensors.errors import InputError

WRITTEN = ".csnet-files"


def claim(folder: Path, patterns: Sequence[str], overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a folder that cannot be written or that holds files which match `patterns`."""
    ours, needed = _written(folder), {path.resolve() for path in inputs}
    for path in _matching(folder, patterns):
        if path.resolve() in needed:
            raise InputError(f"{path}: the results would replace this input; choose another folder")
        if path.name not in ours:
            raise InputError(
                f"{folder}: already holds {path.name}, which is not csnet's; choose another folder"
            )
        if not overwrite:
            raise InputError(
                f"{folder}: already holds {path.name}; choose another folder, or pass --overwrite"
            )
    _check_writable(folder)


@contextmanager
def replacing(path: Path, overwrite: bool, inputs: Iterable[Path]) -> Iterator[Path]:
    """Gives a scratch file of the same name, which takes this one's place once the block succeeds."""
    if path.resolve() in {source.resolve() for source in inputs} or path.is_dir():
        raise InputError(f"{path}: is {'a folder' if path.is_dir() else 'an input'}; choose another name")
    if path.exists() and not overwrite:
        raise InputError(f"{path}: already exists; choose another name, or pass --overwrite")
    _check_writable(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing") as scratch:
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)


def _check_writable(folder: Path) -> None:
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None


@contextmanager
def publishing(folder: Path, patterns: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Gives a scratch folder. Once the block succeeds, its files replace those that match `patterns`."""
    claim(folder, patterns, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".writing") as scratch:
        yield Path(scratch)
        new, stale = {path.name for path in Path(scratch).iterdir()}, _matching(folder, patterns)
        names = _written(folder) - {path.name for path in stale} | new
        (folder / WRITTEN).write_text("\n".join(sorted(names)), encoding="utf-8")
        for name in new:
            Path(scratch, name).replace(folder / name)
        for path in stale:
            if path.name not in new:
                path.unlink()


def _written(folder: Path) -> set[str]:
    path = folder / WRITTEN
    return set(path.read_text(encoding="utf-8").splitlines()) if path.is_file() else set()


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()]
