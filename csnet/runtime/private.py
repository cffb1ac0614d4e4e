"""Starting a Ray instance that contacts nothing, and that nothing outside this machine can reach.

Ray's defaults listen on the LAN, ask cloud metadata services where they run, and write a token to the
home directory. The look-up has no supported switch, so this module reaches into Ray: hence the narrow
version range in pyproject.toml.
"""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from csnet.shadowing import shadowing
from sensors.errors import InputError

TOKEN = secrets.token_hex(32)  # Ray remembers the first token that a process shows it
LONGEST_FOLDER = 22  # bytes: Ray's sockets go far below it, and a socket's path may have only 103


@contextmanager
def private_settings() -> Iterator[str]:
    """Make any Ray that starts inside this block private. Gives a folder for its files, removed afterwards."""
    environment = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": TOKEN,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, environment))
        # Ray reads these two at import, which may have happened already.
        stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        stack.enter_context(patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        stack.enter_context(patch("ray._private.node.Node.start_api_server", lambda self, **options: None))
        short = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_FOLDER
        folder = tempfile.mkdtemp(prefix="csnet", dir=None if short else "/tmp")
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


@contextmanager
def private_ray() -> Iterator[None]:
    if message := shadowing([os.curdir]):  # Ray's workers import from the working directory first
        raise InputError(message)
    with private_settings() as folder:
        import ray

        try:
            ray.init(
                address="local",
                include_dashboard=False,
                num_gpus=0,
                logging_level="ERROR",
                log_to_driver=False,
                _temp_dir=folder,
            )
            yield
        finally:
            ray.shutdown()
