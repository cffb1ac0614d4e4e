"""The errors that users are told of in one line."""

from sensors.errors import InputError

__all__ = ["InputError", "WorkerLost"]


class WorkerLost(RuntimeError):
    """A process died. What it held is gone, so its trial must start again."""

    def __init__(self, message: str, groups: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.groups = groups  # of sensors, where it is known which
