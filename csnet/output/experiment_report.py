"""What there is to say about a comparison, a sweep or a set of lifetimes."""

from collections.abc import Callable
from typing import Any

from csnet.output.report import Description, Table, counted, level, number, size
from csnet.results.experiments import Experiment

MOST_ROWS = 200
TITLES = {"compare": "Comparison on", "sweep": "Sweep of", "lifetime": "Battery life on"}
COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {  # by the column of the table that each one needs
    "days": ("days", lambda row: number(row["days"] or float("inf"))),
    "first_empty": ("first empty", lambda row: row["first_empty"]),
    "radio_share": ("its radio", lambda row: f"{row['radio_share']:.1%}"),
    "rate": ("rate", lambda row: number(row["rate"])),
    "measurements": ("measurements", lambda row: number(row["measurements"])),
    "predicted_nmse_db": ("predicted dB", lambda row: level(row["predicted_nmse_db"])),
    "mean_nmse_db": ("mean dB", lambda row: level(row["mean_nmse_db"])),
    "median_nmse_db": ("median dB", lambda row: level(row["median_nmse_db"])),
    "spline_nmse_db": ("spline dB", lambda row: level(row["spline_nmse_db"])),
    "difference_db": ("paired dB", lambda row: _difference(row)),
    "success_rate": (
        "success",
        lambda row: "{success_rate:.0%} ({success_low:.0%}-{success_high:.0%})".format(**row),
    ),
    "rmse": ("RMSE", lambda row: f"{row['rmse']:.3g}"),
    "worst_rmse": ("worst RMSE", lambda row: f"{row['worst_rmse']:.3g}"),
    "on_target": ("on target", lambda row: f"{row['on_target']} of {row['sensors']}"),
    "bytes": ("traffic", lambda row: size(row["bytes"])),
}


def describe_experiment(experiment: Experiment) -> Description:
    rows, labels = experiment.table.to_dict("records"), experiment.labels
    shown = [column for key, column in COLUMNS.items() if key in experiment.table]
    cells = [
        [*(_label(row[key]) for key in labels), *(cell(row) for _, cell in shown)] for row in rows[:MOST_ROWS]
    ]

    def name(row: dict[str, Any]) -> str:
        return ", ".join(f"{key} = " * (experiment.kind == "sweep") + _label(row[key]) for key in labels)

    if experiment.kind == "lifetime":
        title = "Until the first battery is empty"
        answer = [
            "Days until the first battery is empty: "
            f"{'; '.join(f'{name(row)} {shown[0][1](row)}' for row in rows)}."
        ]
    else:
        title = "NMSE; intervals are at 95%" + ", differences from the first row" * (
            experiment.kind == "compare"
        )
        best = min(rows, key=lambda row: row["mean_nmse_db"])
        answer = [
            f"The lowest mean error, {level(best['mean_nmse_db'])} dB over "
            f"{counted(best['trials'], 'trial')}, is that of {name(best)}."
        ]
    notes = experiment.notes + [f"Only the first {MOST_ROWS} rows are shown."] * (len(rows) > MOST_ROWS)
    if unsettled := sum(row.get("converged", 1) < 1 for row in rows):
        notes.append(
            f"In {counted(unsettled, 'row')}, some trials did not converge; the trials' table has each "
            "status."
        )
    table = Table(title, [*labels, *(heading for heading, _ in shown)], cells)
    return Description(f"{TITLES[experiment.kind]} {experiment.scenario.name}", answer, [table], notes)


def _label(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _difference(row: dict[str, Any]) -> str:
    half = (row["difference_high"] or 0) - row["difference_db"]
    return f"{row['difference_db']:+.1f}" + (f" ± {half:.1f}" if half > 0 else "")
