"""What there is to say about a plan, a result or an experiment, whatever shows it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from csnet.output.answers import answer, target
from csnet.output.description import Description, Table, counted, level, number, size
from csnet.results.plans import Plan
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


def describe(subject: Any) -> Description:
    if isinstance(subject, Plan):
        return Description(
            "Plan",
            _plan_answer(subject),
            [],
            _by_sensor("Plan", subject, _plan_columns(subject)),
            subject.notes,
        )
    if isinstance(subject, Result):
        return _result(subject)
    from csnet.output.experiment_report import describe_experiment

    return describe_experiment(subject)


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
    if wanted := target(plan):
        lines[0] += f" Each sensor's target is {wanted}."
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


def _plan_columns(plan: Plan) -> dict[str, Floats]:
    columns = {"rate": plan.rates, "measurements": plan.measurements * 1.0, "power": plan.power}
    columns |= {"later rate": plan.later.rates} if plan.later else {}
    columns |= {} if plan.bits is None else {"bits": plan.bits * 1.0}
    return columns | {"noise": plan.noise_variance, "predicted MSE": plan.predicted_mse}


def _result(result: Result) -> Description:
    plan, trials = result.plan, result.trials
    setting = _plan_answer(plan)
    if result.transform_bytes:
        setting.append(
            f"For the same error, transform coding on the node would send {size(result.transform_bytes)}."
        )
    if result.spline_nmse_db is not None and result.totals.energy.any():
        lead = result.spline_nmse_db - result.nmse_db
        verdict = (
            f"{lead:.1f} dB worse." if lead >= 0 else f"{-lead:.1f} dB BETTER: plain subsampling wins here."
        )
        budget = "in as many bytes and" if result.scenario.in_bytes else "from as many exact samples and"
        setting.append(
            f"Regular subsampling with the better of a spline and straight lines, {budget} with no loss, "
            f"gives {level(result.spline_nmse_db)} dB, which is {verdict}"
        )
    where = (
        f" in {result.statuses.count(result.status)} of {trials} trials"
        if len(set(result.statuses)) > 1
        else ""
    )
    ending = f"{ENDINGS[result.status]}{where}: {counted(round(result.rounds), 'round')} a window"
    if plan.matrix in (COEFFICIENTS, *CODERS):
        ending = (
            "Decoding took no iteration" if result.status == "converged" else ENDINGS[result.status] + where
        )
    setting.append(f"{ending}, in {result.seconds:.3g} s.")
    errors = {"MSE": result.mse} | ({} if result.spline_nmse_db is None else {"RMSE": result.rmse})
    errors |= (
        {"greatest error": result.max_error} if result.scenario.real and result.max_error is not None else {}
    )
    traffic = {key.replace("_", " "): result.each(key) for key in TRAFFIC if key in result.totals}
    tables = _by_sensor("Prediction and measurement", plan, _plan_columns(plan) | errors)
    tables += _by_sensor("Traffic and energy in a trial", plan, traffic, brief=False)
    if found := result.separation:
        scores = {key.upper(): found[key] for key in (("psnr",) if result.peak else ("sdr", "sir", "sar"))}
        title = f"Separated sources, in dB; mixing error {found['mixing_error']:.2g}"
        tables.append(_table(title, "source", _each(found["names"]), scores))
    return Description(
        f"Run of {result.scenario.name}", answer(result), setting, tables, plan.notes + result.notes
    )


def _by_sensor(title: str, plan: Plan, columns: Mapping[str, Floats], brief: bool = True) -> list[Table]:
    heading, rows = "sensor", _each(plan.names)
    if len(plan.names) > MOST_ROWS:
        heading = f"of {len(plan.names):,} sensors"
        rows = {"least": np.nanmin, "median": np.nanmedian, "mean": np.nanmean, "greatest": np.nanmax}
    tables = [_table(title, heading, rows, columns, brief)]
    if plan.classes:
        means = {f"{name} ({len(members):,})": _entry(members) for name, members in plan.members.items()}
        tables.insert(0, _table(f"{title}: means by class", "class", means, columns, brief))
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
