"""What users' code prints in a worker comes back with the answer, or with the error.

Ray's own forwarding comes late, is lost at shutdown, and brings Ray's logs along.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import wraps
from io import StringIO
from typing import Any

Printed = tuple[str, ...]  # on standard output and error

_streams = StringIO(), StringIO()


@contextmanager
def recording() -> Iterator[None]:
    try:
        with redirect_stdout(_streams[0]), redirect_stderr(_streams[1]):
            yield
    except Exception as error:
        vars(error).setdefault("printed", _taken())
        raise


def relayed(function: Callable[..., Any]) -> Callable[..., tuple[Any, Printed]]:
    """Makes a function give its answer and all that was recorded since the last such answer."""

    @wraps(function)
    def relaying(*arguments: Any, **keywords: Any) -> tuple[Any, Printed]:
        with recording():
            return function(*arguments, **keywords), _taken()

    return relaying


def shown(answer: Any, printed: Printed) -> Any:
    for stream, text in zip((sys.stdout, sys.stderr), printed, strict=False):
        print(text, end="", file=stream)
    return answer


def _taken() -> Printed:
    texts = tuple(stream.getvalue() for stream in _streams)
    for stream in _streams:
        stream.seek(0)
        stream.truncate()
    return texts
