"""Scenarios as TOML files and as nested dictionaries."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel

from csnet.scenario.bundled import bundled
from csnet.scenario.plugins import is_reference
from sensors.errors import InputError

FORMAT = 1
MAX_BYTES = 50_000_000
SAMPLE = "matplotlib:"  # the prefix of a file among Matplotlib's sample data
PATHS = [
    "signal.file",
    "signal.basis",
    "signal.prior",
    "signal.variance",
    "sensors.matrix",
    "link.positions",
]  # relative to the file
ALTERNATIVES = [  # setting one key of a group replaces the others
    ["signal.sparsity", "signal.blocks"],
    ["signal.variance", "signal.path_loss"],
    ["sensors.noise_variance", "sensors.snr_db"],
    ["sensors.count", "sensors.classes"],
    ["sensors.power", "allocation.power_budget"],
    ["allocation.budget", "allocation.mean_rate", "allocation.bytes"],
    ["target_db", "target_rmse"],
    ["link.positions", "energy.distance"],
]


def locate(source: str | Path) -> Path:
    path, known = Path(source), bundled()
    if path.is_file():
        return path
    if str(source) in known:
        return known[str(source)]
    raise InputError(f"{source}: no such file, and not a bundled scenario ({', '.join(known)})")


def read(source: str | Path) -> dict[str, Any]:
    """Any file that is not TOML is data, and stands for the scenario that has it as its input."""
    path = locate(source)
    if path.suffix.lower() != ".toml" and not _is_toml(path):
        return {"signal": {"file": str(path.resolve())}}
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{source}: a scenario file may have {MAX_BYTES // 10**6} MB at most")
        keys: dict[str, Any] = plain(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{source}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{source}: cannot be read as TOML: {error}") from None
    if (version := keys.pop("format", FORMAT)) != FORMAT:
        raise InputError(f"{source}: format: this csnet reads format {FORMAT}, not {version!r}")
    if not keys:
        raise InputError(
            f"{source}: holds no keys; `csnet show corner-point` prints a scenario to start from"
        )
    return anchored(keys, path.parent)


def _is_toml(path: Path) -> bool:
    try:
        return path.stat().st_size <= MAX_BYTES // 50 and bool(
            tomllib.loads(path.read_text(encoding="utf-8-sig"))
        )
    except OSError, ValueError:
        return False


def anchored(keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With relative paths taken from this folder, so that a scenario means the same wherever it is saved."""
    for table, key in _path_keys(keys):
        table[key] = _beside(folder, table[key])
    return keys


def paths_in(keys: dict[str, Any]) -> list[Path]:
    values = [table[key] if isinstance(table[key], list) else [table[key]] for table, key in _path_keys(keys)]
    return [Path(item) for items in values for item in items if isinstance(item, str)]


def _path_keys(keys: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    places = [(keys.get(section), key) for section, key in (name.split(".") for name in PATHS)]
    return [(table, key) for table, key in places if isinstance(table, dict) and key in table]


def _beside(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(folder, item) for item in value]
    is_path = isinstance(value, str) and re.search(r"\.[A-Za-z]\w*$", value) and not is_reference(value)
    return str((folder / Path(value).expanduser()).resolve()) if is_path else value


def plain(value: Any, key: str = "") -> Any:
    """With keys in lower case, and paths and NumPy values as built-in types. Real input stays as it is."""
    if isinstance(value, Mapping):
        lowered = {str(name).lower(): plain(item, str(name).lower()) for name, item in value.items()}
        if len(lowered) < len(value):
            raise InputError(f"{key or 'the top level'}: two keys differ only in letter case")
        return lowered
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") and key not in ("file", "matrix") else value


def changed(keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = plain(keys)
    replaced = {
        other: None
        for group in ALTERNATIVES
        if any(changes.get(name) is not None for name in group)
        for other in group
    }
    for name, value in (replaced | dict(changes)).items():
        *steps, last = [
            int(part) if part.isdigit() else part for part in re.findall(r"[^.\[\]]+", name.lower()) or [name]
        ]
        try:
            table: Any = result
            for step in steps:
                table = table.setdefault(step, {}) if isinstance(step, str) else table[step]
            table[last] = value
        except AttributeError, LookupError, TypeError:
            raise InputError(f"{name}: the scenario has no such section or entry") from None
        if value is None:
            del table[last]
    return result


def keys_of(value: Any, defaults: bool) -> Any:
    """Like `model_dump`, but users' objects pass through untouched."""
    if isinstance(value, list):
        return [keys_of(item, False) for item in value]  # a class's defaults are those of [sensors]
    if not isinstance(value, BaseModel):
        return value
    names = [name for name in type(value).model_fields if defaults or name in value.model_fields_set]
    return {
        name: keys_of(getattr(value, name), defaults) for name in names if getattr(value, name) is not None
    }


def storable(value: Any) -> Any:
    """With each Python object replaced by its `module:name`."""
    if isinstance(value, dict):
        return {key: storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, str | int | float):
        return value
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"


def to_toml(keys: Mapping[str, Any]) -> str:
    return tomli_w.dumps({"format": FORMAT, **storable(dict(keys))})


def parse_value(text: str) -> Any:
    """A value from the command line: TOML, or else a bare string."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return None if text.lower() in ("", "none") else text


def parse_values(text: str, unwrap: bool = False) -> list[Any]:
    """Values with commas between them. With `unwrap`, brackets around the whole are those of that list."""
    values = parse_value(f"[{text}]")
    if not isinstance(values, list):
        inside = text[1:-1] if re.fullmatch(r"\[[^\[\]]*\]", text) else text
        return [parse_value(part.strip()) for part in re.findall(r"(?:\[[^\]]*\]|[^,])+", inside)]
    return values[0] if unwrap and len(values) == 1 and isinstance(values[0], list) else values
