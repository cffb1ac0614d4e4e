"""Plans, results and experiments as strict JSON."""

from typing import Any

import numpy as np

from csnet.output.storage import columns_of
from csnet.results.plans import Plan
from csnet.results.runs import Result

PLAN = """policy names n rates measurements power column_power noise_variance budget predicted_mse
    predicted_nmse_db bits bytes matrix notes later_rates predicted_missed_detection predicted_false_alarm"""
RESULT = """trials mse rmse max_error nmse_db spline_nmse_db psnr_db success_rate status rounds
    sensor_updates bytes packets airtime latency lifetime_days seconds windows_on_target transform_bytes
    missed_detection false_alarm"""


def summary(subject: Any) -> dict[str, Any]:
    if isinstance(subject, Plan):
        coupling = {"coupling": subject.coupling and subject.coupling._asdict()}
        return _attributes(subject, PLAN) | coupling | _classes(subject)
    if not isinstance(subject, Result):
        columns = columns_of(subject.table)
        rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        return {"seed": subject.scenario.seed, "table": rows, "notes": subject.notes}
    plan = subject.plan
    record = summary(plan) | _attributes(subject, RESULT) | _classes(plan, mse=subject.mse)
    if found := subject.separation:
        record["separation"] = {key: np.asarray(found[key]).tolist() for key in found if key != "sources"}
    return record | {"seed": subject.scenario.seed, "notes": plan.notes + subject.notes}


def _attributes(subject: object, names: str) -> dict[str, Any]:
    values = {name: getattr(subject, name) for name in names.split()}
    return {
        name: _strict(value) if isinstance(value, np.ndarray | np.generic) else value
        for name, value in values.items()
    }


def _strict(numbers: Any) -> Any:
    return np.where(np.isnan(numbers), np.array(None), numbers).tolist()


def _classes(plan: Plan, **more: Any) -> dict[str, Any]:
    values = {"rate": plan.rates, "predicted_mse": plan.predicted_mse, **more}
    means = {
        name: {"count": len(members)} | {key: _strict(value[members].mean()) for key, value in values.items()}
        for name, members in plan.members.items()
    }
    return {"classes": means} if means else {}
