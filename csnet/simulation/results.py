"""From a run's trials to its result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from csnet.errors import InputError, WorkerLost
from csnet.model.coding import transform_bytes
from csnet.planning.problem import Allocation
from csnet.reading.recording import listed
from csnet.results.plans import Plan
from csnet.results.runs import Result
from csnet.results.totals import Totals, ratio
from csnet.simulation.backend import Backend
from csnet.simulation.duty import duty_notes
from csnet.simulation.real_input import Input
from csnet.simulation.recorded import Recorded
from csnet.simulation.scoring import error_rates
from csnet.simulation.simulation import Simulation
from csnet.simulation.trials import Trial, run_trial, run_trials
from sensors.arrays import Floats
from sensors.coders.coders import Transform
from sensors.gaps import without_gaps

Progress = Callable[[float, float], object]  # is called with the work done, and all the work

MANY_TRIALS = 10  # from which each sensor actor runs whole ones, after the first
BATCH_SECONDS = 0.4  # of such trials in one call
ATTEMPTS = 3  # at a trial whose actors die
GENERIC = "Nothing is known of this signal before it is measured, so the prediction is for a generic one."
LEARNED = "The prior was learned from the measurements alone, and the prediction rests on it."


def simulate(backend: Backend, simulation: Simulation, progress: Progress | None = None) -> Result:
    """All trials. One whose actors die starts again from its seed; if that keeps happening, the run ends."""
    count, windows = simulation.scenario.trials or 1, simulation.signals.windows
    spreads = count >= MANY_TRIALS and backend.capacity() > 1 and _has_room(backend, simulation)
    shared = backend.share(replace(simulation, workers=1)) if spreads else None
    backend.reserve(simulation.bytes_needed())
    trials: list[Trial] = []
    notes, losses = [], 0

    def on_window(done: int) -> None:
        if progress:
            progress(len(trials) * windows + done, count * windows)

    while len(trials) < count:
        try:
            if trials and spreads:
                trials += _batch(backend, simulation, shared, trials, count)
                on_window(0)
            else:
                trials.append(run_trial(backend, simulation, len(trials), not trials, on_window))
            losses = 0
        except WorkerLost as lost:
            lost_groups = () if simulation.scenario.uploads or (trials and spreads) else lost.groups
            sensors = [k for group in lost_groups for k in simulation.groups[group]]
            who = f"the actor of {_named(simulation, sensors)}" if sensors else "an actor"
            if (losses := losses + 1) < ATTEMPTS:
                notes.append(f"Trial {len(trials) + 1} lost {who}, and was rerun from its seed.")
                continue
            message = f"Trial {len(trials) + 1} failed {ATTEMPTS} times, last by losing {who}: {lost}"
            if not trials:
                raise WorkerLost(message) from None
            notes.append(f"{message} The {len(trials)} trials before it are kept.")
            break
    return _result(simulation, trials, notes)


def _has_room(backend: Backend, simulation: Simulation) -> bool:
    """For a whole trial on every worker."""
    try:
        backend.reserve([sum(simulation.bytes_needed())] * simulation.workers)
    except InputError:
        return False
    return True


def _batch(
    backend: Backend, simulation: Simulation, shared: Any, done: Sequence[Trial], count: int
) -> list[Trial]:
    """The next trials, so many that the latency of a call is small beside them. They share its time."""
    backend.prepare(workers := simulation.workers)
    size, started = workers * max(int(BATCH_SECONDS / workers / done[-1].seconds), 1), time.perf_counter()
    shares = np.array_split(np.arange(count)[len(done) :][:size], workers)
    found = backend.on_each(run_trials, shared, [share.tolist() for share in shares])
    seconds = (time.perf_counter() - started) / sum(map(len, found))
    return [replace(trial, seconds=seconds) for trials in found for trial in trials]


def _result(simulation: Simulation, trials: Sequence[Trial], notes: list[str]) -> Result:
    first, model, network = trials[0], simulation.model, simulation.network
    assert first.kept
    signals = simulation.signals
    source, training = (signals.input, signals.training) if isinstance(signals, Recorded) else (None, 0)
    totals = Totals.combined([trial.totals for trial in trials], np.array)
    faults = {
        "Dead, cut off or never heard": totals.failed,
        "Diverged, and estimated as zero": totals.diverged,
    }
    for what, windows in faults.items():
        if windows.any():
            what += ", in some windows" * bool((windows[windows > 0] < signals.windows).any())
            notes = [*notes, f"{what}: {_named(simulation, np.flatnonzero(windows.any(axis=0)).tolist())}."]
    if not simulation.scenario.uploads:  # of which the plan has told already
        notes = notes + duty_notes(
            simulation, totals["sending_seconds"].mean(axis=0) / signals.windows, "The run"
        )
    notes = notes + _tracking_notes(simulation, trials, totals)
    tallies = [trial.tally for trial in trials if trial.tally is not None]
    return Result(
        scenario=simulation.scenario,
        plan=_repredicted(simulation, first),
        prior=first.learned or model.prior,
        totals=totals,
        statuses=[trial.status for trial in trials],
        trial_rounds=np.array([trial.rounds for trial in trials]),
        seconds=sum(trial.seconds for trial in trials),
        history=first.history,
        signals=first.kept[0],
        estimates=first.kept[1],
        training=training,
        windows=simulation.signals.windows,
        window_seconds=simulation.window_seconds,
        batteries=network.radio.battery,
        positions=network.positions,
        parents=network.radio.topology.parent,
        peak=source.recording.peak if source else None,
        separation=_separated(source, first.kept[1], training, model.seed) if source else None,
        notes=notes + first.notes,
        std=first.std,
        filled=first.filled,
        profile=model.profile,
        finished=first.finished,
        trace_rows=np.concatenate([trial.traces for trial in trials]) if simulation.keep_traces else None,
        detection=error_rates(np.sum(tallies, axis=0)) if tallies else None,
        window_nmse=None if source else np.array([trial.window_nmse for trial in trials]),
        recording=(source.sources or source.recording) if source else None,
    )


def _tracking_notes(simulation: Simulation, trials: Sequence[Trial], totals: Totals) -> list[str]:
    plan, afresh = simulation.model.plan, sum(trial.afresh for trial in trials)
    spent = float(totals.measurements.mean(axis=0) @ plan.cost) / (plan.windows * plan.n)
    if not plan.later or not (afresh or spent > 1.001 * plan.budget):
        return []
    lost = (
        f"{afresh} of {len(trials) * (plan.windows - 1)} later windows started afresh, after one that failed"
    )
    return [f"{lost if afresh else 'The support drifted faster than stated'}. The run spent {spent:.4g}."]


def with_transform_bytes(simulation: Simulation, result: Result) -> Result:
    """Without a training part, the coder learns from the signals themselves."""
    model, signals = simulation.model, simulation.signals
    if not (isinstance(signals, Recorded) and model.encoder.records) or model.plan.matrix == Transform.name:
        return result
    rest = signals.values[:, signals.training :]
    training = signals.past if signals.training else rest
    size = transform_bytes(model.profile, training, rest, result.mse, model.encoder.framing)
    return replace(result, transform_bytes=size * signals.windows)


def _named(simulation: Simulation, sensors: Sequence[int]) -> str:
    return f"sensor{'s' * (len(sensors) > 1)} {listed([simulation.model.names[k] for k in sensors])}"


def _repredicted(simulation: Simulation, first: Trial) -> Plan:
    """The plan was made on a generic prior, which says little about this signal's error."""
    plan, problem, learned = simulation.model.plan, simulation.planner.problem, first.learned
    if not learned or simulation.model.known or simulation.model.overfitted.any():
        return plan
    problem = replace(
        problem, prior=learned, noise_variance=plan.noise_variance, noise_to_signal=0 * plan.cost
    )
    if plan.later or problem.coupling:  # whose first window or blocks do not stand for the others
        return plan
    prediction = problem.predict(Allocation(plan.rates))
    energy, mse = learned.energy, prediction.mse
    if first.expected_error is not None:  # each window of a recording has learned a prior of its own
        energy, mse = ratio([first.totals.energy, first.expected_error], first.totals.samples)
    return replace(
        plan,
        energy=energy,
        predicted_mse=mse,
        predicted_history=prediction.history,
        notes=[LEARNED if note == GENERIC else note for note in plan.notes],
    )


def _separated(source: Input, mixtures: Floats, training: int, seed: int) -> dict[str, Any] | None:
    if source.sources is None:
        return None
    from csnet.separating import score_separation, separate

    truth = source.sources.values[:, training:]
    found = separate(without_gaps(mixtures[:, training:]), len(truth), seed=seed)
    scores = vars(score_separation(found, truth, source.mixing, source.sources.peak))
    return scores | {"mixing": found.mixing, "names": source.sources.names}
