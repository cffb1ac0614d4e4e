"""What the plots share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from numpy.typing import ArrayLike

from csnet.results.experiments import EXACT_DB


def axes_or_new(axes: Axes | None, height: float = 3.8) -> Axes:
    """A new figure is not pyplot's, so nothing needs a screen, and nothing has to be closed."""
    axes = axes or Figure(figsize=(7.5, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def below(axes: Axes, **options: Any) -> Axes:
    """Halve these axes, and give new ones in the lower half."""
    place = axes.get_subplotspec()
    if place is None:
        left, bottom, width, height = axes.get_position().bounds
        axes.set_position((left, bottom + 0.55 * height, width, 0.45 * height))
        return axes_or_new(axes.figure.add_axes((left, bottom, width, 0.45 * height), **options))
    grid = place.subgridspec(2, 1)
    axes.set_subplotspec(grid[0])
    return axes_or_new(axes.figure.add_subplot(grid[1], **options))


def plot_errors(axes: Axes, x: ArrayLike, decibels: ArrayLike, style: str, **options: Any) -> Any:
    """Errors that are only rounding are drawn at one level, and marked as lying below it."""
    (line,) = axes.plot(x, np.maximum(decibels, EXACT_DB), style, **options)
    if (clipped := np.less_equal(decibels, EXACT_DB)).any():
        label = f"{EXACT_DB:g} dB or less"
        label = "" if label in axes.get_legend_handles_labels()[1] else label
        axes.plot(
            np.asarray(x)[clipped],
            np.full(clipped.sum(), EXACT_DB - 3),
            "v",
            color="0.4",
            markersize=4,
            label=label,
        )
    return line


def legend_above(axes: Axes, columns: int = 4) -> None:
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns, frameon=False)


def labelled(axes: Axes, x: str, y: str) -> Axes:
    axes.set(xlabel=x, ylabel=y)
    axes.legend(frameon=False)
    return axes


def literal(text: object) -> str:
    """Users' text, kept from being read as a formula or hidden from a legend."""
    words = str(text) if len(str(text)) <= 40 else f"{str(text)[:39]}…"
    letters = get_font(findfont(FontProperties())).get_charmap()
    words = "".join(c if ord(c) in letters else f"<{ord(c):X}>" for c in words)  # others would be blank boxes
    return " " * words.startswith("_") + words.replace("$", r"\$")
