"""The threshold that makes soft thresholding's worst-case error least."""

from functools import cache

from scipy.optimize import minimize_scalar
from scipy.special import gammaincc, poch


def worst_risk(sparsity: float, threshold: float, sensors: int = 1) -> float:
    """The error on one entry, at unit noise, when the non-zero groups of `sensors` entries are huge."""
    half, tail = sensors / 2, threshold**2 / 2
    # E (|z| - threshold)+^2 from the upper partial moments of the chi distribution
    on_zero = (
        sensors * gammaincc(half + 1, tail)
        - 2 * threshold * 2**0.5 * poch(half, 0.5) * gammaincc(half + 0.5, tail)
        + threshold**2 * gammaincc(half, tail)
    )
    return float((sparsity * (sensors + threshold**2) + (1 - sparsity) * on_zero) / sensors)


@cache
def minimax(sparsity: float, sensors: int = 1) -> tuple[float, float]:
    """The least worst-case error, and the threshold on a group's norm that gives it."""
    best = minimize_scalar(
        lambda threshold: worst_risk(sparsity, threshold, sensors),
        bounds=(0, sensors**0.5 + 8),
        method="bounded",
        options={"xatol": 1e-9},
    )
    return float(best.fun), float(best.x)
