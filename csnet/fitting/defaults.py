"""What a run gets where its scenario is silent."""

import math
from operator import attrgetter
from typing import Any

from csnet.scenario.rules import against_coefficients, given
from csnet.scenario.schema import Scenario
from csnet.scenario.sections import AUTO
from csnet.simulation.recorded import Recorded
from csnet.simulation.simulation import Simulation
from fusion.decoders.message_passing import Joint
from sensors.operators.ensemble import COEFFICIENTS, GAUSSIAN

MEAN_RATE, TARGET_DB = 0.2, -20.0
LARGE = 500_000  # pixels, from which Gaussian matrices take too much memory


def settled(scenario: Scenario, shape: tuple[int, ...]) -> tuple[Scenario, list[str]]:
    """With a budget or a target and the link. Also what the user should be told."""
    changes: dict[str, Any] = {}
    notes = []
    if not (scenario.has_budget or scenario.has_target):
        rate = max(MEAN_RATE, 3 / math.prod(shape))  # the mean takes one measurement
        key, value = ("target_db", TARGET_DB) if scenario.coded else ("allocation.mean_rate", rate)
        changes[key] = value
        notes.append(f"With no budget or target, {key} = {value:g} was taken. For an error, set target_rmse.")
    link = scenario.link
    passing = given(scenario, ["link.delay", "fusion.local_steps", "fusion.schedule"]) or any(
        failure.round for failure in link.failures or []
    )
    if scenario.uploads or not (link.mode or passing):
        changes["link.mode"] = "upload"
        if (
            len(shape) == 1
            and not (link.bits or scenario.coded)
            and scenario.signal.prior != "learned"
            and scenario.signal.train != 0
        ):
            changes["link.bits"] = AUTO
    return scenario.updated(changes), notes


def matrices(scenario: Scenario, shape: tuple[int, ...], profiled: bool, saved: str | None) -> list[Any]:
    """Those to choose from. The first is planned, and another takes its place if it proves better."""
    if scenario.coded or scenario.sensors.matrix is not None:
        return [COEFFICIENTS if scenario.coded else scenario.sensors.matrix]
    if (
        math.prod(shape) >= LARGE
        and len(shape) > 1
        and scenario.fusion.kind is Joint
        and not scenario.fusion.step
    ):
        return ["dct"]
    if not profiled or scenario.fusion.kind is not Joint or (scenario.signal.basis or "dct").lower() != "dct":
        return [GAUSSIAN]
    allowed = [COEFFICIENTS] * (scenario.uploads and not against_coefficients(scenario)) + [GAUSSIAN]
    allowed += ["staggered"] * (scenario.allocation.column_power in ("optimal", "uniform"))
    return [saved] if saved in allowed else allowed


def spelt_out(simulation: Simulation) -> Scenario:
    """Its scenario, with what was chosen where that was silent."""
    scenario, model, signals = simulation.scenario, simulation.model, simulation.signals
    chosen: dict[str, Any] = {"trials": 1, "link.mode": "upload" if scenario.uploads else "message-passing"}
    if not scenario.coded:
        chosen["sensors.matrix"] = model.ensemble.name
    if isinstance(signals, Recorded):
        chosen["signal.basis"] = None if scenario.coded else getattr(model.ensemble.basis, "name", None)
        chosen["signal.window"] = signals.shape[0] if len(signals.shape) == 1 else None
    elif not scenario.sensors.classes:
        chosen["sensors.count"] = len(model.names)
    silent = {key: value for key, value in chosen.items() if attrgetter(key)(scenario) is None}
    return scenario.updated(silent)
