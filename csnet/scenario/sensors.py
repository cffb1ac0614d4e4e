"""The keys that hold one value for each sensor, as arrays."""

from typing import Any

import numpy as np

from csnet.scenario.schema import Scenario
from sensors.arrays import Floats
from sensors.errors import InputError


def sensor_count(scenario: Scenario) -> int:
    """Of a synthetic network."""
    values = [scenario.allocation.rates, *dict(scenario.sensors).values()]
    return scenario.sensors.count or next((len(value) for value in values if isinstance(value, list)), 2)


def for_each(value: Any, count: int, key: str) -> Floats:
    if isinstance(value, list) and len(value) != count:
        raise InputError(f"{key}: should have one entry for each of the {count} sensors, not {len(value)}")
    return np.full(count, value, dtype=np.float64)
