"""Plots of a plan or a run. Each draws on the axes given, or on a new figure, and returns the axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm

from csnet.plots.style import axes_or_new, below, labelled, legend_above, literal, plot_errors
from csnet.results.plans import EVEN, Plan
from csnet.results.runs import Result
from sensors.arrays import Floats
from sensors.errors import InputError

NAMED = 24  # sensors up to which each is labelled
LEAST_RATE = 1e-9


def allocation(subject: Plan | Result, axes: Axes | None = None) -> Axes:
    """Each sensor's rate and, below it, its predicted and measured error."""
    plan, axes = subject.plan if isinstance(subject, Result) else subject, axes_or_new(axes, 4.8)
    errors, places = below(axes, sharex=axes), np.arange(1, len(plan.names) + 1)
    _bars(axes, plan, plan.rates, "first window" if plan.later else None)
    if plan.later:
        axes.plot(places, plan.later.rates, "s", markersize=4, label="later windows")
        legend_above(axes)
    axes.set(xlabel="", ylabel="Rate")
    axes.tick_params(labelbottom=False)
    mark = {"markersize": 7 if len(places) <= 100 else 1.5, "rasterized": len(places) > 1000}
    if isinstance(subject, Result):  # the statistic that the plan predicts
        each, word = (
            subject.totals.error / np.maximum(subject.totals.samples, 1),
            "mean" if plan.risk else "median",
        )
        mse = np.where(np.isnan(subject.mse), np.nan, getattr(np, word)(each, axis=0))
        label = "measured" + f", {word} of {subject.trials:,} trials" * (subject.trials > 1)
        plot_errors(errors, places, _db(mse, plan.energy), "o", color="C3", label=label, **mark)
    if not isinstance(subject, Result) or subject.scenario.fusion.kind.predicted:
        mark["markersize"] *= 2.5
        plot_errors(errors, places, _db(plan.predicted_mse, plan.energy), "k_", label="predicted", **mark)
    errors.set(xlabel="Sensor", ylabel="MSE over the prior's\npower (dB)")
    errors.tick_params("x", rotation=45 * (len(places) <= NAMED and sum(map(len, plan.names)) > 50))
    errors.margins(y=0.25)
    legend_above(errors)
    return axes


def convergence(result: Result, axes: Axes | None = None) -> Axes:
    """The first window's NMSE after each step, beside state evolution where that describes the decoder."""
    axes, plan, fusion = axes_or_new(axes), result.plan, result.scenario.fusion
    steps = np.arange(len(result.history))
    plot_errors(axes, steps, _db(result.history, np.ones(1)), "C3-", label="measured")
    if fusion.kind.predicted and fusion.schedule == "type1" and not (result.scenario.real or fusion.learn):
        predicted = plan.predicted_history[np.minimum(steps, len(plan.predicted_history) - 1)]
        label = "state evolution (no damping, no local steps)"
        plot_errors(axes, steps, _db(predicted, plan.energy.mean(keepdims=True)), "k--", label=label)
    if result.finished is not None:
        axes.axvline(result.finished, color="C0", linestyle=":", label="first direct solve")
    return labelled(axes, "Step", "NMSE (dB)")


def detection(subject: Plan | Result, axes: Axes | None = None) -> Axes:
    """Missed detection against false alarms, as the threshold moves. Rates of zero are left out."""
    plan, axes = subject.plan if isinstance(subject, Result) else subject, axes_or_new(axes)
    if plan.predicted_detection is None:
        raise InputError("detection: needs complex signals, or a variance for each position")
    curves = {"predicted": (plan.predicted_detection, "k--")}
    if isinstance(subject, Result) and subject.detection is not None:
        curves["measured"] = subject.detection, "C3.-"
    for label, (rates, style) in curves.items():
        missed, false = np.where(rates > LEAST_RATE, rates, np.nan)
        axes.plot(false, missed, style, label=label)
        axes.plot(
            false[EVEN], missed[EVEN], "o", color=axes.lines[-1].get_color(), fillstyle="none", markersize=10
        )
    axes.set(xscale="log", yscale="log", title="Rings: where active and not are equally likely")
    if not any(np.isfinite(line.get_xydata()).all(axis=1).any() for line in axes.lines):
        axes.set(xlim=(LEAST_RATE, 1), ylim=(LEAST_RATE, 1), title="No threshold gives both kinds of error")
    return labelled(axes, "Rate of false alarms", "Rate of missed detection")


def network(result: Result, axes: Axes | None = None) -> Axes:
    """The joules that each sensor uses: on the map if there are positions, and otherwise as bars."""
    if (points := result.positions) is None:
        _bars(axes := axes_or_new(axes, 3), result.plan, result.joules)
        axes.set_ylabel("Joules in a trial")
        return axes
    axes, count = axes_or_new(axes, 4.6), len(result.parents)
    if count <= 2000 or (result.parents >= 0).any():
        hops = np.stack([points[:-1], points[result.parents]], axis=1)
        axes.add_collection(LineCollection(list(hops), colors="0.75", linewidths=0.8, zorder=1))
    joules = np.maximum(result.joules, 1e-12)
    scale = LogNorm() if joules.max() > 20 * joules.min() else None
    dots = axes.scatter(
        points[:-1, 0],
        points[:-1, 1],
        c=joules,
        s=min(70, 20_000 / count),
        norm=scale,
        linewidths=0,
        zorder=2,
    )
    axes.plot(*points[-1], "*", color="C3", markersize=16, label="fusion centre")
    for name, point in zip(result.plan.names if count <= NAMED else [], points, strict=False):
        axes.annotate(literal(name), point, xytext=(6, 6), textcoords="offset points")
    axes.figure.colorbar(dots, ax=axes, label="Joules in a trial")
    axes.set(xlabel="Metres", ylabel="Metres")
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.08)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return axes


def _bars(axes: Axes, plan: Plan, values: Floats, label: str | None = None) -> None:
    places = np.arange(1, len(values) + 1)
    if len(values) <= NAMED:
        axes.bar(places, values, 0.6, color="#b9d3ea", label=label)
        axes.set_xticks(places, map(literal, plan.names), rotation=45 * (sum(map(len, plan.names)) > 50))
    else:
        edges, heights = np.append(0, places) + 0.5, np.append(values, 0)
        axes.fill_between(
            edges, heights, step="post", color="#b9d3ea", label=label, rasterized=len(values) > 1000
        )
    axes.set_xlabel("Sensor")


def _db(error: Floats, energy: Floats) -> Floats:
    return 10 * np.log10(np.maximum(error / np.where(energy > 0, energy, 1.0), 1e-30))
