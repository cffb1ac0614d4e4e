"""Starting a Ray instance that contacts nothing, and that nothing outside this machine can reach.

Ray's defaults listen on the LAN, ask cloud metadata services where they run, and write a token to the
home directory. The look-up has no supported switch, so this module reaches into Ray: hence the narrow
version range in pyproject.toml.
"""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from csnet.shadowing import shadowing
from sensors.errors import InputError

TOKEN = secrets.token_hex(32)  # Ray remembers the first token that a process shows it
LONGEST_FOLDER = 22  # bytes: Ray's sockets go far below it, and a socket's path may have only 103


@contextmanager
def _quiet(loopback: bool) -> Iterator[None]:
    """No usage reports and no `uv run` hook, which would copy the working directory and may hang."""
    environment = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    constants = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}  # read at import, which may have happened already
    if loopback:
        environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps Ray to loopback, on Linux too
        constants["ENABLE_RAY_CLUSTER"] = False
    with patch.multiple("ray._private.ray_constants", **constants), patch.dict(os.environ, environment):  # type: ignore[call-overload]
        yield


@contextmanager
def private_settings() -> Iterator[str]:
    """Make any Ray that starts inside this block private. Gives a temporary folder for its files."""
    short = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_FOLDER
    with (
        _quiet(loopback=True),
        patch.dict(os.environ, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=TOKEN),
        patch("ray._private.node.Node.start_api_server", lambda self, **options: None),
        tempfile.TemporaryDirectory(
            prefix="csnet", dir=None if short else "/tmp", ignore_cleanup_errors=True
        ) as folder,
    ):
        yield folder


@contextmanager
def private_ray() -> Iterator[None]:
    with (
        private_settings() as folder,
        _running(address="local", include_dashboard=False, num_gpus=0, _temp_dir=folder),
    ):
        yield


@contextmanager
def attached_ray(address: str) -> Iterator[None]:
    """Join a cluster, with the token that the user has for it."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if address != "auto":  # "local", for one, would start a Ray that is not private
        if not (host and port.isdigit() and int(port) < 2**16):
            raise InputError(f"address: should be 'auto' or HOST:PORT, not {address!r}")
        try:  # Ray itself would keep trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except OSError as error:
            raise InputError(f"address: nothing answers at {address}: {error}") from None
    with _quiet(loopback=host in ("127.0.0.1", "localhost")), ExitStack() as stack:
        from ray.exceptions import AuthenticationError

        try:
            stack.enter_context(_running(address=address))
        except (ConnectionError, AuthenticationError) as error:
            raise InputError(f"address: cannot join {address}: {str(error).splitlines()[0]}") from None
        yield


@contextmanager
def _running(**options: Any) -> Iterator[None]:
    import ray

    if message := shadowing([os.curdir]):  # Ray's workers import from the working directory first
        raise InputError(message)
    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
        yield
    finally:
        ray.shutdown()
