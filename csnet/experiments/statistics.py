"""A cell's row of an experiment's table, with its statistics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from csnet.results.plans import Plan, decibels

EXACT_DB = -100.0  # in paired differences, errors below this count as equal: they are rounding


def summarised(
    plan: Plan, rows: Sequence[dict[str, Any]], baseline: Sequence[dict[str, Any]] | None
) -> dict[str, Any]:
    """Intervals are at 95%."""
    trials = pd.DataFrame(rows)
    row = {
        "trials": len(trials),
        "measurements": trials["measurements"].mean(),
        "predicted_nmse_db": plan.predicted_nmse_db,
        "mean_nmse_db": _mean_db(trials["nmse_db"]),
        "median_nmse_db": trials["nmse_db"].median(),
        "predicted_mse": float(plan.predicted_mse.mean()),
        "mse": trials["mse"].mean(),
    }
    if "spline_nmse_db" in trials:
        row["spline_nmse_db"] = _mean_db(trials["spline_nmse_db"])
    if "missed" in trials:
        row["predicted_missed_detection"] = plan.predicted_missed_detection
        row["missed_detection"] = trials["missed"].sum() / max(trials["active"].sum(), 1)
        row["predicted_false_alarm"] = plan.predicted_false_alarm
        row["false_alarm"] = trials["false_alarms"].sum() / max(trials["inactive"].sum(), 1)
    if baseline:
        ours, theirs = (pd.DataFrame(side)["nmse_db"].clip(lower=EXACT_DB) for side in (rows, baseline))
        gap = ours - theirs
        low, high = gap.mean() + np.multiply(stats.t.interval(0.95, len(gap) - 1), gap.sem())
        row |= {"difference_db": gap.mean(), "difference_low": low, "difference_high": high}
    if plan.target is not None:
        low, high = stats.binomtest(int(trials["success"].sum()), len(trials)).proportion_ci(method="wilson")
        row |= {"success_rate": trials["success"].mean(), "success_low": low, "success_high": high}
    row["converged"] = (trials["status"] == "converged").mean()
    return row | {key: trials[key].mean() for key in ("rounds", "sensor_updates", "bytes", "seconds")}


def _mean_db(values: Any) -> float:
    return decibels(float((10 ** (values / 10)).mean()))
