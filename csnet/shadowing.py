"""Our packages `sensors` and `fusion` have names that a user's own files may have too."""

from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path

HOME = Path(__file__).resolve().parent.parent


def shadowing(folders: Sequence[str] | None = None) -> str | None:
    """A line that names the user's file which would be imported from `folders` in place of ours, if any."""
    for name in ("sensors", "fusion"):
        found = PathFinder.find_spec(name, folders)
        if found and found.origin and not (Path(found.origin).parent / "py.typed").is_file():
            path = Path(found.origin)
            culprit = path.parent if path.stem == "__init__" else path
            return f"{culprit} hides csnet's own package {name!r}: please rename it"
    return None
