"""Starting a Ray instance that contacts nothing, and that nothing outside this machine can reach.

Ray's defaults listen on the LAN, ask cloud metadata services where they run, and write a token to the
home directory. The look-up has no supported switch, so this module reaches into Ray: hence the bounded
version range in pyproject.toml.
"""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from csnet.errors import InputError, WorkerLost
from csnet.runtime.servers import own_servers
from csnet.shadowing import shadowing
from sensors.machine import available_cpus, available_memory

STORE_BYTES = 80e6, 2e9  # the least object store that Ray accepts, and the largest that it does on macOS
# Ray ends the driver if the raylet dies while the store holds one of its objects, so they travel in messages.
INLINE_LIMITS = "max_direct_call_object_size", "task_rpc_inlined_bytes_limit"
INLINE_BYTES = 2**27  # a quarter of the longest message
NO_CLIENT = (
    "Ray Client (ray://) is not supported; run csnet on a node of the cluster, or use `ray job submit`"
)
LONGEST_FOLDER = 22  # bytes: Ray's sockets go far below it, and a socket's path may have only 103


@contextmanager
def _quiet(loopback: bool) -> Iterator[None]:
    """No usage reports and no `uv run` hook, which would copy the working directory and may hang."""
    environment = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    environment["RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO"] = "0"  # or older versions print a tip about GPUs
    constants = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}  # read at import, which may have happened already
    if loopback:
        environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps Ray to loopback, on Linux too
        constants["ENABLE_RAY_CLUSTER"] = False
    with patch.multiple("ray._private.ray_constants", **constants), patch.dict(os.environ, environment):  # type: ignore[call-overload]
        yield


@contextmanager
def _own_token() -> Iterator[None]:
    """Ray reads its mode and token once in a process. Neither the user's may reach us, nor ours the user."""
    from ray import _raylet

    def reread() -> None:
        raylet: Any = _raylet
        raylet.Config.initialize("")
        raylet.AuthenticationTokenLoader.instance().reset_cache()

    try:
        with patch.dict(os.environ, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32)):
            reread()
            yield
    finally:
        reread()


@contextmanager
def private_settings() -> Iterator[str]:
    """Make any Ray that starts inside this block private. Gives a temporary folder for its files."""
    short = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_FOLDER
    with (
        _quiet(loopback=True),
        _own_token(),
        patch("ray._private.node.Node.start_api_server", lambda self, **options: None),
        tempfile.TemporaryDirectory(
            prefix="csnet", dir=None if short else "/tmp", ignore_cleanup_errors=True
        ) as folder,
    ):
        yield folder


@contextmanager
def private_ray(meanwhile: Callable[[], object] = lambda: None) -> Iterator[str]:
    """Gives the temporary folder."""
    # Ray's own count of CPUs and memory knows neither affinity, nested cgroups nor `ulimit`.
    store = int(min(max(available_memory() / 10, STORE_BYTES[0]), STORE_BYTES[1]))
    sizes: dict[str, Any] = {"num_cpus": available_cpus(), "num_gpus": 0, "object_store_memory": store}
    sizes["_system_config"] = dict.fromkeys(INLINE_LIMITS, INLINE_BYTES)
    with private_settings() as folder, own_servers(meanwhile), ExitStack() as stack:
        try:
            stack.enter_context(_running(address="local", include_dashboard=False, _temp_dir=folder, **sizes))
        except InputError:
            raise
        except Exception as error:  # Ray's time-outs have no class of their own
            raise WorkerLost(f"Ray did not start; try again, or use the local backend. {error}") from error
        yield folder


@contextmanager
def attached_ray(address: str) -> Iterator[None]:
    """Join a cluster, with the token that the user has for it."""
    key, stated = "address", os.environ.get("RAY_ADDRESS", "auto") not in ("", "auto")
    if address == "auto":  # left to Ray, RAY_ADDRESS=local would start a Ray that is not private
        key, address = ("RAY_ADDRESS", os.environ["RAY_ADDRESS"]) if stated else (key, _found())
    if address.startswith("ray://"):
        raise InputError(f"{key}: {NO_CLIENT}")
    host, _, port = address.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"{key}: should be 'auto' or HOST:PORT, not {address!r}")
    try:  # Ray itself would keep trying for minutes
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise InputError(f"{key}: nothing answers at {address}: {error}") from None
    with _quiet(loopback=host in ("127.0.0.1", "localhost")), ExitStack() as stack:
        from ray.exceptions import AuthenticationError

        try:
            stack.enter_context(_running(address=address))
        except (ConnectionError, AuthenticationError) as error:
            raise InputError(f"address: cannot join {address}: {str(error).splitlines()[0]}") from None
        yield


def _found() -> str:
    """The address of the cluster that this machine is a node of."""
    from ray._private.services import get_ray_address_from_environment

    try:
        return str(get_ray_address_from_environment("auto", None))
    except ConnectionError:
        raise InputError("address: no Ray is running on this machine; give the cluster's HOST:PORT") from None


@contextmanager
def _running(**options: Any) -> Iterator[None]:
    import ray

    if message := shadowing([os.curdir]):  # Ray's workers import from the working directory first
        raise InputError(message)
    try:
        # Ray's start can swallow the exit that its own handler raises, and the signal would be lost.
        with patch("ray._private.utils.set_sigterm_handler"):
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
        yield
    finally:
        ray.shutdown()
