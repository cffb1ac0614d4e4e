"""The two steps from a scenario to a simulation of its model: before any process starts, and after."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from csnet.fitting.defaults import matrices, settled
from csnet.fitting.parts import Part
from csnet.fitting.problem import Statistics, planner_of, rehearses
from csnet.fitting.rehearsal import drawn, rehearsed
from csnet.fitting.training import train
from csnet.fitting.validation import compared, validated
from csnet.fitting.variances import variances
from csnet.fitting.worst_case import for_the_worst_case
from csnet.model.coding import coded
from csnet.model.model import Model
from csnet.planning.policies import equal, optimal
from csnet.priors import own_prior
from csnet.scenario.plugins import resolve
from csnet.scenario.schema import Scenario
from csnet.scenario.sensors import sensor_values
from csnet.simulation.backend import Backend
from csnet.simulation.duty import duty_notes, planned_sending
from csnet.simulation.network import Network
from csnet.simulation.recorded import Recorded
from csnet.simulation.simulation import Signals, Simulation
from csnet.simulation.synthetic import Synthetic
from sensors.archives import read_array
from sensors.arrays import finite_array
from sensors.bases import Cosines
from sensors.errors import InputError
from sensors.operators.ensemble import Ensemble
from sensors.priors.mixture import BernoulliGaussian
from sensors.steps.linear import solved_directly


def prepared(scenario: Scenario, simulated: bool = True, recorded: Recorded | None = None) -> Simulation:
    """Read the input, unless it is `recorded` already; learn from it, and check all that can be checked.

    The model's plan is still a draft.
    """
    signals: Signals
    subsampled, seconds = Ensemble(scenario.sensors.matrix, ()).subsamples, scenario.signal.sample_seconds
    with scenario.blamed():
        if scenario.real:
            signals = recorded = recorded or Recorded.of(scenario, simulated)
            scenario, notes = settled(scenario, signals.shape)
            statistics = train(scenario, recorded, subsampled)
            seconds = seconds or recorded.input.recording.sample_seconds
        else:
            signals, notes = Synthetic.of(scenario), []
            statistics = _stated(scenario, signals, subsampled)
        saved, profile = statistics.saved, statistics.profile
        profiled = bool(saved or (profile and scenario.signal.prior in (None, "fitted")))
        if not profiled and (scenario.coded or scenario.selects):
            raise InputError(
                f"sensors.{'encoder' if scenario.coded else 'matrix'}: needs a recording with a training "
                "part, and a prior that is fitted on it"
            )
        kind, *rivals = matrices(scenario, signals.shape, profiled, saved.matrix if saved else None)
        matrix = _matrix(kind, math.prod(signals.shape), real := not scenario.signal.complex)
        ensemble = Ensemble(
            matrix, signals.shape, statistics.basis, scenario.sensors.shared_matrix, real=real
        )
        network = Network.of(scenario, signals.names)
        planner = planner_of(scenario, signals, statistics, ensemble, network.radio)
        link = scenario.link.bits, network.radio.transceiver.payload
        facts = scenario.seed, statistics.offsets, *link, seconds, scenario.fusion, profile
        reading = {
            key: getattr(scenario.signal, key) for key in ("time", "quantity", "missing", "resample_seconds")
        }
        reading["aside"] = scenario.signal.exclude
        model = Model(
            planner.draft,
            statistics.prior,
            statistics.known,
            ensemble,
            *facts,
            reading=reading,
            loaded=scenario.fusion.made(),
        )
    growth = saved.growth if saved and saved.matrix == ensemble.name else None
    return Simulation(
        scenario, signals, network, model, planner, rivals=tuple(rivals), growth=growth, notes=notes
    )


def planned(backend: Backend, simulation: Simulation) -> Simulation:
    with simulation.scenario.blamed():
        simulation = _coded(simulation) if simulation.scenario.coded else _matched(backend, simulation)
    simulation = simulation.noted(simulation.notes)
    if not (simulation.scenario.link.radio or simulation.scenario.uploads):
        return simulation
    subject = "The plan" if simulation.scenario.uploads else "A usual run of this plan"
    sending, size = planned_sending(simulation), simulation.model.plan.bytes
    return simulation.noted(duty_notes(simulation, sending, subject, size))


def _coded(simulation: Simulation) -> Simulation:
    signals, planner = simulation.signals, simulation.planner
    assert isinstance(signals, Recorded)
    problem = planner.problem
    every = np.ones(problem.count)
    plan = replace(
        planner.draft, measurements=np.full(problem.count, problem.n), noise_variance=problem.noise_at(every)
    )
    model = replace(simulation.model, plan=replace(plan, column_power=np.ones(1)))
    training = drawn(simulation).values if Part(signals, 0, signals.training).silent.all() else signals.past
    return replace(simulation, model=coded(model, training, problem.bytes, problem.lost, problem.missing_mse))


def _matched(backend: Backend, simulation: Simulation) -> Simulation:
    """With the best of the matrices that it may have, and with a plan for a target checked."""

    def using(matrix: str) -> Simulation:
        assert isinstance(simulation.signals, Recorded)
        other = prepared(simulation.scenario.updated({"sensors.matrix": matrix}), recorded=simulation.signals)
        return _allocated(backend, replace(simulation, model=other.model, planner=other.planner, rivals=()))

    try:
        simulation = _allocated(backend, simulation)
    except InputError as refusal:
        if not simulation.rivals:
            raise
        try:
            simulation = using(simulation.rivals[0])
        except InputError:
            raise refusal from None
    best, notes = compared(simulation) if simulation.rivals else (simulation.model.ensemble.name, [])
    simulation = simulation if best == simulation.model.ensemble.name else using(best)
    planner = simulation.planner
    if simulation.scenario.real and planner.problem.budget is None and planner.policy in (optimal, equal):
        simulation = simulation.under(*validated(backend, simulation, planner.policy is equal))
    if rehearses(simulation.scenario, simulation.model.ensemble, planner.problem, simulation.model.known):
        simulation = simulation.under(rehearsed(simulation), simulation.planner)
    return simulation.noted(notes)


def _allocated(backend: Backend, simulation: Simulation) -> Simulation:
    scenario, simulation = (
        simulation.scenario,
        simulation.under(*backend.ask_planner(simulation.planner.plan)),
    )
    if scenario.signal.amplitudes == "three-point":
        return replace(simulation, model=for_the_worst_case(simulation.model))
    model, ensemble = simulation.model, simulation.model.ensemble
    exact = scenario.real and (ensemble.subsamples or not ensemble.orthonormal)
    if exact and not solved_directly(int(model.counts.max()), model.plan.n):
        raise InputError(
            "signal.window: too long for subsampling or a dictionary; 1024 measurements a window is the most"
        )
    return simulation


def _stated(scenario: Scenario, signals: Synthetic, subsampled: bool) -> Statistics:
    signal, blocks, count = scenario.signal, scenario.signal.blocks or [], signals.count
    if signal.prior in ("fitted", "learned"):
        raise InputError(f"signal.prior: {signal.prior!r} is for real input; here, set fusion.learn = true")
    if signal.prior is not None:
        prior = own_prior(signal.prior, "signal.prior", count, signal.n)
    else:
        sparsity, shares = [block.sparsity for block in blocks], [block.share for block in blocks]
        variance = variances(scenario, count)
        try:
            stated = BernoulliGaussian(
                sparsity or signal.sparsity, variance, signal.correlation, shares or None
            )
            prior = stated.mixture(count, signal.n)
        except InputError as error:
            raise InputError(f"signal.{'blocks: ' if 'block' in str(error) else ''}{error}") from None
    if signal.complex and prior.rank:
        raise InputError("signal.prior: a correlated one cannot go with signal.complex")
    if scenario.coupled and (len(prior.weights) > 1 or prior.gains.size or not prior.sparse):
        raise InputError("sensors.matrix: 'coupled' needs a sparse prior that is the same at every position")
    # Samples of the non-zeros themselves would miss most of them, so these are taken to be frequencies.
    basis = Cosines((signal.n,)) if subsampled else None
    known = signal.source is None or signal.prior is not None
    relative = not np.isnan(sensor_values(scenario, count)["snr_db"]).all()
    energy = signals.energy(prior, scenario.seed) if relative else prior.energy
    return Statistics(basis, prior, prior, known, energy, np.zeros((count, 0)), [])


def _matrix(value: Any, samples: int, real: bool) -> Any:
    if isinstance(value, str) and value.lower().endswith(".npy"):
        value = read_array(value, "sensors.matrix")
    value = resolve(value, "sensors.matrix")
    if isinstance(value, np.ndarray):
        value = finite_array(value, "sensors.matrix", 2, real)
        value = value if real else value.astype(complex)
    if hasattr(value, "shape") and value.shape[1] != samples:
        raise InputError(f"sensors.matrix: should have {samples} columns, not {value.shape[1]}")
    return value
