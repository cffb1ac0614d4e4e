"""Plans and results as a JSON file beside a file of arrays. Nothing is pickled."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from csnet.results.experiments import Experiment
from csnet.results.plans import Plan
from csnet.results.runs import Result
from csnet.results.totals import Totals
from csnet.scenario.files import storable
from csnet.scenario.schema import Scenario
from fusion.recordings.profile import Profile
from sensors.archives import DAMAGED
from sensors.errors import InputError
from sensors.priors.mixture import GaussianMixture

FORMAT = 5
RECORD, ARRAYS = "results.json", "arrays.npz"


def write(subject: object, summary: dict[str, Any], folder: Path) -> None:
    arrays: dict[str, Any] = {}
    record = {
        "format": FORMAT,
        **summary,
        "type": type(subject).__name__,
        "stored": _flatten(subject, "", arrays),
    }
    np.savez(folder / ARRAYS, **arrays)
    (folder / RECORD).write_text(json.dumps(record, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def read(folder: Path) -> Plan | Result | Experiment:
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if record["format"] not in range(1, FORMAT + 1):
            raise ValueError(
                f"its format is {record['format']!r}, and this csnet reads formats up to {FORMAT}"
            )
        with np.load(folder / ARRAYS) as arrays:
            stored = _restore(record["stored"], arrays)
        if record["format"] == 1 and record["type"] == "Result":
            _migrate(stored)
        if record["type"] == "Plan":
            return Plan.restored(stored)
        stored["scenario"] = Scenario(**stored["scenario"])
        if record["type"] == "Result":
            stored["plan"] = Plan.restored(stored["plan"])
            kinds = {"prior": GaussianMixture, "totals": Totals, "profile": Profile}
            return Result(
                **stored | {key: kind(**stored[key]) for key, kind in kinds.items() if stored.get(key)}
            )
        from pandas import DataFrame

        return Experiment(**stored | {key: DataFrame(stored[key]) for key in ("table", "trials")})
    except DAMAGED as error:
        raise InputError(f"{folder}: cannot be loaded: {error}") from None


def _migrate(result: dict[str, Any]) -> None:
    """From format 1, in which only the scenario held a stated `target_rmse`."""
    if stated := result["scenario"].get("target_rmse"):
        result["plan"]["target_rmse"] = np.full(len(result["plan"]["names"]), float(stated))


def columns_of(frame: Any) -> dict[str, list[Any]]:
    """A DataFrame as strict JSON can hold it."""
    return {
        name: [None if cell != cell else cell for cell in column.tolist()] for name, column in frame.items()
    }


def _flatten(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    """What JSON can hold of `value`. Arrays go to `arrays`, and leave their name behind."""
    if isinstance(value, Scenario):
        return storable(value.to_dict())
    if hasattr(value, "columns"):
        return columns_of(value)
    if is_dataclass(value):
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
