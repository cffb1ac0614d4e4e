"""Ray waits for ever on a worker that is stopped. Ending it turns that into a death, which is handled.

No time limit could tell a stall from a long trial, so the operating system is asked.
"""

from contextlib import suppress

import psutil


def end_stopped_workers(title: str) -> None:
    """As a Ray task: of the workers of this node, only those whose title starts so."""
    for worker in psutil.Process().parent().children():
        with suppress(psutil.Error):
            if worker.status() == psutil.STATUS_STOPPED and "".join(worker.cmdline()).startswith(title):
                worker.kill()
