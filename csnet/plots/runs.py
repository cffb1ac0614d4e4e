"""Plots of a plan or a run. Each draws on the axes given, or on a new figure, and returns the axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm

from csnet.plots.style import LOWEST_DB, axes_or_new, labelled, literal
from csnet.results.plans import EVEN, Plan
from csnet.results.runs import Result
from sensors.arrays import Floats
from sensors.errors import InputError

NAMED = 24  # sensors up to which each is labelled
LEAST_RATE = 1e-9
SHOWN_SIGNALS, SHOWN_SAMPLES = 3, 1024


def allocation(subject: Plan | Result, axes: Axes | None = None) -> Axes:
    """Each sensor's rate as a bar, and its predicted and measured error as marks."""
    plan, axes = subject.plan if isinstance(subject, Result) else subject, axes_or_new(axes)
    count = len(plan.names)
    places, mark = np.arange(1, count + 1), 7 if count <= 100 else 1.5
    if count <= NAMED:
        axes.bar(places, plan.rates, 0.6, color="#b9d3ea", label="rate")
        axes.set_xticks(places, map(literal, plan.names), rotation=45 * (sum(map(len, plan.names)) > 50))
    else:
        axes.fill_between(
            np.arange(count + 1) + 0.5, np.append(plan.rates, 0), step="post", color="#b9d3ea", label="rate"
        )
    axes.set(xlabel="Sensor", ylabel="Rate")
    errors = axes.twinx()
    errors.spines["top"].set_visible(False)
    if isinstance(subject, Result):
        errors.plot(places, _db(subject.mse, plan.energy), "o", color="C3", markersize=mark, label="measured")
    errors.plot(
        places, _db(plan.predicted_mse, plan.energy), "_", color="k", markersize=2.5 * mark, label="predicted"
    )
    errors.set_ylabel("MSE over the prior's power (dB)")
    handles = axes.get_legend_handles_labels()[0] + errors.get_legend_handles_labels()[0]
    axes.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return axes


def convergence(result: Result, axes: Axes | None = None) -> Axes:
    """The first window's NMSE after each step, beside state evolution."""
    axes, plan = axes_or_new(axes), result.plan
    rounds = np.minimum(np.arange(len(result.history)), len(plan.predicted_history) - 1)
    axes.plot(_db(result.history, np.ones(1)), color="C3", label="measured")
    axes.plot(
        _db(plan.predicted_history[rounds], plan.energy.mean(keepdims=True)), "k--", label="state evolution"
    )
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


def signals(result: Result, axes: Axes | None = None) -> Axes:
    """Pictures side by side, or the start of a few signals, one above another."""
    truth, estimates = result.signals, result.estimates
    if truth.ndim == 3:
        axes, channels = axes_or_new(axes, 4.1), 3 if len(truth) % 3 == 0 and not result.separation else 1
        low, high = (
            (0, result.peak)
            if result.peak and not result.separation
            else (np.nanmin(truth[0]), np.nanmax(truth[0]))
        )
        pair = np.concatenate([truth[:channels], estimates[:channels]], axis=2)
        axes.imshow(
            np.clip((np.moveaxis(pair, 0, -1) - low) / (high - low or 1), 0, 1), cmap="gray", vmin=0, vmax=1
        )
        axes.set_title("Original (left) and reconstruction (right)")
        axes.set_axis_off()
        return axes
    axes, real = axes_or_new(axes, 4.5), result.scenario.signal.file is not None
    times = np.arange(result.training, truth.shape[1])[: SHOWN_SAMPLES if real else 200]
    shown = range(min(len(truth), SHOWN_SIGNALS))
    for k in shown:
        pair = np.real([truth[k, times], estimates[k, times]])
        low, high = np.nanmin(pair), np.nanmax(pair)
        actual, found = 0.9 * ((pair - low) / (high - low or 1) - 0.5) - k
        axes.plot(times, actual, color="0.55", linewidth=2 if real else 1, label="signal" if k == 0 else None)
        axes.plot(
            times,
            found,
            "-" if real else ".",
            color="C3",
            linewidth=0.8,
            markersize=3,
            label="reconstruction" if k == 0 else None,
        )
    axes.set_yticks([-k for k in shown], [literal(result.plan.names[k]) for k in shown])
    axes.set(
        xlabel="Sample" if real else "Position",
        ylabel=f"Sensor ({'real part, ' * np.iscomplexobj(truth)}each to its own scale)",
    )
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return axes


def network(result: Result, axes: Axes | None = None) -> Axes:
    """The map. Sensors without positions are drawn in a spiral around the fusion centre."""
    axes, count, points = axes_or_new(axes, 4.6), len(result.parents), result.positions
    if points is None:
        turn = np.arange(count) * (2.39996 if count > NAMED else 2 * np.pi / count)
        radius = np.sqrt(np.arange(3, count + 3)) if count > NAMED else 1.0
        points = np.vstack([np.column_stack([radius * np.cos(turn), radius * np.sin(turn)]), [0, 0]])
        axes.set_axis_off()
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


def _db(error: Floats, energy: Floats) -> Floats:
    return 10 * np.log10(np.maximum(error / np.where(energy > 0, energy, 1.0), 10 ** (LOWEST_DB / 10)))
