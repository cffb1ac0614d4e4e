"""One trial: every window measured, decoded and scored."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from csnet.model.model import Model
from csnet.model.stream import complete
from csnet.planning.problem import Observation
from csnet.results.totals import Totals, ratio
from csnet.simulation.backend import Backend
from csnet.simulation.jobs import Report
from csnet.simulation.recorded import Recorded
from csnet.simulation.scoring import tallied
from csnet.simulation.simulation import Simulation
from csnet.simulation.spline import spline_error
from fusion.reconstruction import Ending, Status, worst
from sensors.arrays import Floats, Mask
from sensors.priors.mixture import GaussianMixture
from sensors.streams import Streams


@dataclass(frozen=True, eq=False)
class Trial:
    totals: Totals
    status: Status
    rounds: float  # a window's mean
    seconds: float
    window_nmse: Floats
    tally: Floats | None  # of detections, where they are predicted and the decoder makes any
    afresh: int  # later windows that could not start from the one before
    # Of use only where details were asked for:
    kept: tuple[Floats, Floats] | None  # signals and estimates
    history: Floats  # the first window's NMSE after each step
    learned: GaussianMixture | None  # the prior, as it was learned in the first window
    finished: int | None  # the step of that window at which a sensor was first solved directly
    traces: Floats  # rows of the trial, the window, and those of a report
    # Of real input:
    excess: Floats | None = None  # (windows, sensors): each squared error over what the target allows
    expected_error: Floats | None = None  # each sensor's squared error, as the decoder expects it
    std: Floats | None = None
    filled: Mask | None = None
    notes: list[str] = field(default_factory=list)


def run_trial(
    backend: Backend,
    simulation: Simulation,
    index: int,
    details: bool = False,
    on_window: Callable[[int], None] | None = None,
    baseline: bool = True,
) -> Trial:
    scenario, signals, planner = simulation.scenario, simulation.signals, simulation.planner.fresh()
    kept, radio = (
        signals.blank(int(simulation.keep.sum())) if details or scenario.real else None,
        simulation.network.radio,
    )
    sums: Totals | None = None
    status: Status = "converged"
    history: Floats = np.empty(0)
    finished, traces = None, []
    tallies, afresh, window_nmse = [], 0, np.empty(signals.windows)
    seconds, rounds, learned, deviations = 0.0, 0, None, []
    for number in range(signals.windows):
        model, groups = simulation.model, simulation.groups
        backend.prepare(0 if scenario.uploads else len(groups))
        started, streams = time.perf_counter(), Streams(scenario.seed, index, number)
        radio = replace(radio, battery=radio.battery - simulation.sensing)
        jobs = simulation.jobs(streams, radio, details)
        fusing = replace(
            model.rounds, tells_support=planner.adaptive or model.plan.predicted_detection is not None
        )
        ending, reports = (
            backend.upload(jobs[0], model) if scenario.uploads else backend.pass_messages(jobs, fusing)
        )

        totals = (report := Report.joined(reports)).totals
        sums = sums + totals if sums else totals
        window_nmse[number] = ratio(totals.error.sum(), totals.energy.sum())
        afresh += bool(scenario.tracks and number and model.log_odds is None)
        if model.plan.predicted_detection is not None and ending.support is not None:
            tallies.append(tallied(report.active, ending.support))
        if scenario.real:
            deviations.append(model.deviations(report.expected_mse, report.estimates))
        if kept:
            signals.record(kept, number, report.signals, report.estimates)
        if jobs[0].watch:
            history = np.array(list(report.history.values())) / max(float(totals.energy.sum()), 1e-300)
            learned, finished = (
                report.learned,
                report.first_solve and list(report.history).index(report.first_solve),
            )
        traces.append(np.column_stack([np.full((len(report.traces), 2), [index, number]), report.traces]))
        radio = replace(
            radio,
            battery=radio.battery - (totals.joules - totals.sensing_joules),
            fail_round=radio.fail_round - ending.rounds,
        )
        status, rounds = worst([status, report.status]), rounds + ending.rounds
        seconds += time.perf_counter() - started

        if planner.adaptive and number + 1 < signals.windows:
            seen = _observation(model, number, ending, report, radio.battery)
            plan, planner = backend.ask_planner(planner.update, model.plan, seen)
            simulation = simulation.under(plan, planner)
        if on_window:
            on_window(number + 1)
    assert sums
    status = "degraded" if sums.failed.any() else "diverged" if sums.diverged.any() else status
    tally = np.sum(tallies, axis=0) if tallies else None
    trial = Trial(
        sums,
        status,
        rounds / signals.windows,
        seconds,
        window_nmse,
        tally,
        afresh,
        kept,
        history,
        learned,
        finished,
        np.concatenate(traces),
    )
    if isinstance(signals, Recorded):
        trial = _completed(trial, signals, simulation.model, np.array(deviations))
        if baseline:
            rest, streams = signals.values[:, signals.training :], Streams(scenario.seed, index)
            error = spline_error(rest, simulation.model, streams, scenario.in_bytes)
            trial = replace(trial, totals=replace(trial.totals, spline_error=error))
    return trial if details else replace(trial, kept=None, std=None, filled=None)


def _completed(trial: Trial, signals: Recorded, model: Model, deviations: Floats) -> Trial:
    """With what is missing filled in over the stream, and scored after that."""
    assert trial.kept
    estimates, plan, rest = trial.kept[1], model.plan, np.s_[:, signals.training :]
    std, filled = np.where(np.isnan(estimates), np.nan, 0.0), np.zeros(estimates.shape, bool)
    for (start, new), own in zip(signals.spans, deviations, strict=True):
        std[:, new : start + signals.shape[0]].T[:] = own
    filled[rest], notes = complete(
        plan, model.profile, estimates[rest], std[rest], signals.training, model.decoder.predicted
    )
    scores = signals.scores(estimates, model.offsets[:, 0])
    # A quiet window is held to the usual energy, or a target in decibels would ask for its noise.
    usual = ratio(scores.energy.sum(axis=0), scores.samples.sum(axis=0)) * scores.samples
    excess = scores._replace(energy=np.maximum(scores.energy, usual)).excess(plan)
    totals = replace(
        trial.totals,
        error=scores.error.sum(axis=0),
        max_error=np.max(np.asarray(scores.max_error), axis=0),
        missed=None if excess is None else (excess > 1).sum(axis=0) * 1.0,
    )
    expected = np.where(np.isnan(deviations), scores.energy, scores.samples * deviations**2).sum(axis=0)
    return replace(
        trial, totals=totals, excess=excess, expected_error=expected, std=std, filled=filled, notes=notes
    )


def _observation(model: Model, window: int, ending: Ending, report: Report, batteries: Floats) -> Observation:
    support = (
        model.prior.sparsity.repeat(np.diff(model.prior.edges)) if ending.support is None else ending.support
    )
    return Observation(
        window, model.plan.rates, report.residual, report.expected_nmse, support, np.maximum(batteries, 0)
    )


def run_trials(simulation: Simulation, indices: Sequence[int]) -> list[Trial]:
    """Whole, in this process."""
    return [run_trial(Backend(), simulation, index) for index in indices]
