"""Plans and results as strict JSON."""

from typing import Any

from csnet.planning.plans import Plan
from csnet.simulation.results import Result


def plan_summary(plan: Plan) -> dict[str, Any]:
    keys = "policy names n rates measurements power column_power noise_variance budget predicted_mse"
    return attributes(plan, f"{keys} predicted_nmse_db notes")


def result_summary(result: Result) -> dict[str, Any]:
    keys = "trials mse rmse nmse_db psnr_db success_rate status rounds sensor_updates bytes seconds"
    notes = result.plan.notes + result.notes
    return (
        plan_summary(result.plan) | attributes(result, keys) | {"seed": result.scenario.seed, "notes": notes}
    )


def attributes(subject: object, names: str) -> dict[str, Any]:
    values = {name: getattr(subject, name) for name in names.split()}
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in values.items()}
