"""The ways to get a scenario's signals to fusion, each as a scenario of its own."""

import shlex
from collections.abc import Iterator
from typing import Any

import tomli_w

from csnet.results.plans import Plan
from csnet.scenario.files import paths_in, storable
from csnet.scenario.rules import MEASURING, against_coefficients
from csnet.scenario.schema import Scenario
from csnet.scenario.sections import AUTO
from sensors.operators.ensemble import COEFFICIENTS, GAUSSIAN

UPLOAD, PASSING, RAW = "upload", "message passing", "raw"
METHODS = {
    PASSING: "message passing",
    UPLOAD: "random projections",
    "coefficients": "chosen coefficients",
    "staggered": "staggered subsampling",
    "subsampling": "plain subsampling",
    "transform": "transform coding",
    "delta": "send on change",
    "lossless": "lossless coding",
    RAW: "raw samples",
}
CODING = "transform", "delta", "lossless"
BUDGETS = ["allocation.budget", "allocation.mean_rate", "allocation.bytes"]


def projecting(scenario: Scenario) -> dict[str, Any]:
    """The changes for random projections: with the scenario's own matrix, unless that is another way's."""
    matrix = scenario.sensors.matrix
    taken = matrix is None or (isinstance(matrix, str) and matrix in METHODS)
    return {"sensors.encoder": None} | ({"sensors.matrix": GAUSSIAN} if taken and scenario.real else {})


def passing(scenario: Scenario, upload: Plan | None) -> dict[str, Any]:
    """It takes the `upload`'s budget for one in bytes, and on real input its rates, which are checked."""
    changes = projecting(scenario) | {"link.mode": "message-passing", "link.confirmed": None}
    if scenario.allocation.bytes or scenario.real:
        changes["link.bits"] = scenario.link.bits or AUTO
    if upload and upload.growth is not None:
        return changes | {"allocation.rates": upload.rates.tolist()}
    return changes | ({"allocation.budget": upload.budget} if upload and scenario.allocation.bytes else {})


def measuring(scenario: Scenario) -> Iterator[tuple[str, dict[str, Any]]]:
    """Of real input: the other ways that take a budget."""
    free = dict.fromkeys(["sensors.encoder", "signal.basis", "signal.atoms", "allocation.column_power"])
    yield (
        "coefficients",
        free | dict.fromkeys(against_coefficients(scenario)) | {"sensors.matrix": COEFFICIENTS},
    )
    for way, together in (("staggered", None), ("subsampling", True)):
        yield way, free | {"sensors.matrix": "staggered", "sensors.shared_matrix": together}


def coding(scenario: Scenario, rmse: list[float]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The ways that take a target. Without one, they keep to the scenario's bytes or else to `rmse`."""
    free = dict.fromkeys([*MEASURING, *BUDGETS])
    aim = (
        {"allocation.bytes": scenario.allocation.bytes}
        if scenario.allocation.bytes
        else {"target_rmse": rmse}
    )
    for way in CODING[:2]:
        yield way, free | {"sensors.encoder": way} | ({} if scenario.has_target else aim)
    exact = {"target_db": None, "target_rmse": None, "target_max_error": 0.0}
    yield "lossless", free | {"sensors.encoder": "delta"} | exact


def command(verb: str, asked: Scenario, way: Scenario) -> str:
    """From the file that the user gave. Without one, they must save their recording or their scenario."""
    source, start = asked.origin, asked
    if source != "scenario":
        start = Scenario.load(source)
    elif asked.real:
        start = Scenario(signal={"file": asked.signal.file})
        source = (
            asked.signal.file if paths_in({"signal": {"file": asked.signal.file}}) else "YOUR-RECORDING.csv"
        )
    before, after = (dict(_dotted(storable(each.to_dict()))) for each in (start, way))
    words = [
        "csnet",
        verb,
        *(source if isinstance(source, list) else ["scenario.toml" if source == "scenario" else source]),
    ]
    if verb == "fit" and "link.mode" not in before:  # a model always uploads
        after.pop("link.mode", None)
    for key in before | after:
        if before.get(key) != after.get(key):
            words += ["--set", f"{key}={_toml(after[key]) if key in after else 'none'}"]
    return shlex.join(words)


def _dotted(keys: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for title, section in keys.items():
        if isinstance(section, dict) and not title.startswith("target"):
            yield from ((f"{title}.{key}", value) for key, value in section.items())
        else:
            yield title, section


def _toml(value: Any) -> str:
    """On one line."""
    if isinstance(value, dict):
        return (
            "{" + ",".join(f"{_toml([key])[1:-1]}={_toml([item])[1:-1]}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        inner = (_toml(v) if isinstance(v, dict | list) else tomli_w.dumps({"v": v})[4:-1] for v in value)
        return f"[{','.join(inner)}]"
    return value if isinstance(value, str) else tomli_w.dumps({"v": value})[4:-1]
