"""Keys that contradict each other, or that would be ignored, are refused."""

import math
from typing import TYPE_CHECKING

from csnet.scenario.files import ALTERNATIVES
from sensors.errors import InputError

if TYPE_CHECKING:
    from csnet.scenario.schema import Scenario

SYNTHETIC = ["signal.n", "signal.sparsity", "signal.blocks", "signal.correlation"]
REAL = ["signal.basis", "signal.size"]


def check(scenario: "Scenario") -> None:
    signal, sensors, allocation = scenario.signal, scenario.sensors, scenario.allocation
    for group in ALTERNATIVES:
        if len(both := given(scenario, group)) > 1:
            raise InputError(f"{both[0]}: give this or {both[1]}, not both")
    if signal.file is None:
        refuse(scenario, REAL, "applies only to real input (signal.file)")
    else:
        refuse(scenario, SYNTHETIC, "applies only to synthetic signals, not with signal.file")
    if signal.blocks and not math.isclose(
        total := sum(block.share for block in signal.blocks), 1, abs_tol=2e-3
    ):
        raise InputError(f"signal.blocks: the shares should add up to 1, not {total:g}")
    if sensors.snr_db is not None and isinstance(sensors.power, list) and len(set(sensors.power)) > 1:
        raise InputError("sensors.snr_db: cannot go with unequal sensors.power; give noise_variance")
    if isinstance(allocation.column_power, list) and not any(allocation.column_power):
        raise InputError("allocation.column_power: at least one power should be above 0")


def given(scenario: "Scenario", names: list[str]) -> list[str]:
    """Those of the dotted `names` whose value is not the default."""
    found = []
    for name in names:
        title, _, key = name.rpartition(".")
        section = getattr(scenario, title) if title else scenario
        value, default = getattr(section, key), type(section).model_fields[key].default
        if type(value) is not type(default) or value != default:
            found.append(name)
    return found


def refuse(scenario: "Scenario", names: list[str], reason: str) -> None:
    if found := given(scenario, names):
        raise InputError(f"{found[0]}: {reason}")
