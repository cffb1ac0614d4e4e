"""One line from pydantic's list of complaints."""

import reprlib
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError


def explain(error: ValidationError, root: type[BaseModel]) -> str:
    """The key, what it should be, and what it is."""
    complaints = [(*_locate(item["loc"], root), item) for item in error.errors()]
    first = complaints[0][0].partition("[")[0]
    # A value that may take several forms fails once for each; the form that it came nearest to says most.
    key, section, complaint = max(
        (item for item in complaints if item[0].startswith(first)),
        key=lambda item: (item[0].count("["), not item[2]["type"].endswith("_type")),
    )
    if complaint["type"] == "extra_forbidden":
        name = str(complaint["loc"][-1])
        close = get_close_matches(name, section.model_fields, n=1) or [
            f"{title}.{name}"
            for title, field in root.model_fields.items()
            if (inner := _model_in(field.annotation)) and name in inner.model_fields
        ]
        hint = f"did you mean {close[0]}? " if close else ""
        return f"{key}: unknown key; {hint}Allowed here: {', '.join(section.model_fields)}"
    if not key:
        return complaint["msg"].removeprefix("Value error, ")
    if complaint["type"] == "missing":
        return f"{key}: is required"
    cause = complaint["msg"].removeprefix("Input ").removeprefix("Value error, ").partition(", unable")[0]
    if complaint["type"] == "model_type":
        cause = "should be a section of keys"
    return f"{key}: {cause}, not {reprlib.repr(complaint['input'])}"


def _locate(location: tuple[int | str, ...], root: type[BaseModel]) -> tuple[str, type[BaseModel]]:
    """The key in the user's terms, without pydantic's names for the members of a union, and its section."""
    key, section = "", root
    inside: type[BaseModel] | None = root
    for part in location:
        if isinstance(part, int):
            key += f"[{part}]"
        elif inside and part != inside.__name__:
            key, section = f"{key}.{part}", inside
            inside = _model_in(inside.model_fields[part].annotation) if part in inside.model_fields else None
    return key.lstrip("."), section


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
