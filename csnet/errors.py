"""The errors that users are told of in one line."""

from typing import Any

from sensors.errors import InputError

__all__ = ["InputError", "NotSaved", "WorkerLost"]


class NotSaved(OSError):
    """The work is done, but its files could not be written. `result` holds what was to be saved."""

    result: Any = None


class WorkerLost(RuntimeError):
    """A process died. What it held is gone, so its trial must start again."""

    def __init__(self, message: str, groups: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.groups = groups  # of sensors, where it is known which
