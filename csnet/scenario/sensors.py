"""The keys that hold one value for each sensor, as arrays."""

from typing import Any

import numpy as np

from csnet.reading.recording import listed, pick
from csnet.scenario.schema import Scenario
from csnet.scenario.sections import SensorKeys
from sensors.arrays import Floats
from sensors.errors import InputError, blaming


def stated_count(scenario: Scenario) -> int | None:
    sensors = scenario.sensors
    return sum(kind.count for kind in sensors.classes) if sensors.classes else sensors.count


def sensor_count(scenario: Scenario) -> int:
    """Of a network whose size no file sets."""
    values = [scenario.allocation.rates, *(getattr(scenario.sensors, key) for key in SensorKeys.model_fields)]
    return stated_count(scenario) or next((len(value) for value in values if isinstance(value, list)), 2)


def sensor_values(scenario: Scenario, count: int) -> dict[str, Floats]:
    """NaN stands for a key that is not set. What a class does not set, it takes from [sensors]."""
    sensors = scenario.sensors
    values = {
        key: for_each(getattr(sensors, key), count, f"sensors.{key}") for key in SensorKeys.model_fields
    }
    start = 0
    for index, kind in enumerate(sensors.classes or []):
        members, own = slice(start, start + kind.count), kind.model_fields_set & values.keys()
        if own & {"noise_variance", "snr_db"}:
            values["noise_variance"][members], values["snr_db"][members] = 0.0, np.nan
        for key in own:
            values[key][members] = for_each(getattr(kind, key), kind.count, f"sensors.classes[{index}].{key}")
        start += kind.count
    if not np.isnan(values["snr_db"]).all() and (np.ptp(values["power"]) or scenario.allocation.power_budget):
        raise InputError("sensors.snr_db: cannot go with unequal sensor power; give noise_variance")
    return values


def class_names(scenario: Scenario) -> list[str]:
    """Of each sensor; empty if there are no classes."""
    return [kind.name for kind in scenario.sensors.classes or [] for _ in range(kind.count)]


def for_each(value: Any, count: int, key: str) -> Floats:
    if isinstance(value, list) and len(value) != count:
        raise InputError(f"{key}: should have one entry for each of the {count} sensors, not {len(value)}")
    return np.full(count, np.nan if value is None else value, dtype=np.float64)


def targets(scenario: Scenario, key: str, names: list[str]) -> Floats | None:
    """One for each sensor, from a number, a list or a table by name."""
    if not isinstance(value := getattr(scenario, key), dict):
        return None if value is None else for_each(value, len(names), key)
    found = np.full(len(names), np.nan)
    with blaming(key):
        found[pick(names, list(value))] = list(value.values())
        if lacking := [name for name, target in zip(names, found, strict=True) if np.isnan(target)]:
            raise InputError(f"has no entry for {listed(lacking)}")
    return found
