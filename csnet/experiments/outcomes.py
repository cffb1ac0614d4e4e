"""The outcome of a comparison or a sweep, with its statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from csnet.planning.plans import Plan, Presentable, decibels
from csnet.scenario.schema import Scenario

EXACT_DB = -100.0  # in paired differences, errors below this count as equal: they are rounding
NORMAL_95 = 1.959964


@dataclass(frozen=True, eq=False, repr=False)
class Experiment(Presentable):
    kind: str  # "compare", "sweep" or "lifetime"
    scenario: Scenario
    labels: list[str]  # the columns that tell the rows of `table` apart
    table: pd.DataFrame  # one row for each cell
    trials: pd.DataFrame  # one row for each trial of each cell
    notes: list[str]


def summarised(
    plan: Plan, rows: Sequence[dict[str, Any]], baseline: Sequence[dict[str, Any]] | None
) -> dict[str, Any]:
    """One cell's row of the table. Intervals are at 95%."""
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
    if baseline:
        ours, theirs = (
            np.maximum([trial["nmse_db"] for trial in side], EXACT_DB) for side in (rows, baseline)
        )
        gap, count = ours - theirs, len(ours)
        half = stdtrit(count - 1, 0.975) * gap.std(ddof=1) / count**0.5 if count > 1 else np.nan
        row |= {
            "difference_db": gap.mean(),
            "difference_low": gap.mean() - half,
            "difference_high": gap.mean() + half,
        }
    if plan.target is not None:
        rate = trials["success"].mean()
        row |= dict(
            zip(
                ("success_rate", "success_low", "success_high"),
                (rate, *wilson(rate, len(trials))),
                strict=True,
            )
        )
    row["converged"] = (trials["status"] == "converged").mean()
    return row | {key: trials[key].mean() for key in ("rounds", "sensor_updates", "bytes", "seconds")}


def wilson(rate: float, count: int) -> tuple[float, float]:
    """Wilson's interval for a proportion, which stays sensible at 0 and 1."""
    pull = NORMAL_95**2 / count
    middle, half = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return max((middle - half) / (1 + pull), 0.0), min((middle + half) / (1 + pull), 1.0)


def _mean_db(values: Any) -> float:
    return decibels(float((10 ** (values / 10)).mean()))
