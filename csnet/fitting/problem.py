"""The planning problem that a scenario poses."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from csnet.planning.advice import noise_floor
from csnet.planning.budget import ROUNDING
from csnet.planning.coupling import CouplingPlanner
from csnet.planning.planner import Planner
from csnet.planning.policies import BUILT_IN, Listed
from csnet.planning.powers import column_rule
from csnet.planning.problem import Problem
from csnet.planning.tracking import TrackingPlanner
from csnet.priors import Fitted
from csnet.results.plans import Plan
from csnet.scenario.plugins import name_of, resolve
from csnet.scenario.rules import given
from csnet.scenario.schema import Scenario
from csnet.scenario.sections import MAX_RATE
from csnet.scenario.sensors import class_names, for_each, sensor_values, targets
from csnet.simulation.simulation import Signals
from fusion.decoders.base import DEFAULT_TARGET
from fusion.decoders.message_passing import round_limit
from fusion.recordings.filling import missing_error
from fusion.recordings.profile import Profile
from fusion.repetition import novelty
from fusion.tracking import Track
from sensors.arrays import Floats
from sensors.bases import Basis
from sensors.encoder import reserved
from sensors.errors import InputError
from sensors.links.radio import Radio
from sensors.operators.ensemble import Ensemble
from sensors.priors.mixture import GaussianMixture

CLIPPING_BITS = 2  # up to which the error of chosen coefficients is mostly what their range cuts off
CREST = 4.0  # a window's greatest error over its RMSE, from where the check on held-out windows starts


class Statistics(NamedTuple):
    """What is known of the signals before they are measured."""

    basis: Basis | None
    prior: GaussianMixture
    planning_prior: GaussianMixture  # the same, unless the basis is a dictionary
    known: bool  # otherwise the prior is only where learning starts
    energy: Floats  # the true mean square of a coefficient, against which noise is set
    offsets: Floats
    notes: list[str]
    profile: Profile | None = None
    saved: Fitted | None = None


def planner_of(
    scenario: Scenario, signals: Signals, statistics: Statistics, ensemble: Ensemble, radio: Radio
) -> Planner:
    problem, rule = _problem(scenario, signals, statistics, ensemble, radio), scenario.allocation.column_power
    stated = problem = _with_target(scenario, problem, signals.names)
    if (greatest := targets(scenario, "target_max_error", signals.names)) is not None:
        target = (greatest / CREST) ** 2 / np.maximum(problem.prior.energy, 1e-100)
        problem = replace(
            problem, target=target if problem.target is None else np.minimum(target, problem.target)
        )
    fixed = ensemble.subsamples or not ensemble.orthonormal
    if fixed and rule not in ("optimal", "uniform"):
        raise InputError(
            "allocation.column_power: must be uniform with subsampling, and with a learned basis"
        )
    if rule == "optimal":
        rule = scenario.fusion.kind.column_power
        even = fixed or problem.prior.gains.size or (rule == "minimax" and not problem.sparse)
        rule = "uniform" if even else rule
    try:
        problem = problem.with_powers(
            column_power=rule if isinstance(rule, list) else column_rule(problem, rule)
        )
    except InputError as error:
        raise InputError(f"allocation.{error}") from None

    policy = _policy(scenario.allocation.rates, problem, statistics.known)
    rate = (problem.budget or 0) / problem.cost.sum() or problem.sparsity * problem.sparse
    least = np.clip(policy.rates if isinstance(policy, Listed) else rate, problem.min_rate, problem.max_rate)
    unknown = np.zeros(problem.count)
    draft = Plan(
        policy=name_of(scenario.allocation.rates),
        names=signals.names,
        classes=class_names(scenario),
        n=problem.n,
        measurements=np.rint(least * problem.n).astype(np.int64),
        power=problem.power,
        column_power=problem.column_power,
        noise_variance=unknown,
        cost=problem.cost,
        energy=problem.prior.energy,
        predicted_mse=unknown,
        predicted_history=unknown,
        target=stated.target,
        bits=problem.bits.astype(np.int64) if problem.bits.any() else None,
        notes=statistics.notes
        + _assumptions(scenario, ensemble, rehearses(scenario, ensemble, problem, statistics.known)),
        target_rmse=np.sqrt(stated.target * np.maximum(problem.prior.energy, 1e-100))
        if stated.absolute and stated.target is not None
        else None,
        target_max_error=greatest,
        matrix=scenario.sensors.encoder if scenario.coded else ensemble.name,
    )
    return _kind(scenario)(
        problem,
        policy,
        draft,
        "uniform" if fixed else "optimal" if rule == "optimal" else "given",
        statistics.known,
        _bits(scenario, problem, policy),
        statistics.profile.doubt if statistics.profile else np.zeros(problem.count),
    )


def _kind(scenario: Scenario) -> Callable[..., Planner]:
    fusion = scenario.fusion
    if scenario.tracks:
        drift = scenario.signal.drift if fusion.track is True else fusion.track
        return partial(TrackingPlanner, track=Track(drift, drift))
    return partial(CouplingPlanner, limited=bool(fusion.max_rounds)) if scenario.coupled else Planner


def _bits(scenario: Scenario, problem: Problem, policy: Any) -> str:
    if not scenario.uploads:
        return "messages"
    if problem.bits.any() or not (scenario.link.bits or problem.bytes):
        return "given"
    return "after" if problem.bytes is None and (problem.budget or isinstance(policy, Listed)) else "with"


def _policy(rates: Any, problem: Problem, known: bool) -> Any:
    if isinstance(rates, list):
        spent = problem.spent(for_each(rates, problem.count, "allocation.rates"))
        if problem.budget is not None and not math.isclose(spent, problem.budget, rel_tol=1e-6):
            raise InputError(
                f"allocation.rates: the listed rates cost {spent:.6g}, not the budget of {problem.budget:.6g}"
            )
        return Listed(rates)
    if not callable(
        policy := resolve(BUILT_IN.get(rates, rates) if isinstance(rates, str) else rates, "allocation.rates")
    ):
        raise InputError("allocation.rates: a policy should be a function of the problem")
    budget = problem.budget or problem.bytes
    if budget is None and not (known or problem.sparse):
        raise InputError("allocation.budget: is needed where the prior is learned from the measurements")
    if budget is None and problem.target is None:
        raise InputError("allocation: a variance for each position needs rates, a budget or target_rmse")
    if problem.prior.gains.size and rates in ("corner", "adaptive"):
        raise InputError(f"allocation.rates: {rates!r} cannot go with a variance for each position")
    return BUILT_IN["equal"] if problem.prior.gains.size and rates == "optimal" else policy


def _problem(
    scenario: Scenario, signals: Signals, statistics: Statistics, ensemble: Ensemble, radio: Radio
) -> Problem:
    allocation, prior, count = scenario.allocation, statistics.planning_prior, len(statistics.energy)
    prior, means = prior.uncorrelated() if ensemble.shared else prior, reserved(ensemble, statistics.offsets)
    values = sensor_values(scenario, count)
    most = np.minimum(np.nan_to_num(values["max_rate"], nan=MAX_RATE), ensemble.most_measurements / prior.n)
    if scenario.real:
        most = np.where(np.isnan(values["max_rate"]), np.minimum(most, 1.0), most)
    least = np.maximum(np.ceil(values["min_rate"] * prior.n - ROUNDING), 1 + means) / prior.n
    most = np.floor(most * prior.n + ROUNDING) / prior.n
    if (least > most).any():
        k = int((least > most).argmax())
        raise InputError(
            f"sensors.min_rate: sensor {k + 1}'s least rate, {least[k]:g}, is above its greatest, {most[k]:g}"
        )
    # Noise is set against the signal that is really there, which a prior only estimates.
    ratio = (
        np.nan_to_num(10 ** (-values["snr_db"] / 10)) * statistics.energy / np.maximum(prior.energy, 1e-300)
    )
    lost, profile = radio.lost_for_good(), statistics.profile
    return Problem(
        prior=prior,
        noise_variance=values["noise_variance"],
        noise_to_signal=ratio,
        power=np.full(count, allocation.power_budget / count) if allocation.power_budget else values["power"],
        cost=values["cost"],
        min_rate=least,
        max_rate=most,
        column_power=np.ones(len(prior.shares)),
        budget=allocation.mean_rate * float(values["cost"].sum())
        if allocation.mean_rate
        else allocation.budget,
        power_budget=allocation.power_budget,
        target=None,
        absolute=scenario.target_rmse is not None,
        reliability=allocation.reliability,
        windows=max(signals.windows, 1),
        objective=allocation.objective,
        finite_size=allocation.finite_size,
        max_rounds=(scenario.fusion.max_rounds or 0) * max((scenario.fusion.local_steps or 1) // 2, 1)
        or round_limit(prior.n),  # in steps, of which a local one counts half
        novelty=novelty(statistics.planning_prior, ensemble.shared),
        reserved=means,
        bytes=allocation.bytes,
        bits=np.full(count, float(radio.bits or 0) * scenario.uploads),
        lost=lost,
        burst=radio.burst or 1.0,
        payload=radio.transceiver.payload,
        sends_mean=bool(statistics.offsets.size),
        copies=np.ones(count),
        profile=profile if ensemble.selects else None,
        missing_mse=missing_error(profile, lost) if profile and lost.any() else None,
        parts=ensemble.parts,
    )


def _with_target(scenario: Scenario, problem: Problem, names: list[str]) -> Problem:
    if scenario.target_db is not None:
        return replace(problem, target=np.full(problem.count, 10 ** (scenario.target_db / 10)))
    if (rmse := targets(scenario, "target_rmse", names)) is not None:
        return replace(problem, target=rmse**2 / np.maximum(problem.prior.energy, 1e-100))
    if scenario.real or problem.prior.gains.size:  # whose sensors may hear next to nothing in a trial
        return problem
    floor = noise_floor(problem, rate=1.0)
    target = np.maximum(DEFAULT_TARGET, np.minimum(10 * floor, (1 + floor) / 2))
    if floor.any() and (_within_reach(problem.unlinked()) > target).any():
        # A few non-zeros can all be small, and then no decoder is accurate beside their own energy.
        problem = replace(problem, absolute=True)
        target = np.maximum(target, _within_reach(problem.unlinked()))
    if problem.bits.any() or problem.lost.any():
        reached = _within_reach(problem)
        target = np.where(reached < 1, np.maximum(target, reached), target)
    return replace(problem, target=target)


def _within_reach(problem: Problem) -> Floats:
    """A target that a rate of about 1 meets reliably, however many rounds that takes."""
    classes, _, entry = replace(problem, max_rounds=max(problem.max_rounds, round_limit(problem.n))).classes()
    return 1.001 * classes.predictor.tail_nmse(np.full(classes.count, 1 + problem.sparsity))[entry]


def rehearses(scenario: Scenario, ensemble: Ensemble, problem: Problem, known: bool) -> bool:
    """Whether a simulation must predict.

    A steep spectrum tells most matrices from Gaussian ones, and few bits clip its greatest coefficients.
    """
    recording = scenario.real and len(ensemble.shape) == 1 and known and not problem.sparse
    clips = ((problem.bits > 0) & (problem.bits <= CLIPPING_BITS)).any()
    described = ensemble.independent or ensemble.orthogonal_rows or (ensemble.selects and not clips)
    return recording and scenario.fusion.kind.predicted and not (described and ensemble.orthonormal)


def _assumptions(scenario: Scenario, ensemble: Ensemble, rehearsed: bool) -> list[str]:
    """Where the prediction takes for granted more than the run has."""
    lacking = {
        "a perfect link": given(
            scenario, ["link.failures", *["link.loss", "link.delay"] * (not scenario.uploads)]
        )
        or (isinstance(scenario.link.bits, int) and not scenario.uploads),
        "the joint decoder": not scenario.fusion.kind.predicted,
        "a fully shared support": scenario.signal.private_sparsity,
        "signals that follow the prior": given(scenario, ["signal.amplitudes", "signal.source"]),
    }
    if not rehearsed:
        gaussian = ensemble.independent or ensemble.selects or scenario.coupled
        lacking["independent Gaussian matrices"] = not gaussian or (ensemble.shared and scenario.real)
        lacking["the DCT as the basis"] = not ensemble.orthonormal
    assumed = [what for what, lacks in lacking.items() if lacks]
    return (
        [f"The prediction assumes {' and '.join(assumed)}, which this run does not have."] if assumed else []
    )
