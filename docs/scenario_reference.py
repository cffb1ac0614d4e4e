"""Prints docs/scenario.md from the schema: `make docs`."""

import ast
import inspect
import json
from itertools import pairwise

from pydantic import BaseModel

from csnet import Scenario
from csnet.scenario.files import ALTERNATIVES

INTRODUCTION = """# Scenario reference

<!-- Written by `make docs` from csnet/scenario/sections.py. -->

A scenario is a UTF-8 TOML file, or a dictionary of the same shape. Every key is optional. A key that is
unknown, that contradicts another or that would have no effect is refused.
Paths are relative to the scenario's file. `format = 1` may stand at the top; saved scenarios have it.

`--set section.key=value` changes a key (`sensors.classes[0].cost=2` too), and
`--set section.key=none` restores its default. Setting one of
these pairs that way replaces the other: {pairs}.

The first six keys of `[sensors]`, `link.loss`, `link.delay` and `energy.battery_joules` take one number, or a
list with one for each sensor."""


def meanings(section):
    """The docstring under each key."""
    classes = [kind for kind in section.__mro__ if kind.__module__.startswith("csnet")]
    nodes = [node for kind in classes for node in ast.parse(inspect.getsource(kind)).body[0].body]
    pairs = [pair for pair in pairwise(nodes) if tuple(map(type, pair)) == (ast.AnnAssign, ast.Expr)]
    return {key.target.id: " ".join(text.value.value.split()) for key, text in pairs}


def table(title, section):
    lines = [f"\n\n## {title}\n\n| Key | Default | Meaning |\n|---|---|---|"]
    for name, field in section.model_fields.items():
        if not isinstance(field.default, BaseModel):
            default = "" if field.default is None else f"`{json.dumps(field.default)}`"
            lines.append(f"| `{name}` | {default} | {meanings(section)[name]} |")
    return "\n".join(lines)


def reference():
    pairs = ", ".join(" and ".join(f"`{key}`" for key in pair) for pair in ALTERNATIVES)
    sections = {name: field.default for name, field in Scenario.model_fields.items()}
    tables = [
        table(f"[{name}]", type(value)) for name, value in sections.items() if isinstance(value, BaseModel)
    ]
    return INTRODUCTION.format(pairs=pairs) + table("Top level", Scenario) + "".join(tables)


if __name__ == "__main__":
    print(reference())
