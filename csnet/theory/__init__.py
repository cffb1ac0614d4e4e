"""What theory says about a network: errors, thresholds and worst cases."""

from csnet.theory.minimax import contour_power, minimax_mse, minimax_power, minimax_risk, minimax_threshold
from csnet.theory.thresholds import mmse, noise_sensitivity, rate_region, state_evolution, threshold

__all__ = [
    "contour_power",
    "minimax_mse",
    "minimax_power",
    "minimax_risk",
    "minimax_threshold",
    "mmse",
    "noise_sensitivity",
    "rate_region",
    "state_evolution",
    "threshold",
]
