"""Plots of experiments. Each draws on the axes given, or on a new figure, and returns the axes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from csnet.plots.style import axes_or_new, legend_above, literal, plot_errors
from csnet.results.experiments import EXACT_DB, Experiment
from sensors.errors import InputError

MOST_CURVES, MOST_BARS, MOST_TICKS = 10, 40, 12


def errors(experiment: Experiment, axes: Axes | None = None, x: str | None = None) -> Axes:
    """The median error with its 95% interval: along the column `x`, or else beside every trial of each row.

    The default `x` is a sweep's first numeric key. Any column will do, such as `bytes` or `joules`.
    """
    axes, wanted = axes_or_new(axes), ["median_nmse_db", "median_low", "median_high", "predicted_median_db"]
    if key := x or experiment.axis:
        curves = [(label, rows[key], rows) for label, rows in _curves(experiment, key, axes)]
    else:
        table = _bars(experiment, axes)
        trials = experiment.errors[: len(table)]
        places = [place + np.linspace(-0.3, -0.1, len(own)) for place, own in enumerate(trials)]
        plot_errors(axes, np.concatenate(places), np.concatenate(trials), ".", color="0.6", label="trials")
        curves = [("", np.arange(len(table)), table)]
    foreseen = False
    for label, along, rows in curves:
        median, low, high, predicted = rows.reindex(columns=wanted).to_numpy(float).T
        colour = plot_errors(axes, along, median, "o-" if key else "o", label=label or "median").get_color()
        axes.vlines(along, np.maximum(low, EXACT_DB), np.maximum(high, EXACT_DB), color=colour)
        plot_errors(axes, along, predicted, "--" if key else "_", color=colour if key else "k", markersize=25)
        foreseen |= bool(np.isfinite(predicted).any())
    if foreseen:
        axes.plot([], "k--" if key else "k-", label="predicted")
    axes.set_ylabel("Median NMSE (dB)")
    axes.legend(frameon=False, markerscale=0.8)
    return axes


def success(experiment: Experiment, axes: Axes | None = None, x: str | None = None) -> Axes:
    """The share of trials in which every sensor reached its target, with 95% intervals, along `x`."""
    axes = axes_or_new(axes)
    _check(experiment, "success_rate")
    if key := x or experiment.axis:
        for label, rows in _curves(experiment, key, axes):
            axes.plot(rows[key], rows["success_rate"], "o-", label=label)
            axes.fill_between(rows[key], rows["success_low"], rows["success_high"], alpha=0.15)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)
    else:
        table = _bars(experiment, axes)
        spread = abs(table[["success_low", "success_high"]].to_numpy().T - table["success_rate"].to_numpy())
        axes.bar(range(len(table)), table["success_rate"], 0.6, yerr=spread, color="#b9d3ea")
    axes.set(ylabel="Success rate", ylim=(-0.02, 1.02))
    return axes


def heat_map(experiment: Experiment, axes: Axes | None = None, value: str | None = None) -> Axes:
    """A column over a sweep of two keys, under the line where long signals just reach the target.

    The default `value` is `success_rate` or, with no target, `median_nmse_db`.
    """
    if experiment.kind != "sweep" or len(experiment.labels) != 2:
        raise InputError("heat_map: needs a sweep over two keys")
    (across, up), table, axes = experiment.labels, experiment.table, axes_or_new(axes, 4.6)
    _check(experiment, value := value or ("success_rate" if "success_rate" in table else "median_nmse_db"))
    cells = table.groupby([up, across])
    grid = cells[value].mean().unstack()
    values, in_decibels = grid.to_numpy(float), value.endswith("nmse_db")
    clipped, limits = (
        in_decibels and np.nanmin(values) < EXACT_DB,
        (0, 1) if value == "success_rate" else (None, None),
    )
    mesh = axes.imshow(
        values.clip(EXACT_DB) if clipped else values,
        origin="lower",
        aspect="auto",
        vmin=limits[0],
        vmax=limits[1],
    )
    axes.figure.colorbar(mesh, ax=axes, label=literal(value), extend="min" if clipped else "neither")
    for ticks, labels in ((axes.set_xticks, grid.columns), (axes.set_yticks, grid.index)):
        every = -(-len(labels) // MOST_TICKS)
        ticks(
            range(0, len(labels), every),
            [literal(f"{one:.4g}" if isinstance(one, float) else one) for one in labels[::every]],
        )
    if "threshold_ratio" in table and min(grid.shape) > 1:
        distance = np.log(cells["threshold_ratio"].mean().unstack().to_numpy(float))
        if (distance < 0).any() and (distance > 0).any():
            axes.contour(distance, [0], colors="C3", linewidths=2.5)
            axes.plot([], color="C3", linewidth=2.5, label="threshold of long signals")
            legend_above(axes)
    axes.set(xlabel=literal(across), ylabel=literal(up))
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


def _check(experiment: Experiment, column: str) -> None:
    if column not in (numeric := list(experiment.table.select_dtypes("number"))):
        raise InputError(f"the table has no numbers called {column!r}; it has {', '.join(numeric)}")


def _curves(experiment: Experiment, key: str, axes: Axes) -> Iterator[tuple[str, Any]]:
    """A curve joins the rows that differ in the swept key alone."""
    _check(experiment, key)
    table, swept = experiment.table.sort_values(key), key if key in experiment.labels else experiment.axis
    others = [label for label in experiment.labels if label != swept]
    wide = table[key].min() > 0 and table[key].max() > 50 * table[key].min()
    axes.set(xlabel=literal(key), xscale="log" if wide else "linear")
    curves = list(table.groupby(others, sort=False)) if others else [((), table)]
    _shortened(axes, MOST_CURVES, len(curves), "curves")
    for values, rows in curves[:MOST_CURVES]:
        names = (f"{name.rpartition('.')[2]} = {literal(v)}" for name, v in zip(others, values, strict=True))
        yield ", ".join(names), rows


def _shortened(axes: Axes, most: int, count: int, what: str) -> None:
    if count > most:
        axes.set_title(f"The first {most} of {count:,} {what}")


def _bars(experiment: Experiment, axes: Axes) -> Any:
    table = experiment.table.head(MOST_BARS)
    _shortened(axes, MOST_BARS, len(experiment.table), "rows")
    names = [literal(", ".join(map(str, row))) for row in table[experiment.labels].itertuples(index=False)]
    crowded = sum(map(len, names)) > 60
    axes.set_xticks(range(len(names)), names, rotation=35 * crowded, ha="right" if crowded else "center")
    axes.set(xlim=(-0.6, len(names) - 0.4), xlabel=", ".join(experiment.labels))
    return table
