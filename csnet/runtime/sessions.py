"""Choosing a backend, and how long Ray and its actors live."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from csnet.runtime.backend import Backend
from csnet.runtime.local import LocalBackend
from csnet.runtime.private import private_ray
from sensors.errors import InputError

_open: list[Backend] = []


@contextmanager
def session() -> Iterator[Backend]:
    """Keep Ray and its actors running for all calls inside this block, to pay for start-up once.

    A Ray instance that the caller has started is used, and left running.
    """
    if _open:
        yield _open[0]
        return
    with ExitStack() as stack:
        if not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
            stack.enter_context(private_ray())
        from csnet.runtime.cluster import RayBackend

        backend = RayBackend()
        stack.callback(backend.close)
        _open.append(backend)
        stack.callback(_open.clear)
        yield backend


@contextmanager
def backend_named(name: str) -> Iterator[Backend]:
    if name == "local":
        yield LocalBackend()
    elif name == "ray":
        with session() as backend:
            yield backend
    else:
        raise InputError(f"backend: should be 'ray' or 'local', not {name!r}")
