from .dictionaries import atoms, condition_history, error_history
from .experiments import errors, lifetimes, success
from .runs import allocation, convergence, network, signals
from .theory import minimax_transitions, noise_sensitivity, rate_region, thresholds

__all__ = [
    "allocation",
    "atoms",
    "condition_history",
    "convergence",
    "error_history",
    "errors",
    "lifetimes",
    "minimax_transitions",
    "network",
    "noise_sensitivity",
    "rate_region",
    "signals",
    "success",
    "thresholds",
]
