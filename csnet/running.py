"""`plan` and `run`."""

from collections.abc import Callable
from pathlib import Path

from csnet.output.saving import claim_for
from csnet.planning.plans import Plan
from csnet.runtime.backend import Backend
from csnet.runtime.memory import available_memory, check_memory
from csnet.runtime.sessions import backend_named, on_this_machine
from csnet.scenario.schema import Scenario, ScenarioLike
from csnet.simulation.concluding import conclude
from csnet.simulation.orders import Orders
from csnet.simulation.planning import make_plan, provisional_plan
from csnet.simulation.results import Result
from csnet.simulation.setup import Setup
from csnet.simulation.trials import Trial, run_trial
from sensors.errors import WorkerLost
from sensors.sources.recording import listed

Progress = Callable[[float, float], object]  # is called with the work done, and all the work

ATTEMPTS = 3  # at a trial whose actors die


def plan(scenario: ScenarioLike, *, backend: str = "local", address: str | None = None) -> Plan:
    """The allocation and its prediction, with no simulation."""
    scenario = Scenario.load(scenario)
    with scenario.blamed():
        setup = Setup.of(scenario)
    with backend_named(backend, address) as place, scenario.blamed():
        return make_plan(place, setup)


def run(
    scenario: ScenarioLike,
    *,
    backend: str = "ray",
    address: str | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    keep_signals: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Plan, and simulate the trials.

    Ray is started privately unless it is running or an `address` is given; `backend="local"` needs none.
    `workers` is the number of sensor actors. `keep_signals` keeps every sensor's, however many they are.
    """
    scenario = Scenario.load(scenario)
    claim_for(scenario, out, overwrite)
    with scenario.blamed():
        setup = Setup.of(scenario)
        if on_this_machine(backend, address):
            check_memory(
                Orders(setup, provisional_plan(setup), 1, keep_signals).bytes_needed(), [available_memory()]
            )
    with backend_named(backend, address, workers) as place, scenario.blamed():
        orders = Orders(setup, make_plan(place, setup), workers or place.capacity(), keep_signals)
        result = simulate(place, orders, progress)
    if out is not None:
        result.save(out, overwrite)
    return result


def simulate(backend: Backend, orders: Orders, progress: Progress | None = None) -> Result:
    """All trials. One whose actors die starts again from its seed; if that keeps happening, the run ends."""
    setup, count = orders.setup, orders.setup.scenario.trials or 1
    check_memory(orders.bytes_needed(), backend.memory())
    trials: list[Trial] = []
    notes, losses = [], 0

    def on_window(done: int) -> None:
        if progress:
            progress(len(trials) * setup.signals.windows + done, count * setup.signals.windows)

    while len(trials) < count:
        try:
            trials.append(run_trial(backend, orders, len(trials), on_window))
            losses = 0
        except WorkerLost as lost:
            names = [orders.plan.names[k] for group in lost.groups for k in orders.groups[group]]
            who = (
                f"the actor of sensor{'s' * (len(names) > 1)} {listed(names)}"
                if names
                else "the fusion or planner actor"
            )
            if (losses := losses + 1) < ATTEMPTS:
                notes.append(f"Trial {len(trials) + 1} lost {who}, and was rerun from its seed.")
                continue
            message = f"Trial {len(trials) + 1} failed {ATTEMPTS} times, last by losing {who}: {lost}"
            if not trials:
                raise WorkerLost(message) from None
            notes.append(f"{message} The {len(trials)} trials before it are kept.")
            break
    return conclude(setup, orders.plan, trials, notes)
