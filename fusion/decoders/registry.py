"""From a decoder's name to its algorithm: the module of that name, which has `decode(task)`."""

from importlib import import_module

from fusion.decoders.names import OPTIONS
from fusion.decoders.task import Decoded, Task
from sensors.errors import InputError


def decode(name: str, task: Task) -> Decoded:
    if name not in OPTIONS:
        raise InputError(f"unknown decoder {name!r}; choose from {', '.join(OPTIONS)}")
    for option in task.options.given:
        if option not in OPTIONS[name]:
            raise InputError(
                f"{name} does not use {option}; it takes {', '.join(OPTIONS[name]) or 'no options'}"
            )
    decoded: Decoded = import_module(f"fusion.decoders.{name.replace('-', '_')}").decode(task)
    return decoded
