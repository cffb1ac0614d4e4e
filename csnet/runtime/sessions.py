"""Choosing a backend, and how long Ray and its actors live."""

import gc
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

from csnet.runtime.private import NO_CLIENT, attached_ray, private_ray
from csnet.runtime.termination import orderly_termination
from sensors.errors import InputError

if TYPE_CHECKING:
    from csnet.runtime.cluster import RayBackend
    from csnet.simulation.backend import Backend

MAX_WORKERS = 4096

_open: list[RayBackend] = []


@contextmanager
def session(address: str | None = None) -> Iterator[RayBackend]:
    """Keep Ray and its actors running for all calls inside this block, to pay for start-up once.

    A Ray instance that the caller has started is used, and left running.

    Args:
        address: of a cluster to join. Default: start Ray privately.
    """
    if address and _ray_is_running():
        raise InputError("address: Ray is already running in this process, so leave the address out")
    with _ray(address) as private, _backend(private) as backend:
        yield backend


@contextmanager
def _ray(address: str | None) -> Iterator[bool]:
    """Gives whether the Ray that runs inside this block is ours alone."""
    if _ray_is_running():
        if sys.modules["ray"].util.client.ray.is_connected():
            raise InputError(NO_CLIENT)
        yield False
        return
    with orderly_termination() as take_back_sigterm, attached_ray(address) if address else private_ray():
        take_back_sigterm()
        yield not address


@contextmanager
def _backend(private: bool) -> Iterator[RayBackend]:
    from csnet.runtime.cluster import RayBackend

    if _open:
        yield _open[0]
        return
    _open.append(backend := RayBackend(private))
    try:
        yield backend
    finally:
        _open.clear()
        backend.close()


@contextmanager
def backend_named(name: str, address: str | None = None, workers: int | None = None) -> Iterator[Backend]:
    if name not in ("ray", "local"):
        raise InputError(f"backend: should be 'ray' or 'local', not {name!r}")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers: should be between 1 and {MAX_WORKERS}, not {workers}")
    if name == "local":
        if address:
            raise InputError("address: needs the backend 'ray'")
        from csnet.simulation.backend import Backend

        yield Backend()
        return
    with session(address) as backend:
        from csnet.runtime.shipping import users_modules

        with users_modules() as sources:
            backend.carry(sources)
            yield backend


@contextmanager
def session_while(loading: Callable[[], object]) -> Iterator[RayBackend]:
    """Ray's start is mostly waiting, in which another thread can load what comes next."""
    import ray  # noqa: F401  (first, as the two share libraries)

    with ThreadPoolExecutor() as pool:
        loaded = pool.submit(loading)
        with _ray(None) as private:
            loaded.result()  # first: two threads that import one package can each see half of it
            gc.freeze()  # or Ray's shutdown and the exit would each search all modules for garbage
            with _backend(private) as backend:
                yield backend


def on_this_machine(name: str, address: str | None) -> bool:
    return name == "local" or not (address or _ray_is_running())


def _ray_is_running() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())
