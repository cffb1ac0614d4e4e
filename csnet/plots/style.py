"""What the plots share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

LOWEST_DB = -100.0  # errors below this are rounding, and are drawn at it


def axes_or_new(axes: Axes | None, height: float = 3.8) -> Axes:
    """A new figure is not pyplot's, so nothing needs a screen, and nothing has to be closed."""
    axes = axes or Figure(figsize=(7.5, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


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
