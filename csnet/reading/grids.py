"""Placing readings on one regular grid."""

from typing import Any, NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints

MONTH = 27 * 86_400  # seconds, from which a step may have no one length


class Grid(NamedTuple):
    samples: Ints  # of each reading
    seconds: float | None  # between samples
    notes: list[str]


def grid_of(times: Floats, senders: Ints, unit: float | None, resample: float | None, origin: float) -> Grid:
    """`unit` and `origin` are the times', in seconds. Senders with their own meet at the nearest sample."""
    known = distinct(times)
    if resample:
        return _nearest(times + origin, senders, resample / (unit or 1), unit or 1)
    if len(known) <= 1.2 * np.bincount(senders).max():
        return _shared(times, known, unit)
    order = np.lexsort((times, senders))
    steps = np.diff(times[order])[np.diff(senders[order]) == 0]
    step = float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 1.0
    strides = np.rint(steps / step)
    step = (
        float(steps[(few := (strides > 0) & (strides < 4))].sum() / strides[few].sum())
        if len(steps)
        else step
    )
    # A logger's interval is a round number, unless the grid would then drift from its readings.
    size = 60 / unit if unit and step * unit > 90 else 10 ** np.floor(np.log10(step) - 1)
    rounded = size * round(step / size)
    return _nearest(
        times,
        senders,
        rounded
        if abs(_phase(times, rounded)) > 0.8 * abs(_phase(times, step)) or abs(_phase(times, step)) < 0.5
        else step,
        unit,
    )


def distinct(values: Any) -> Any:
    """As `np.unique`, which hashes whole numbers, and takes ten times as long on those in order."""
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])]


def _shared(times: Floats, known: Floats, unit: float | None) -> Grid:
    """With room left for missing rows."""
    rank = np.arange(len(times)) if np.array_equal(times, known) else np.searchsorted(known, times)
    steps = np.diff(known)
    if not len(steps):
        return Grid(rank, None, [])
    step = steps[np.rint(steps / np.quantile(steps, 0.5, method="lower")) == 1].mean()
    strides = np.rint(steps / step)
    if strides.min() < 1 or (np.abs(steps / step - strides)[strides < 10] > 0.35).any():
        note = f"times are uneven (steps of {steps.min():g} to {steps.max():g}), and were read as even"
        return Grid(rank, None, [f"{note}; signal.resample_seconds puts them on a grid"])
    doubt = (
        4 * float(np.std(steps - strides * step)) / len(steps) * (1 + np.count_nonzero(strides > 1)) ** 0.5
    )
    missing, seconds = int(strides.sum()) - len(steps), unit and _roundest(step * unit, unit * doubt)
    return Grid(
        np.append(0, np.cumsum(strides)).astype(np.int64)[rank],
        None if seconds and seconds > MONTH and np.ptp(steps) else seconds,
        [f"rows missing from the time grid, inserted as gaps: {missing}"] * bool(missing),
    )


def _roundest(value: float, doubt: float) -> float:
    return next(
        near
        for digits in range(1, 10)
        if abs((near := float(f"{value:.{digits}g}")) - value) <= doubt + 1e-8 * value
    )


def _phase(times: Floats, step: float) -> complex:
    """Its angle is where the readings lie within a step, and its size how closely."""
    return complex(np.exp(2j * np.pi * (times / step % 1)).mean())


def _nearest(times: Floats, senders: Ints, step: float, unit: float | None) -> Grid:
    phase = _phase(times, step)
    # Readings all over the step are cut into lots at the clock's round times.
    places = times / step - (np.angle(phase) / (2 * np.pi) if abs(phase) > 0.3 else 0.5 - 1e-6)
    samples = np.rint(places).astype(np.int64)
    moved, size = float(np.abs(places - samples).max()) * step * (unit or 1), " s" * bool(unit)
    merged = len(times) - len(distinct((samples - samples.min()) * (senders.max() + 1) + senders))
    note = f"readings were moved by up to {moved:.3g}{size} onto one grid, of {step * (unit or 1):.7g}{size}"
    note += f"; {merged:,} were averaged with another" * bool(merged)
    return Grid(
        samples - samples.min(),
        unit and float(f"{step * unit:.7g}"),
        [note] * bool(merged or moved > 1e-6 * step),
    )
