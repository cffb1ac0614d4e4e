"""What may be concluded from a comparison or a sweep. Nothing wins by less than the noise of its trials."""

from collections.abc import Callable
from typing import Any

import numpy as np

from csnet.output.description import counted, level
from csnet.reading.recording import listed
from csnet.results.experiments import EXACT_DB, Experiment, difference

MOST_CURVES = 4
Row = dict[str, Any]


def ranking(experiment: Experiment, name: Callable[[Row], str]) -> list[str]:
    rows, errors = experiment.table.to_dict("records"), experiment.errors
    best, *others = np.argsort([np.maximum(own, EXACT_DB).mean() for own in errors], kind="stable")
    gaps = {k: difference(errors[k], errors[best]) for k in others}
    tied, trials = [best, *(k for k in others if not gaps[k][1] > 0)], counted(rows[best]["trials"], "trial")
    names, median = (
        listed([name(rows[k]) for k in tied], "; "),
        level(max(rows[best]["median_nmse_db"], EXACT_DB)),
    )
    if all(errors[k].max() <= EXACT_DB for k in tied):
        lines = [f"Exact in all of {trials}: {names}."]
    elif not others:
        lines = [f"{names} has a median NMSE of {median} dB over {trials}."]
    elif tied[1:]:
        lines = [f"No winner: {trials} cannot tell these apart: {names}. More trials might."]
    else:
        mean, low, high = gaps[others[0]]
        lines = [
            f"The least error is that of {names}, a median {median} dB. In paired trials it is {mean:.1f} dB "
            f"ahead of the next, {name(rows[others[0]])} (95% interval: {low:.1f} to {high:.1f})."
        ]
    if tied[1:] and (behind := [f"{name(rows[k])} by {gaps[k][0]:.1f} dB" for k in others if k not in tied]):
        lines.append(f"Clearly behind: {listed(behind, '; ')}.")
    if "success_rate" in rows[0]:
        shares = [f"{name(rows[k])} {rows[k]['success_rate']:.0%}" for k in (best, *others)]
        lines.append(f"Trials on target: {listed(shares, '; ')}.")
    return lines


def trends(experiment: Experiment, axis: str) -> list[str]:
    """Along an axis such as the SNR, the lowest error is no news."""
    others, table = [key for key in experiment.labels if key != axis], experiment.table.sort_values(axis)
    curves = list(table.groupby(others, sort=False)) if others else [((), table)]
    lines = []
    for values, rows in curves[:MOST_CURVES]:
        (first, last), ends = rows[axis].iloc[[0, -1]], rows["median_nmse_db"].iloc[[0, -1]]
        before, after = ("exact" if error <= EXACT_DB else f"{error:.1f} dB" for error in ends)
        where = ", ".join(f"{key} = {value}" for key, value in zip(others, values, strict=True))
        change = f"is {before} at both ends" if before == after else f"goes from {before} to {after}"
        reach = _reach(rows, axis, experiment)
        line = f"{'From' if reach else f'For {axis} from'} {first:g} to {last:g}, the median NMSE {change}."
        lines.append(f"{where}: " * bool(where) + reach + line)
    return lines + [f"The table has {len(curves) - MOST_CURVES:,} more such curves."] * (
        len(curves) > MOST_CURVES
    )


def _reach(rows: Any, axis: str, experiment: Experiment) -> str:
    if "success_rate" not in rows or rows["success_rate"].isna().any():
        return ""
    wanted = experiment.scenario.allocation.reliability
    held, values = (rows["success_rate"] >= wanted).to_numpy(), rows[axis].to_numpy()
    if held.all() or not held.any():
        where = f"at {'every' if held.all() else 'no'} {axis} tried"
    elif np.count_nonzero(np.diff(held)) == 1:
        where = (
            f"from {axis} = {values[held][0]:g} up" if held[-1] else f"up to {axis} = {values[held][-1]:g}"
        )
    else:
        where = f"at {axis} = {listed([f'{value:g}' for value in values[held]])}"
    return f"Of {counted(int(rows['trials'].min()), 'trial')}, at least {wanted:.0%} are on target {where}. "
