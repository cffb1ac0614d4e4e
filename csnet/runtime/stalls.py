"""Ray waits for ever on a worker that is stopped. Ending it turns that into a death, which is handled.

No time limit could tell a stall from a long trial, so the operating system is asked.
"""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import psutil

WATCH_SECONDS = 1.0


@contextmanager
def kept_running(servers: Collection[psutil.Process]) -> Iterator[None]:
    """Continue any of these that is stopped. Without the GCS, Ray's calls block and then end the process.

    The caller may be inside such a call, so a thread does it.
    """

    def watch() -> None:
        while not over.wait(WATCH_SECONDS):
            for server in list(servers):
                with suppress(psutil.Error):
                    if server.status() == psutil.STATUS_STOPPED:
                        server.resume()

    over, watcher = threading.Event(), threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def end_stopped_workers(title: str) -> None:
    """As a Ray task: of the workers of this node, only those whose title starts so."""
    for worker in psutil.Process().parent().children():
        with suppress(psutil.Error):
            if worker.status() == psutil.STATUS_STOPPED and "".join(worker.cmdline()).startswith(title):
                worker.kill()
