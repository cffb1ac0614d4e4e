"""What there is to say about a comparison, a sweep or a set of lifetimes."""

from collections.abc import Callable
from typing import Any

from csnet.output.conclusions import ranking, trends
from csnet.output.description import Description, Table, counted, level, number, size
from csnet.results.experiments import Experiment

MOST_ROWS = 200
TITLES = {"compare": "Comparison on", "sweep": "Sweep of", "lifetime": "Battery life on"}
# By the table's column: a heading, and a function of the value or a template for the row.
COLUMNS: dict[str, tuple[str, Callable[[float], str] | str]] = {
    "days": ("days", lambda days: number(days or float("inf"))),
    "first_empty": ("first empty", "{first_empty}"),
    "radio_share": ("its radio", "{radio_share:.1%}"),
    "rate": ("rate", number),
    "budget": ("budget", number),
    "target_db": ("target dB", level),
    "predicted_median_db": ("predicted dB", level),
    "median_nmse_db": ("median dB", level),
    "mean_nmse_db": ("mean dB", level),
    "spline_nmse_db": ("spline dB", level),
    "difference_db": ("paired dB", "{difference_db:+.1f}"),
    "success_rate": ("success", "{success_rate:.0%} ({success_low:.0%}-{success_high:.0%})"),
    "missed_detection": ("missed", number),
    "false_alarm": ("false alarms", number),
    "rmse": ("RMSE", "{rmse:.3g}"),
    "worst_rmse": ("worst RMSE", "{worst_rmse:.3g}"),
    "max_error": ("greatest error", "{max_error:.3g}"),
    "on_target": ("on target", "{on_target} of {sensors}"),
    "meets_target": ("target", lambda met: "met" if met else "MISSED"),
    "bytes": ("traffic", size),
    "joules": ("joules", number),
    "lifetime_days": ("days", number),
    "latency": ("latency s", number),
}


def describe_experiment(experiment: Experiment) -> Description:
    rows, labels = experiment.table.to_dict("records"), experiment.labels
    shown = [
        key
        for key in COLUMNS
        if key in experiment.table and (key == "days" or experiment.table[key].notna().any())
    ]
    cells = [
        [_label(row[key]) for key in labels] + [_cell(row, key) for key in shown] for row in rows[:MOST_ROWS]
    ]

    def name(row: dict[str, Any]) -> str:
        return ", ".join(f"{key} = " * (experiment.kind == "sweep") + _label(row[key]) for key in labels)

    if experiment.kind == "lifetime":
        title = "Until the first battery is empty"
        days = "; ".join(f"{name(row)} {_cell(row, 'days')}" for row in rows)
        answer = (
            _verdict(rows)
            if "recommended" in rows[0]
            else [f"Days until the first battery is empty: {days}."]
        )
    else:
        title = "NMSE; intervals are at 95%, and paired differences from the first row"
        answer = trends(experiment, axis) if (axis := experiment.axis) else ranking(experiment, name)
    notes = experiment.notes + [f"Only the first {MOST_ROWS} rows are shown."] * (len(rows) > MOST_ROWS)
    if unsettled := sum(row.get("converged", 1) < 1 for row in rows):
        notes.append(
            f"In {counted(unsettled, 'row')}, some trials did not converge; the trials' table has each "
            "status."
        )
    table = Table(title, [*labels, *(COLUMNS[key][0] for key in shown)], cells)
    return Description(f"{TITLES[experiment.kind]} {experiment.scenario.name}", answer, [], [table], notes)


def _verdict(rows: list[dict[str, Any]]) -> list[str]:
    if not (best := next((row for row in rows if row["recommended"]), None)):
        closest = min((row for row in rows if row["command"]), key=lambda row: row["worst_rmse"])
        return [
            "No way meets the target within the bytes and the duty cycle, so none is recommended. "
            f"The least error is that of {closest['method']}: a worst RMSE of {closest['worst_rmse']:.3g}."
        ]
    verdict = (
        f"Of the ways that meet the target, {best['method']} ({best['way']}) lasts longest: "
        f"{_cell(best, 'days')} days, on {size(best['bytes'])} in all, with an RMSE of {best['rmse']:.3g}."
    )
    raw = next(row for row in rows if row["way"] == "raw")
    beside = f"Raw samples last {_cell(raw, 'days')} days, on {size(raw['bytes'])}."
    return [
        verdict,
        *[beside] * (best is not raw),
        *[f"To use it: {best['command']}"] * bool(best["command"]),
    ]


def _label(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _cell(row: dict[str, Any], key: str) -> str:
    form = COLUMNS[key][1]
    if key != "days" and (row[key] is None or row[key] != row[key]):
        return "-"
    text = form.format_map(row) if isinstance(form, str) else form(row[key])
    if key == "difference_db" and (half := (row["difference_high"] or 0) - row[key]) > 0:
        text += f" ± {half:.1f}"
    return text
