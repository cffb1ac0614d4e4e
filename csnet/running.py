"""`plan` and `run`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from csnet.output import storage
from csnet.planning.plans import Plan
from csnet.runtime.memory import check_memory
from csnet.runtime.sessions import backend_named
from csnet.scenario.schema import Scenario, ScenarioLike
from csnet.simulation.orders import Orders
from csnet.simulation.results import Result
from csnet.simulation.setup import Setup
from csnet.simulation.trials import run_trial


def plan(scenario: ScenarioLike, *, backend: str = "local") -> Plan:
    scenario = Scenario.load(scenario)
    with scenario.blamed():
        setup = Setup.of(scenario)
        with backend_named(backend) as place:
            made: Plan = place.ask_planner("plan", scenario, setup.problem, setup.signals.names)
    return made


def run(
    scenario: ScenarioLike,
    *,
    backend: str = "ray",
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Result:
    scenario = Scenario.load(scenario)
    if out:
        pass
    with scenario.blamed():
        setup = Setup.of(scenario)
        with backend_named(backend) as place:
            made = place.ask_planner("plan", scenario, setup.problem, setup.signals.names)
            orders = Orders(setup, made, workers or place.capacity())
            check_memory(orders.bytes_needed(), place.memory())
            place.prepare(len(orders.groups))
            result = Result.of(
                setup, made, [run_trial(place, orders, index) for index in range(scenario.trials or 1)]
            )
    if out:
        storage.write(result, {}, Path(out))
    return result
