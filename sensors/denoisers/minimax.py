"""The threshold that makes soft thresholding's worst-case error least."""

from functools import cache

import numpy as np
import scipy
from scipy.special import gammaincc, ndtr, poch

NEARLY = 0.98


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
    best = scipy.optimize.minimize_scalar(
        lambda threshold: worst_risk(sparsity, threshold, sensors),
        bounds=(0, sensors**0.5 + 8),
        method="bounded",
        options={"xatol": 1e-9},
    )
    return float(best.fun), float(best.x)


@cache
def nearly_worst_amplitude(sparsity: float) -> float:
    """The size, at unit noise, of non-zeros on which soft thresholding makes `NEARLY` its worst error."""
    risk, threshold = minimax(sparsity)

    def saving(size: float) -> float:
        """How far the error on an entry of this size is below that on a huge one, 1 + threshold^2."""
        near, far = threshold - size, threshold + size
        inside = ndtr(near) - ndtr(-far)
        edges = far * np.exp(-(near**2) / 2) + near * np.exp(-(far**2) / 2)
        return float((1 + threshold**2 - size**2) * inside + edges / np.sqrt(2 * np.pi))

    if sparsity * saving(0) <= (1 - NEARLY) * risk:
        return 0.0
    return float(scipy.optimize.brentq(lambda size: sparsity * saving(size) - (1 - NEARLY) * risk, 0, 50))
