"""What there is to say about a plan, a result or an experiment, whatever shows it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from csnet.reading.recording import ASSUMED
from csnet.results.plans import Plan, decibels
from csnet.results.runs import Result
from sensors.arrays import Floats
from sensors.coders.coders import CODERS
from sensors.operators.ensemble import COEFFICIENTS

MOST_ROWS = 50  # more sensors than this are summarised
TRAFFIC = (
    "messages",
    "bytes_sent",
    "bytes_received",
    "airtime",
    "sensing_joules",
    "compute_joules",
    "radio_joules",
)
ENDINGS = {
    "converged": "The iteration converged",
    "max-rounds": "The iteration ran out of rounds",
    "unexplained": "The answer does not explain the measurements",
    "diverged": "The iteration diverged",
    "degraded": "The run is degraded",
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    brief: bool = True  # whether the terminal shows it, besides the report


@dataclass(frozen=True)
class Description:
    title: str
    answer: list[str]
    tables: list[Table]
    notes: list[str]


def describe(subject: Any) -> Description:
    if isinstance(subject, Plan):
        return Description(
            "Plan", _plan_answer(subject), _by_sensor("Plan", subject, _plan_columns(subject)), subject.notes
        )
    if isinstance(subject, Result):
        return _result(subject)
    from csnet.output.experiment_report import describe_experiment

    return describe_experiment(subject)


def number(value: float) -> str:
    if np.isnan(value):
        return "-"
    if 1000 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:.4g}" if abs(value) >= 1e-3 else f"{value:.3g}"


def level(value: float) -> str:
    """In decibels, without the unit."""
    return "exact" if value <= -300 else f"{value:.1f}"


def size(count: float) -> str:
    step = min(int(np.log10(max(count, 1)) // 3), 4)
    return f"{count / 1000**step:.4g} {['B', 'kB', 'MB', 'GB', 'TB'][step]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _plan_answer(plan: Plan) -> list[str]:
    predicted = (
        "exact recovery" if plan.predicted_nmse_db <= -300 else f"an NMSE of {plan.predicted_nmse_db:.1f} dB"
    )
    lines = [
        f"The {plan.policy} plan takes {counted(int(plan.measurements.sum()), 'measurement')} from "
        f"{counted(len(plan.names), 'sensor')} of length {plan.n:,} (budget {plan.budget:.4g}), and "
        f"predicts {predicted}."
    ]
    if plan.matrix in CODERS:
        lines[0] = (
            f"The {plan.matrix} encoder codes windows of {plan.n:,} samples on "
            f"{counted(len(plan.names), 'sensor')}, and reached {predicted} in training."
        )
    if plan.bytes is not None:
        lines[0] += f" A window's packets take {size(plan.bytes)}."
    if plan.target_max_error is not None:
        lines[0] += f" No sample may err by more than {_range(plan.target_max_error)}."
    if plan.target_rmse is not None:
        lines[0] += f" Each sensor's target is an RMSE of {_range(plan.target_rmse)}."
    elif plan.target is not None:
        levels = dict.fromkeys(
            level(decibels(float(value))) for value in (plan.target.min(), plan.target.max())
        )
        lines[0] += f" Each sensor's target is {' to '.join(levels)} dB."
    if later := plan.later:
        lines.append(
            f"That is the first of {plan.windows:,} windows. Each later one takes "
            f"{counted(int(later.measurements.sum()), 'measurement')}, and the budget is the mean over all."
        )
    if (design := plan.coupling) and design.blocks > 1:
        lines.append(
            f"The matrices are coupled in {design.blocks} blocks. The first has {design.seed:g} times the "
            f"others' rows, and the limit is {design.rounds:,} rounds."
        )
    if plan.predicted_detection is not None:
        lines.append(
            f"It predicts a rate of {plan.predicted_missed_detection:.3g} for missed detection, and of "
            f"{plan.predicted_false_alarm:.3g} for false alarms."
        )
    if 1 < len(plan.column_power) <= 6:
        lines.append(f"Column power by block: {', '.join(f'{power:.3g}' for power in plan.column_power)}.")
    return lines


def _range(values: Floats) -> str:
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (values.min(), values.max())))


def _plan_columns(plan: Plan) -> dict[str, Floats]:
    columns = {"rate": plan.rates, "measurements": plan.measurements * 1.0, "power": plan.power}
    columns |= {"later rate": plan.later.rates} if plan.later else {}
    columns |= {} if plan.bits is None else {"bits": plan.bits * 1.0}
    return columns | {"noise": plan.noise_variance, "predicted MSE": plan.predicted_mse}


def _result(result: Result) -> Description:
    plan, trials = result.plan, result.trials
    measured = f"Measured NMSE: {level(result.nmse_db)} dB over {counted(trials, 'trial')}".replace(
        "exact dB", "zero"
    )
    if trials > 2:
        measured += f" (median {level(decibels(float(np.median(result.trial_nmse))))})"
    answer = [measured + ("." if result.psnr_db is None else f"; PSNR {result.psnr_db:.1f} dB.")]
    if result.successes is not None:
        answer.append(
            f"Every sensor reached its target in {result.successes.sum()} of {counted(trials, 'trial')}."
        )
        reached = result.on_target
        if reached is not None and 0 < reached.mean() < 1:
            answer[-1] += f" On average {reached.sum(axis=1).mean():.4g} of {len(plan.names):,} sensors did."
    if (share := result.windows_on_target) is not None and result.windows > 1:
        answer[-1] += f" Of all sensors' windows, {np.floor(1000 * share) / 10:g}% did."
    if result.scenario.real and (greatest := result.max_error) is not None:
        answer[0] += (
            f" The greatest error is {greatest.max():.3g}, at sensor {plan.names[greatest.argmax()]}."
        )
    if result.detection is not None:
        answer.append(
            f"Missed detection: {result.missed_detection:.3g} "
            f"(predicted {plan.predicted_missed_detection:.3g}). "
            f"False alarms: {result.false_alarm:.3g} (predicted {plan.predicted_false_alarm:.3g})."
        )
    if result.transform_bytes:
        answer.append(
            f"For the same error, transform coding on the node (sensors.encoder = 'transform') would send "
            f"about {size(result.transform_bytes)}, against {size(result.bytes)} here."
        )
    if result.spline_nmse_db is not None and result.totals.energy.any() and plan.matrix not in CODERS:
        lead = result.spline_nmse_db - result.nmse_db
        verdict = (
            f"{lead:.1f} dB worse." if lead >= 0 else f"{-lead:.1f} dB BETTER: plain subsampling wins here."
        )
        answer.append(
            "Regular subsampling with the better of a spline and straight lines, at the same budget and "
            "with no loss, gives "
            f"{level(result.spline_nmse_db)} dB, which is {verdict}"
        )
    answer += _plan_answer(plan)
    where = (
        f" in {result.statuses.count(result.status)} of {trials} trials"
        if len(set(result.statuses)) > 1
        else ""
    )
    ending = f"{ENDINGS[result.status]}{where}: {result.rounds:.0f} rounds a window"
    if plan.matrix in (COEFFICIENTS, *CODERS):
        ending = (
            "Decoding took no iteration" if result.status == "converged" else ENDINGS[result.status] + where
        )
    answer.append(f"{ending}, {size(result.bytes)} a trial, {result.seconds:.3g} s in all.")
    if result.packets and result.airtime and result.latency:
        answer.append(
            f"A trial puts {number(result.packets)} packets on the air, for {number(result.airtime)} s. "
            f"The latency is {number(result.latency)} s, with the window's {number(result.window_seconds)} s."
        )
        answer[-1] += f" {ASSUMED}." * (not (result.scenario.real or result.scenario.signal.sample_seconds))
    errors = {"MSE": result.mse} | ({} if result.spline_nmse_db is None else {"RMSE": result.rmse})
    errors |= (
        {"greatest error": result.max_error} if result.scenario.real and result.max_error is not None else {}
    )
    traffic = {key.replace("_", " "): result.each(key) for key in TRAFFIC if key in result.totals}
    days = (
        ""
        if result.lifetime_days is None
        else f"; the first battery lasts {number(result.lifetime_days)} days"
    )
    tables = _by_sensor("Prediction and measurement", plan, _plan_columns(plan) | errors)
    tables += _by_sensor(f"Traffic and energy in a trial{days}", plan, traffic, brief=False)
    if found := result.separation:
        scores = {key.upper(): found[key] for key in (("psnr",) if result.peak else ("sdr", "sir", "sar"))}
        title = f"Separated sources, in dB; mixing error {found['mixing_error']:.2g}"
        tables.append(_table(title, "source", _each(found["names"]), scores))
    return Description(f"Run of {result.scenario.name}", answer, tables, plan.notes + result.notes)


def _by_sensor(title: str, plan: Plan, columns: Mapping[str, Floats], brief: bool = True) -> list[Table]:
    heading, rows = "sensor", _each(plan.names)
    if len(plan.names) > MOST_ROWS:
        heading = f"of {len(plan.names):,} sensors"
        rows = {"least": np.nanmin, "median": np.nanmedian, "mean": np.nanmean, "greatest": np.nanmax}
    tables = [_table(title, heading, rows, columns, brief)]
    if plan.classes:
        means = {f"{name} ({len(members):,})": _entry(members) for name, members in plan.members.items()}
        tables.append(_table("Means by class", "class", means, columns, brief))
    return tables


def _each(names: list[str]) -> dict[str, Any]:
    return {name: _entry(k) for k, name in enumerate(names)}


def _entry(index: Any) -> Callable[[Floats], Any]:
    return lambda values: np.mean(values[index])


def _table(
    title: str, heading: str, rows: Mapping[str, Any], columns: Mapping[str, Floats], brief: bool = True
) -> Table:
    cells = [[name, *(number(pick(values)) for values in columns.values())] for name, pick in rows.items()]
    return Table(title, [heading, *columns], cells, brief)
