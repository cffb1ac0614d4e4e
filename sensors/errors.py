"""The error that users' mistakes raise."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line and names the cause."""
