"""Plots of experiments. Each draws on the axes given, or on a new figure, and returns the axes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from pandas.api.types import is_numeric_dtype

from csnet.plots.style import LOWEST_DB, axes_or_new, literal
from csnet.results.experiments import Experiment

MOST_CURVES, MOST_BARS = 10, 40


def errors(experiment: Experiment, axes: Axes | None = None) -> Axes:
    """A sweep's median error along its first numeric key; otherwise every trial of each row."""
    axes = axes_or_new(axes)
    if key := _numeric_key(experiment):
        for label, rows in _curves(experiment, key, axes):
            (line,) = axes.plot(
                rows[key], rows["median_nmse_db"].clip(LOWEST_DB), "o-", label=label or "median"
            )
            axes.plot(rows[key], rows["predicted_nmse_db"].clip(LOWEST_DB), "--", color=line.get_color())
        axes.plot([], "k--", label="predicted")
    else:
        table = _bars(experiment, axes)
        counts = table["trials"].to_numpy()
        places = np.concatenate(
            [place + np.linspace(-0.2, 0.2, count + 2)[1:-1] for place, count in enumerate(counts)]
        )
        axes.plot(
            places,
            experiment.trials["nmse_db"][: counts.sum()].clip(LOWEST_DB),
            ".",
            alpha=0.6,
            label="trials",
        )
        axes.plot(
            table["predicted_nmse_db"].clip(LOWEST_DB).to_numpy(), "k_", markersize=30, label="predicted"
        )
    axes.set_ylabel("NMSE (dB)")
    axes.legend(frameon=False, markerscale=0.8)
    return axes


def success(experiment: Experiment, axes: Axes | None = None) -> Axes:
    """The share of trials in which every sensor reached its target, with 95% intervals."""
    axes = axes_or_new(axes)
    if key := _numeric_key(experiment):
        for label, rows in _curves(experiment, key, axes):
            axes.plot(rows[key], rows["success_rate"], "o-", label=label)
            axes.fill_between(rows[key], rows["success_low"], rows["success_high"], alpha=0.15)
        if len(experiment.labels) > 1:
            axes.legend(frameon=False)
    else:
        table = _bars(experiment, axes)
        spread = abs(table[["success_low", "success_high"]].to_numpy().T - table["success_rate"].to_numpy())
        axes.bar(range(len(table)), table["success_rate"], 0.6, yerr=spread, color="#b9d3ea")
    axes.set(ylabel="Success rate", ylim=(-0.02, 1.02))
    return axes


def lifetimes(experiment: Experiment, axes: Axes | None = None) -> Axes:
    """The days until the first battery is empty, for each way of `csnet.lifetime`."""
    axes, rows = axes_or_new(axes, 1 + 0.4 * len(experiment.table)), experiment.table.to_dict("records")
    missed = [not row.get("meets_target", True) for row in rows]
    colours = [
        "C0" if row.get("recommended") else "0.85" if miss else "#b9d3ea"
        for row, miss in zip(rows, missed, strict=True)
    ]
    names = [row.get("method", row["way"]) for row in rows]
    bars = axes.barh(names, experiment.table["days"].astype(float), color=colours)
    labels = (
        f" worst RMSE {row['worst_rmse']:.3g}" + ": misses" * miss
        for row, miss in zip(rows, missed, strict=True)
    )
    axes.bar_label(bars, list(labels))
    axes.set_xlabel("Days")
    axes.margins(x=0.45)
    axes.invert_yaxis()
    return axes


def _numeric_key(experiment: Experiment) -> str | None:
    table = experiment.table
    return next(
        (key for key in experiment.labels if is_numeric_dtype(table[key]) and table[key].nunique() > 2), None
    )


def _curves(experiment: Experiment, key: str, axes: Axes) -> Iterator[tuple[str, Any]]:
    table, others = experiment.table.sort_values(key), [label for label in experiment.labels if label != key]
    wide = table[key].min() > 0 and table[key].max() > 50 * table[key].min()
    axes.set(xlabel=key, xscale="log" if wide else "linear")
    for values, rows in list(table.groupby(others, sort=False))[:MOST_CURVES] if others else [((), table)]:
        yield (
            ", ".join(
                f"{name.rpartition('.')[2]} = {literal(v)}" for name, v in zip(others, values, strict=True)
            ),
            rows,
        )


def _bars(experiment: Experiment, axes: Axes) -> Any:
    table = experiment.table.head(MOST_BARS)
    names = [literal(", ".join(map(str, row))) for row in table[experiment.labels].itertuples(index=False)]
    crowded = sum(map(len, names)) > 60
    axes.set_xticks(range(len(names)), names, rotation=35 * crowded, ha="right" if crowded else "center")
    axes.set(xlim=(-0.6, len(names) - 0.4), xlabel=", ".join(experiment.labels))
    return table
