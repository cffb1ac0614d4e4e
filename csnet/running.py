"""`plan`, `fit` and `run`."""

from dataclasses import replace
from pathlib import Path

from csnet.fitting.defaults import spelt_out
from csnet.fitting.steps import planned, prepared
from csnet.model.memory import available_memory, check_memory
from csnet.model.model import Model
from csnet.output.presentable import Plan, Result
from csnet.output.saving import claimed
from csnet.runtime.sessions import backend_named, on_this_machine
from csnet.scenario.rules import refuse
from csnet.scenario.schema import Scenario, ScenarioLike
from csnet.simulation.backend import Backend
from csnet.simulation.results import Progress, simulate, with_transform_bytes


def plan(scenario: ScenarioLike, *, backend: str = "local", address: str | None = None) -> Plan:
    """Allocate rates and power, and predict the error, with no simulation.

    Args:
        scenario: a TOML file, a bundled name, a data file, a dictionary or a `Scenario`.
        backend, address: where the planner runs, as in `run`.
    """
    simulation = prepared(Scenario.load(scenario))
    with backend_named(backend, address) as place:
        return Plan.of(planned(place, simulation).model.plan)


def fit(scenario: ScenarioLike) -> Model:
    """Learn a scenario's statistics and plan it, for use on new signals.

    Args:
        scenario: as for `run`. All of a recording serves for learning, unless `signal.train` says less.

    Returns:
        The model, which encodes signals to packets and decodes them.
    """
    scenario = Scenario.load(scenario)
    with scenario.blamed():
        refuse(scenario, ["signal.complex", "fusion.track"], "applies to runs, and not to a model of packets")
    uploading = scenario.uploading()
    model = planned(Backend(), prepared(uploading, simulated=False)).model
    return replace(model, plan=Plan.of(model.plan)).sealed()


def run(
    scenario: ScenarioLike,
    *,
    backend: str = "ray",
    address: str | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    keep_signals: bool = False,
    keep_traces: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Plan a network, and simulate its trials.

    Args:
        scenario: a TOML file, a bundled name, a data file, a dictionary or a `Scenario`.
        backend: "ray", which is started privately unless it is running, or "local" for this process.
        address: of a Ray cluster to join.
        workers: the number of sensor actors. Default: one for each CPU.
        out: a folder for the report and the numbers.
        overwrite: replace earlier results in it.
        keep_signals: keep every sensor's, however many they are.
        keep_traces: keep every sensor's error after every step of every window and trial, as `traces`.
        progress: is called with the windows done, and their number.
    """
    scenario = Scenario.load(scenario)
    with claimed(scenario, out, overwrite):
        simulation = replace(prepared(scenario), keep_signals=keep_signals, keep_traces=keep_traces)
        if on_this_machine(backend, address):
            with scenario.blamed():
                check_memory(simulation.bytes_needed(), [available_memory()])
        with backend_named(backend, address, workers) as place, scenario.blamed():
            simulation = replace(simulation, workers=workers or place.capacity())
            place.reserve(simulation.bytes_needed())
            place.launch(0 if simulation.scenario.uploads else len(simulation.groups))
            simulation = planned(place, simulation)
            found = with_transform_bytes(simulation, simulate(place, simulation, progress))
            result = Result.of(replace(found, scenario=spelt_out(simulation)))
        if out is not None:
            result.save(out, overwrite)
    return result
