"""Choosing a backend, and how long Ray and its actors live."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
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
    if _open:
        yield _open[0]
        return
    with ExitStack() as stack:
        folder = None
        if not _ray_is_running():
            take_back_sigterm = stack.enter_context(orderly_termination())
            loading = partial(import_module, "csnet.runtime.cluster")
            if address:
                stack.enter_context(attached_ray(address))
            else:
                folder = stack.enter_context(private_ray(meanwhile=loading))
            take_back_sigterm()
        elif sys.modules["ray"].util.client.ray.is_connected():
            raise InputError(NO_CLIENT)
        from csnet.runtime.cluster import RayBackend

        backend = RayBackend(folder)
        stack.callback(backend.close)
        _open.append(backend)
        stack.callback(_open.clear)
        yield backend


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


def on_this_machine(name: str, address: str | None) -> bool:
    return name == "local" or not (address or _ray_is_running())


def _ray_is_running() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())
