"""A cell's row of an experiment's table, with its statistics."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from csnet.results.experiments import difference
from csnet.results.plans import decibels
from csnet.simulation.simulation import Simulation

WIDEST = 8.0  # the factor from the threshold, beyond which its distance is not sought


def summarised(
    cell: Simulation, rows: Sequence[dict[str, Any]], baseline: Sequence[dict[str, Any]]
) -> dict[str, Any]:
    """Intervals are at 95%."""
    trials, plan = pd.DataFrame(rows), cell.model.plan
    median = stats.quantile_test(trials["nmse_db"].to_numpy()).confidence_interval()
    row = {
        "trials": len(trials),
        "budget": plan.budget,
        "target_db": np.nan if plan.target is None else decibels(float(plan.target.max())),
        "measurements": trials["measurements"].mean(),
        "predicted_nmse_db": plan.predicted_nmse_db,
        "predicted_median_db": _predicted_median(cell),
        "mean_nmse_db": _mean_db(trials["nmse_db"]),
        "median_nmse_db": trials["nmse_db"].median(),
        "median_low": float(median.low),
        "median_high": float(median.high),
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
    gaps = difference(trials["nmse_db"], pd.DataFrame(baseline)["nmse_db"])
    row |= dict(zip(("difference_db", "difference_low", "difference_high"), gaps, strict=True))
    if plan.target is not None:
        low, high = stats.binomtest(int(trials["success"].sum()), len(trials)).proportion_ci(method="wilson")
        row |= {"success_rate": trials["success"].mean(), "success_low": low, "success_high": high}
    row["converged"] = (trials["status"] == "converged").mean()
    means = trials.reindex(
        columns=["rounds", "sensor_updates", "bytes", "joules", "lifetime_days", "seconds"]
    )
    return row | dict(means.astype(float).mean())


def threshold_ratio(cell: Simulation) -> float:
    """The plan's rates over the least in the same proportions with which long signals reach the target."""
    problem, plan = cell.planner.problem, cell.model.plan
    if not problem.sparse or problem.target is None or plan.later or not cell.scenario.fusion.kind.predicted:
        return np.nan
    classes, first, _ = replace(problem, finite_size=False).classes(plan.rates)
    low, high = 1 / WIDEST, WIDEST
    for _ in range(9):
        middle = (low * high) ** 0.5
        low, high = (
            (middle, high) if classes.predictor.reaches_target(plan.rates[first] / middle) else (low, middle)
        )
    return float((low * high) ** 0.5)


def _predicted_median(cell: Simulation) -> float:
    """State evolution describes the joint decoder's typical trial, which is the median while most are."""
    plan = cell.model.plan
    if not cell.scenario.fusion.kind.predicted or not cell.model.known or plan.risk >= 0.5:
        return np.nan
    typical = decibels(float(plan.predicted_history[-1] / max(plan.energy.mean(), 1e-300)))
    return typical if plan.risk else plan.predicted_nmse_db


def _mean_db(values: Any) -> float:
    return decibels(float((10 ** (values / 10)).mean()))
