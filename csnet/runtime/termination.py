"""SIGTERM ends the process quietly, once Ray's processes and files are gone."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def orderly_termination() -> Iterator[Callable[[], object]]:
    """Gives a function to call after `ray.init`, which installs a handler that prints a C++ trace."""
    previous, received = signal.getsignal(signal.SIGTERM), []
    if previous is None or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second one must not cut the cleaning short
            raise KeyboardInterrupt  # the one exception that Ray's blocking calls let through unharmed

    def install() -> None:
        signal.signal(signal.SIGTERM, unwind if previous == signal.SIG_DFL else previous)
        if received:  # Ray's start can swallow the exception
            raise KeyboardInterrupt

    try:
        install()  # Ray has files and processes before it has a handler
        yield install
    finally:
        signal.signal(signal.SIGTERM, previous)
        if received:
            signal.raise_signal(signal.SIGTERM)
