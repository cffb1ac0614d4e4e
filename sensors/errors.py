"""The error that users are told of in one line."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""


@contextmanager
def blaming(origin: object) -> Iterator[None]:
    """Put a file or a key before any complaint about input, unless it stands there already."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{origin}: {str(error).removeprefix(f'{origin}: ')}") from None
