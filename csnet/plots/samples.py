"""A run's signals beside their estimates."""

import numpy as np
from matplotlib.axes import Axes

from csnet.plots.style import axes_or_new, below, legend_above, literal
from csnet.results.runs import Result
from csnet.results.totals import UNITS
from sensors.arrays import Floats, Ints, squares

SAMPLES, POSITIONS = 400, 200  # that are shown, of a recording and of a synthetic signal


def signals(result: Result, axes: Axes | None = None) -> Axes:
    """A picture beside its estimate; or the worst sensor and a typical one, around the greatest error."""
    if result.signals.ndim == 3:
        return _pictures(result, axes_or_new(axes, 4.1))
    truth, estimates = (part[:, result.training :] for part in (result.signals, result.estimates))
    errors, axes = np.nan_to_num(squares(estimates - truth)), axes_or_new(axes, 4.8)
    # A large network keeps only its first sensors' signals.
    excess = result.totals.excess(result.plan)
    order = np.argsort(-(result.totals.nmse if excess is None else excess)[0, : len(truth)])
    among = f" of the first {len(truth)}" * (len(truth) < len(result.plan.names))
    length = min(SAMPLES if result.scenario.real else POSITIONS, truth.shape[1])
    first = np.clip(errors[order[0]].argmax() - length // 2, 0, truth.shape[1] - length)
    shown = result.training + first + np.arange(length)
    _sensor(result, axes, order[0], shown, f"the worst{among}" * (len(order) > 1))
    legend_above(axes)
    if len(order) > 1:
        _sensor(result, below(axes, sharex=axes), order[len(order) // 2], shown, "typical")
        axes.set_xlabel("")
    return axes


def _sensor(result: Result, axes: Axes, sensor: int, shown: Ints, role: str) -> None:
    (times, unit), real = _times(result, shown), result.scenario.real
    truth, estimates = (np.real(part[sensor, shown]) for part in (result.signals, result.estimates))
    axes.plot(
        times,
        truth,
        color="0.4",
        linewidth=1,
        label="signal" + ", real part" * np.iscomplexobj(result.signals),
    )
    axes.plot(
        times, estimates, "-" if real else ".", color="C3", linewidth=0.8, markersize=3, label="estimate"
    )
    if result.std is not None and np.isfinite(spread := 2 * result.std[sensor, shown]).any():
        axes.fill_between(
            times,
            estimates - spread,
            estimates + spread,
            color="C3",
            alpha=0.2,
            linewidth=0,
            label="two deviations",
        )
    name = literal(result.plan.names[sensor])
    name = f"Sensor {name}" if name.isdecimal() else name
    axes.set(xlabel=unit, ylabel=name + f"\n({role})" * bool(role))


def _times(result: Result, shown: Ints) -> tuple[Floats | Ints, str]:
    seconds = result.window_seconds / (result.scenario.signal.window or result.plan.n)
    if not result.scenario.real or (seconds == 1 and not result.scenario.signal.sample_seconds):
        return shown, "Sample" if result.scenario.real else "Position"
    unit = next((name for name, length in UNITS.items() if len(shown) * seconds >= 3 * length), "seconds")
    return shown * seconds / UNITS[unit], f"{unit.capitalize()} from the start of the recording"


def _pictures(result: Result, axes: Axes) -> Axes:
    truth, mixed = result.signals, bool(result.separation)
    channels = 3 if len(truth) % 3 == 0 and not mixed else 1
    low, high = (0, result.peak) if result.peak and not mixed else (np.nanmin(truth[0]), np.nanmax(truth[0]))
    pair = np.concatenate([truth[:channels], result.estimates[:channels]], axis=2)
    axes.imshow(
        np.clip((np.moveaxis(pair, 0, -1) - low) / (high - low or 1), 0, 1), cmap="gray", vmin=0, vmax=1
    )
    axes.set_title("Original (left) and estimate (right)")
    axes.set_axis_off()
    return axes
