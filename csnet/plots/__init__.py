"""Plots. Each function draws on the `axes` given, or on a new figure, and returns the axes."""

from importlib import import_module
from typing import Any

_HOMES = {
    "runs": ("allocation", "convergence", "network", "signals"),
    "experiments": ("errors", "lifetimes", "success"),
    "theory": ("minimax_transitions", "noise_sensitivity", "rate_region", "thresholds"),
    "dictionaries": ("atoms", "condition_history", "error_history"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"csnet.plots.{module}"), name)
    raise AttributeError(f"module 'csnet.plots' has no attribute {name!r}")
