"""Output folders in which nothing is overwritten unasked, and nothing is left half written.

A hidden list names the files that csnet wrote. No others are ever replaced or removed. A lock, which
ends with its process, keeps a second job out.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from csnet.errors import InputError, NotSaved

WRITTEN, LOCK = ".csnet-files", ".csnet-lock"

_held: ContextVar[tuple[Path, ...]] = ContextVar("held", default=())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other jobs out of this folder, or be refused. One that is made here and stays empty is removed."""
    new, lock = [path for path in (folder, *folder.parents) if not path.exists()], folder.resolve() / LOCK
    with ExitStack() as stack:
        for path in reversed(new):
            stack.callback(_remove, path)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(NotImplementedError):  # some network file systems have no locks
                stack.enter_context(FileLock(lock, timeout=0))
        except Timeout:
            raise InputError(f"{folder}: another job is writing there; choose another folder") from None
        except OSError as error:
            raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
        stack.callback(_remove, lock)
        stack.callback(_held.reset, _held.set((*_held.get(), folder.resolve())))
        yield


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
    _check_free(path, overwrite)
    _check_writable(path.parent)
    with _scratch(path.parent, path) as scratch:
        yield scratch / path.name
        _check_free(path, overwrite)  # another job may have finished first
        (scratch / path.name).replace(path)


def _check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path}: already exists; choose another name, or pass --overwrite")


def _check_writable(folder: Path) -> None:
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None


@contextmanager
def publishing(folder: Path, patterns: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Gives a scratch folder. Once the block succeeds, its files replace those that match `patterns`."""
    with (
        nullcontext() if folder.resolve() in _held.get() else locked(folder),
        _scratch(folder, folder) as scratch,
    ):
        claim(folder, patterns, overwrite)
        yield scratch
        new, stale = {path.name for path in scratch.iterdir()}, _matching(folder, patterns)
        names = _written(folder) - {path.name for path in stale} | new
        (scratch / WRITTEN).write_text("\n".join(sorted(names)), encoding="utf-8")
        for name in (WRITTEN, *new):
            (scratch / name).replace(folder / name)
        for path in stale:
            if path.name not in new:
                path.unlink()


@contextmanager
def _scratch(folder: Path, target: Path) -> Iterator[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing") as scratch:
            yield Path(scratch)
    except OSError as error:
        raise NotSaved(f"{target}: not saved: {error.strerror or error}") from error


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()


def _written(folder: Path) -> set[str]:
    path = folder / WRITTEN
    return set(path.read_text(encoding="utf-8").splitlines()) if path.is_file() else set()


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()]
