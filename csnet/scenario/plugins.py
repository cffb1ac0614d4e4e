"""Users' own policies, priors, matrices and sources, given as objects or as `module:name`."""

import importlib
import re
import sys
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
    return value() if isinstance(value, type) else value


def name_of(value: Any) -> str:
    if isinstance(value, list):
        return "listed"
    return value if isinstance(value, str) else str(getattr(value, "__name__", type(value).__name__))
