"""The errors that users are told of in one line."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""


class WorkerLost(RuntimeError):
    """A process died. What it held is gone, so its trial must start again."""

    def __init__(self, message: str, groups: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.groups = groups  # of sensors, where it is known which
