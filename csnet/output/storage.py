"""Plans and results as a JSON file beside a file of arrays. Nothing is pickled."""

import json
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from csnet.planning.plans import Plan
from csnet.scenario.files import storable
from csnet.scenario.schema import Scenario
from csnet.simulation.results import Result
from sensors.errors import InputError

FORMAT = 1
RECORD, ARRAYS, SCENARIO = "results.json", "arrays.npz", "scenario.toml"


def write(subject: Plan | Result, summary: dict[str, Any], folder: Path) -> None:
    arrays: dict[str, Any] = {}
    record = {"format": FORMAT, "kind": type(subject).__name__.lower(), **summary}
    record["stored"] = _flatten(subject, "", arrays)
    np.savez(folder / ARRAYS, **arrays)
    (folder / RECORD).write_text(json.dumps(record, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def load(folder: str | Path) -> Any:
    """The plan or result that was saved to this folder."""
    folder = Path(folder)
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if record["format"] != FORMAT:
            raise ValueError(f"its format is {record['format']!r}, and this csnet reads format {FORMAT}")
        with np.load(folder / ARRAYS) as arrays:
            stored = _restore(record["stored"], arrays)
        if record["kind"] == "plan":
            return Plan(**stored)
        return Result(**stored | {"scenario": Scenario(**stored["scenario"]), "plan": Plan(**stored["plan"])})
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: cannot be loaded: {error}") from None


def _flatten(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    """What JSON can hold of `value`. Arrays go to `arrays`, and leave their name behind."""
    if isinstance(value, Scenario):
        return storable(value.to_dict())
    if isinstance(value, Plan | Result):
        value = {field.name: getattr(value, field.name) for field in fields(value) if field.compare}
    if isinstance(value, dict):
        return {key: _flatten(item, f"{path}.{key}".lstrip("."), arrays) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    return value


def _restore(value: Any, arrays: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value.keys() == {"array"}:
        return arrays[value["array"]]
    return {key: _restore(item, arrays) for key, item in value.items()}
