"""Users' own policies, priors, matrices and sources, given as objects or as `module:name`."""

import importlib
import inspect
import re
import reprlib
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sensors.errors import InputError


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[\w.]+:[\w.<>]+", value) is not None


def resolve(value: Any, key: str) -> Any:
    """The object that `value` names, or `value` itself. A class is called, to make one."""
    if is_reference(value):
        module, _, name = value.partition(":")
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        try:
            value = importlib.import_module(module)
            for part in name.split("."):
                value = getattr(value, part)
        except (ImportError, AttributeError, SyntaxError) as error:
            raise InputError(f"{key}: cannot load {module}:{name}: {error}") from None
    return fitting(value, 0, key)() if isinstance(value, type) else value


def fitting(function: Any, arguments: int, key: str) -> Any:
    """The function, if it can be called with so many arguments."""
    try:
        with suppress(ValueError):  # some have no signature to look at
            inspect.signature(function).bind(*range(arguments))
    except TypeError:
        what = ("a class that needs no argument", "a function of one argument", "a function of two arguments")
        raise InputError(f"{key}: {name_of(function)} should be {what[arguments]}") from None
    return function


def has_name(value: Any) -> bool:
    """Whether `module:name` can stand for it."""
    module, name = sys.modules.get(getattr(value, "__module__", "")), getattr(value, "__qualname__", "")
    return isinstance(value, str | None) or getattr(module, name, None) is value


def name_of(value: Any) -> str:
    if isinstance(value, list):
        return "listed"
    if isinstance(value, partial):
        bound = [
            *map(reprlib.repr, value.args),
            *(f"{k}={reprlib.repr(v)}" for k, v in value.keywords.items()),
        ]
        return f"{name_of(value.func)}({', '.join(bound)})"
    return value if isinstance(value, str) else str(getattr(value, "__name__", type(value).__name__))
