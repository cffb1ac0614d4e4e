"""Pictures of a learned dictionary. Each draws on the axes given, or on new ones, and returns them."""

from math import isqrt

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csnet.learning import LearnedDictionary
from sensors.errors import InputError

MOST_CURVES, MOST_PATCHES = 64, 1024


def error_history(learned: LearnedDictionary, axes: Axes | None = None) -> Axes:
    """A dictionary's squared error after each iteration."""
    axes = axes or Figure(layout="constrained").subplots()
    axes.semilogy(np.maximum(learned.errors, 1e-32), label=learned.method)
    axes.set(xlabel="Iteration", ylabel="Squared error / energy")
    return axes


def condition_history(learned: LearnedDictionary, axes: Axes | None = None) -> Axes:
    """The largest condition number among the samples' atoms, after each iteration."""
    axes = axes or Figure(layout="constrained").subplots()
    axes.semilogy(learned.conditions, label=learned.method)
    axes.set(xlabel="Iteration", ylabel="Largest condition number")
    return axes


def atoms(learned: LearnedDictionary, axes: Axes | None = None, shape: tuple[int, int] | None = None) -> Axes:
    """The atoms that carry most energy, in reading order: as curves, or as patches of (height, width)."""
    total, length = learned.dictionary.shape
    if shape and (min(shape) < 1 or shape[0] * shape[1] != length):
        raise InputError(f"shape: {shape} does not hold an atom of {length} entries")
    axes = axes or Figure(figsize=(7, 7), layout="constrained").subplots()
    order = np.argsort(-np.linalg.norm(learned.codes, axis=0), kind="stable")
    shown = learned.dictionary[order[: MOST_PATCHES if shape else MOST_CURVES]]
    shown = shown / np.abs(shown).max(axis=1, keepdims=True)
    columns = isqrt(len(shown) - 1) + 1
    if shape:
        grid = np.full((-(-len(shown) // columns) * columns, shape[0] + 1, shape[1] + 1), np.nan)
        grid[: len(shown), :-1, :-1] = shown.reshape(-1, *shape)
        rows = grid.reshape(-1, columns, *grid.shape[1:]).swapaxes(1, 2)
        picture = rows.reshape(-1, columns * (shape[1] + 1))
        axes.imshow(picture, cmap="gray", vmin=-1, vmax=1, interpolation="nearest")
    else:
        row, column = np.divmod(np.arange(len(shown)), columns)
        axes.plot(np.linspace(0, 0.9, length)[:, None] + column, 0.45 * shown.T - row, "C0", linewidth=0.8)
    axes.set_title(f"{len(shown)} of {total} atoms, the strongest first")
    axes.set_axis_off()
    return axes
