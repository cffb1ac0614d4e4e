"""Output folders in which nothing is overwritten unasked, and nothing is left half written."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sensors.errors import InputError


def claim(folder: Path, patterns: Sequence[str], overwrite: bool) -> None:
    """Refuse, before any work, a folder that cannot be written or that holds files which match `patterns`."""
    if not overwrite and (taken := _matching(folder, patterns)):
        raise InputError(
            f"{folder}: already holds {taken[0].name}; choose another folder, or pass --overwrite"
        )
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
        stale = set(_matching(folder, patterns))
        for path in Path(scratch).iterdir():
            stale.discard(path.replace(folder / path.name))
        for path in stale:
            path.unlink()


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()]
