"""The processes of a private Ray: which of them start, and how they end."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import DEFAULT, patch

import psutil

from csnet.runtime import idle
from csnet.runtime.stalls import kept_running

# The raylet insists on two agents, for the dashboard and for runtime environments. Each takes a second
# to import, and the raylet aborts if it has no port from them in 15 s, as on a busy machine.
STAND_IN = subprocess.list2cmdline([sys.executable, "-I", "-S", idle.__file__])
NO_AGENTS = [
    *(f"--{agent}_agent_command={STAND_IN}" for agent in ("dashboard", "runtime_env")),
    *(
        f"--{service}_port=-1"  # Ray's mark of a service that is not in use
        for service in ("metrics_agent", "metrics_export", "dashboard_agent_listen", "runtime_env_agent")
    ),
]


@contextmanager
def own_servers(meanwhile: Callable[[], object]) -> Iterator[None]:
    """Inside this block Ray starts only its GCS and its raylet, outside our process group.

    A SIGTERM to the group would end the GCS first, and Ray cannot shut down without it. Only on Linux do they
    still die with us: elsewhere Ray relies on the group for that.

    Args:
        meanwhile: is called while they and the first workers get ready, which Ray would spend waiting.
    """
    from ray._private import services

    servers: list[psutil.Process] = []
    apart = sys.platform == "linux"

    class Server(services.ConsolePopen):
        def __init__(self, command: list[str], **options: Any) -> None:
            flags = NO_AGENTS if command[0] == services.RAYLET_EXECUTABLE else []  # the last of a name counts
            super().__init__([*command, *flags], start_new_session=apart, **options)
            servers.append(psutil.Process(self.pid))

        def terminate(self) -> None:
            """At once: they hold nothing that is kept, and Ray would wait a second for them."""
            for child in _family(self.pid):
                with suppress(psutil.Error):
                    child.kill()

    def get_node(*node: Any, wait: Any = services.get_node) -> Any:
        meanwhile()
        return wait(*node)

    try:
        with (
            patch.multiple(services, ConsolePopen=Server, get_node=get_node),
            patch.multiple("ray._private.node.Node", start_monitor=DEFAULT, start_log_monitor=DEFAULT),
            # At Ray's own priority, workers get a thirtieth of a core that anything else wants.
            patch.dict(os.environ, RAY_worker_niceness="0"),
            kept_running(servers),
        ):
            for name in ("RAY_JOB_CONFIG_JSON_ENV_VAR", "RAY_RUNTIME_ENV_HOOK"):  # these need an agent
                os.environ.pop(name, None)
            yield
    finally:
        for server in servers if apart else []:  # a raylet that is killed, or cut short, leaves its agents
            with suppress(OSError):
                os.killpg(server.pid, signal.SIGKILL)


def _family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return []
