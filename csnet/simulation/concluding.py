"""From a run's trials to its result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from csnet.planning.plans import Plan
from csnet.planning.problem import Allocation
from csnet.simulation.inputs import Input
from csnet.simulation.results import Result
from csnet.simulation.setup import Setup
from csnet.simulation.signals import GENERIC
from csnet.simulation.trials import Trial
from sensors.arrays import Floats
from sensors.priors import GaussianMixture
from sensors.sources.recording import listed


def conclude(setup: Setup, plan: Plan, trials: Sequence[Trial], notes: list[str]) -> Result:
    first, signals = trials[0], setup.signals
    assert first.canvas
    source: Input | None = getattr(signals, "input", None)
    training: int = getattr(signals, "training", 0)
    totals = {key: np.array([trial.totals[key] for trial in trials]) for key in first.totals}
    for key, what in (
        ("failed", "Dead, cut off or never heard"),
        ("diverged", "Diverged, and estimated as zero"),
    ):
        if affected := [plan.names[k] for k in np.flatnonzero(totals[key].any(axis=0))]:
            notes = [*notes, f"{what}: sensor{'s' * (len(affected) > 1)} {listed(affected)}."]
    return Result(
        scenario=setup.scenario,
        plan=_repredicted(setup, plan, first.prior) if signals.learn and first.prior else plan,
        prior=first.prior or signals.prior,
        totals=totals,
        statuses=[trial.status for trial in trials],
        trial_rounds=np.array([trial.rounds for trial in trials]),
        seconds=sum(trial.seconds for trial in trials),
        history=first.history,
        signals=first.canvas.signals,
        estimates=first.canvas.estimates,
        training=training,
        windows=signals.windows,
        window_seconds=setup.window_seconds,
        batteries=setup.network.radio.battery,
        positions=setup.network.positions,
        parents=setup.network.radio.topology.parent,
        peak=source.recording.peak if source else None,
        separation=_separated(source, first.canvas.estimates, training, setup.scenario.seed)
        if source
        else None,
        notes=notes,
        recording=(source.sources or source.recording) if source else None,
    )


def _repredicted(setup: Setup, plan: Plan, learned: GaussianMixture) -> Plan:
    """The plan was made on a generic prior, which says little about this signal's error."""
    noise = {"noise_variance": plan.noise_variance, "noise_to_signal": np.zeros(len(plan.names))}
    problem = replace(setup.brief.problem, prior=learned, **noise)  # type: ignore[arg-type]
    prediction = problem.predict(Allocation(plan.rates, plan.power, plan.column_power))
    learned_note = "The prior was learned from the measurements alone, and the prediction rests on it."
    return replace(
        plan,
        energy=learned.energy,
        predicted_mse=prediction.mse,
        predicted_history=prediction.history,
        notes=[learned_note if note == GENERIC else note for note in plan.notes],
    )


def _separated(source: Input, mixtures: Floats, training: int, seed: int) -> dict[str, Any] | None:
    if source.sources is None:
        return None
    from csnet.separating import score_separation, separate

    truth = source.sources.values[:, training:]
    found = separate(mixtures[:, training:], len(truth), seed=seed)
    scores = vars(score_separation(found, truth, source.mixing, source.sources.peak))
    return scores | {"mixing": found.mixing, "names": source.sources.names}
