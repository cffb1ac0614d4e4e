"""A run's answer, in the user's terms: the target, who missed it, the cost, and what to do."""

import numpy as np
from scipy.special import bdtr

from csnet.output.description import counted, duration, level, number, size, span
from csnet.reading.recording import ASSUMED
from csnet.results.plans import Plan, decibels
from csnet.results.runs import Result
from sensors.coders.coders import CODERS

NAMED = 5  # of the sensors that miss their target
CHANCE = 0.01  # of so few successes, below which a plan has not held
WORTH = 0.8  # the share of the bytes, below which another way is worth a change


def answer(result: Result) -> list[str]:
    lines = _outcome(result), _detection(result), _error(result), _cost(result), _advice(result)
    return [line for line in lines if line]


def target(plan: Plan) -> str:
    """Empty if there is none."""
    parts = []
    if plan.target_rmse is not None:
        parts.append(f"an RMSE of {span(plan.target_rmse)}")
    elif plan.target is not None:
        parts.append(f"an NMSE of {span(10 * np.log10(np.maximum(plan.target, 1e-30)), '.1f')} dB")
    if plan.target_max_error is not None:
        parts.append(f"no error above {span(plan.target_max_error)}")
    return " and ".join(parts)


def _outcome(result: Result) -> str:
    if (reached := result.on_target) is None:
        return ""
    plan, trials = result.plan, result.trials
    passed, missed = int(reached.all(axis=1).sum()), np.flatnonzero(~reached.all(axis=0))
    line = f"Every sensor reached its target, {target(plan)}"
    if trials > 1:
        line += f", in {passed:,} of {trials:,} trials"
    elif not passed:
        line = f"{len(missed):,} of {counted(len(plan.names), 'sensor')} missed the target, {target(plan)}"
    if len(missed):
        worst = missed[np.argsort(-np.asarray(result.totals.excess(plan)).max(axis=0)[missed])]
        more = f" and {len(worst) - NAMED:,} more" * (len(worst) > NAMED)
        named = (f"{plan.names[k]} ({_shortfall(result, k)})" for k in worst[:NAMED])
        line += f". Off target: {', '.join(named)}{more}"
    if (share := result.windows_on_target) is not None and result.windows > 1:
        line += f". Of all sensors' windows, {np.floor(1000 * share) / 10:g}% were on target"
    return f"{line}."


def _shortfall(result: Result, sensor: int) -> str:
    plan, reached = result.plan, np.asarray(result.on_target)
    if result.trials > 1:
        return f"in {counted(int(np.count_nonzero(~reached[:, sensor])), 'trial')}"
    parts = [f"RMSE {result.rmse[sensor]:.3g}"] * (plan.target_rmse is not None)
    if plan.target is not None and not parts:
        parts.append(f"{decibels(float(result.mean.nmse[sensor])):.1f} dB")
    if plan.target_max_error is not None and result.max_error is not None:
        parts.append(f"up to {result.max_error[sensor]:.3g}")
    return ", ".join(parts)


def _detection(result: Result) -> str:
    plan = result.plan
    if result.detection is None:
        return ""
    return (
        f"Missed detection: {result.missed_detection:.3g} (predicted {plan.predicted_missed_detection:.3g}). "
        f"False alarms: {result.false_alarm:.3g} (predicted {plan.predicted_false_alarm:.3g})."
    )


def _error(result: Result) -> str:
    plan, trials = result.plan, result.trials
    line = f"Measured NMSE: {level(result.nmse_db)} dB".replace("exact dB", "zero")
    line += f" over {trials:,} trials" * (trials > 1)
    if trials > 2:
        line += f" (median {level(decibels(float(np.median(result.trial_nmse))))})"
    line += "." if result.psnr_db is None else f"; PSNR {result.psnr_db:.1f} dB."
    if result.scenario.real and (greatest := result.max_error) is not None:
        scored = np.nan_to_num(result.rmse)
        line += (
            f" In the input's units, the RMSE is {span(scored)}. "
            f"The greatest error is {greatest.max():.3g}, at sensor {plan.names[greatest.argmax()]}."
        )
    return line


def _cost(result: Result) -> str:
    line = f"The traffic is {size(result.bytes)} in {counted(result.windows, 'window')}"
    if result.packets and result.airtime and result.latency:
        line += (
            f": {number(result.packets)} packets, {duration(result.airtime)} on the air, "
            f"and a latency of {duration(result.latency)}"
        )
    if (days := result.lifetime_days) is not None and result.peak is None:
        first = result.plan.names[(result.joules / result.batteries).argmax()]
        line += f". The first battery to empty, at sensor {first}, lasts {number(days)} days"
    assumed = not result.scenario.signal.sample_seconds and (result.peak or not result.scenario.real)
    return f"{line}." + f" {ASSUMED}." * bool(assumed)


def _advice(result: Result) -> str:
    scenario, passed = result.scenario, result.successes
    if result.status in ("degraded", "diverged"):
        return "Some sensors or actors failed. Read the notes before you rely on these numbers."
    if passed is not None and not passed.all():
        chance = bdtr(passed.sum(), len(passed), scenario.allocation.reliability)
        if scenario.real or not passed.any() or chance < CHANCE:
            return _remedy(result)
    if result.transform_bytes and result.transform_bytes < WORTH * result.bytes:
        return (
            "To send less, set sensors.encoder = 'transform': coding on the node reaches the same error "
            f"in about {size(result.transform_bytes)}. `csnet lifetime` weighs all ways against your battery."
        )
    if scenario.real and result.peak is None:
        return "To deploy this, give the same scenario to `csnet fit`."
    if passed is None:
        return (
            ""
            if scenario.real
            else "To find the least budget for an error, set target_rmse in place of the budget."
        )
    if len(passed) == 1:
        return "That is one trial. Set trials = 20 or more to see how reliable the plan is."
    return f"The trials agree with the {scenario.allocation.reliability:.0%} of success that was asked for."


def _remedy(result: Result) -> str:
    scenario = result.scenario
    if scenario.has_budget:
        return (
            "These rates are too low for the target. "
            "With no budget or rates set, the planner finds the least that will do."
        )
    if result.plan.matrix in CODERS:
        return "A coder keeps to its target, so packets were lost: raise link.retries, or confirm them."
    if scenario.real:
        return (
            "The signals became harder than in training. Set sensors.encoder = 'transform', which keeps to "
            "the target in every window, or raise allocation.reliability."
        )
    return "Raise allocation.reliability, or set a greater budget. The notes say what the plan assumes."
