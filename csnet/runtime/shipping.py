"""Users' modules travel to the workers, whose nodes may not have the files.

Those that are loaded go by value, with the objects that use them. Those that a function imports only when it
runs go as source.
"""

import ast
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_loader
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import finalize

import ray

Sources = dict[str, bytes]  # by the path below its folder of sys.path

EVERYWHERE = {"csnet", "fusion", "sensors", *sys.stdlib_module_names}
MAIN = ("__main__", "__mp_main__")  # which always travel by value


@contextmanager
def users_modules() -> Iterator[Sources]:
    """Inside this block, loaded modules are sent by value. Gives the sources of the others."""
    pickler: Any = ray.cloudpickle
    files = {
        name: file
        for name, module in list(sys.modules.items())
        if (file := str(getattr(module, "__dict__", {}).get("__file__"))).endswith(".py")
        and module.__name__ == name
        and _is_users(name, file)
    }
    own = [sys.modules[name] for name in files.keys() - {*MAIN, *pickler.list_registry_pickle_by_value()}]
    for module in own:
        pickler.register_pickle_by_value(module)
    try:
        yield _late_sources(files)
    finally:
        for module in own:
            pickler.unregister_pickle_by_value(module)


def copied(value: Any) -> Any:
    """Of what Ray has delivered. Its arrays are read-only, for which every kernel would be compiled again.

    Large ones are also views of the object store, and Ray ends whoever frees one after the store's death.
    """
    pickler: Any = ray.cloudpickle
    return pickler.loads(pickler.dumps(value, protocol=4))


class Parcel:
    """A value for many calls on this machine. It waits in a file, and arrives as itself."""

    def __init__(self, value: Any, folder: str) -> None:
        pickler: Any = ray.cloudpickle
        self.path = Path(folder, uuid4().hex)
        finalize(self, self.path.unlink, missing_ok=True)
        self.path.write_bytes(pickler.dumps(value))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (self.path,)


def _unpacked(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


class Shipped(SourceLoader):
    """In a worker, the last place where a module is sought."""

    def __init__(self) -> None:
        self.sources: Sources = {}

    def receive(self, sources: Sources) -> None:
        self.sources = sources
        if self not in sys.meta_path:
            sys.meta_path.append(self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_loader(name, self) if self.get_filename(name) in self.sources else None

    def get_filename(self, name: str) -> str:
        stem = name.replace(".", "/")
        return f"{stem}.py" if f"{stem}.py" in self.sources else f"{stem}/__init__.py"

    def get_data(self, path: str) -> bytes:
        return self.sources[path]


shipped = Shipped()


def _is_users(name: str, file: str) -> bool:
    top = name.partition(".")[0]
    if top in EVERYWHERE or "site-packages" in file or "dist-packages" in file:
        return False
    path = Path(file).absolute()
    depth = min(name.count(".") + (path.stem == "__init__"), len(path.parents) - 1)
    return not file.startswith(sysconfig.get_path("stdlib")) and top not in _installed(path.parents[depth])


@cache
def _installed(folder: Path) -> set[str]:
    """The packages that an installer put there, as `pip install --target` does."""
    records = (record.read_text(encoding="utf-8") for record in folder.glob("*.dist-info/RECORD"))
    return {line.split("/")[0].split(".")[0] for record in records for line in record.splitlines()}


def _late_sources(loaded: dict[str, str]) -> Sources:
    """Of the modules and packages that these files import inside a block, and of all that those import."""
    sources: Sources = {}
    seen: set[str] = set()
    wanted = {
        top or name.partition(".")[0]
        for name, file in loaded.items()
        if Path(file).is_file()
        for top, late in _imports(Path(file).read_bytes())
        if late
    }
    while wanted := wanted - seen - {"", *MAIN}:
        seen.add(top := wanted.pop())
        spec = PathFinder.find_spec(top)
        if spec and spec.origin and spec.origin.endswith(".py") and _is_users(top, spec.origin):
            path, package = Path(spec.origin), spec.submodule_search_locations is not None
            for file in path.parent.rglob("*.py") if package else [path]:
                sources[file.relative_to(path.parents[package]).as_posix()] = code = file.read_bytes()
                wanted |= {name for name, _ in _imports(code)}
    return sources


@cache
def _imports(code: bytes) -> list[tuple[str, bool]]:
    """Each import's top package, which is "" for a relative one, and whether it stands inside a block."""
    try:
        nodes = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Import | ast.ImportFrom)]
    except SyntaxError, ValueError:
        return []
    return [
        (name.partition(".")[0], node.col_offset > 0)
        for node in nodes
        for name in (
            [alias.name for alias in node.names]
            if isinstance(node, ast.Import)
            else ["" if node.level else str(node.module)]
        )
    ]
