"""Worst-case results for soft-threshold AMP: chapter 4 and section 5.3 of the thesis."""

import numpy as np
from numpy.typing import ArrayLike

from sensors.arrays import Floats, finite_array
from sensors.denoisers.minimax import minimax
from sensors.errors import InputError


def minimax_risk(sparsity: float, sensors: int = 1) -> float:
    """M#: soft thresholding's worst MSE at unit noise, which is also the rate that AMP with it needs.

    With several `sensors` it is that of group soft thresholding, for one entry.
    """
    return minimax(_probability(sparsity), sensors)[0]


def minimax_threshold(sparsity: float, sensors: int = 1) -> float:
    """The threshold that gives `minimax_risk`, in noise deviations."""
    return minimax(_probability(sparsity), sensors)[1]


def minimax_power(sparsity: ArrayLike, shares: ArrayLike | None = None) -> Floats:
    """The column power of each block that makes the worst-case MSE least (4.38)."""
    _, shares, risks = _blocks(sparsity, shares)
    return _with_unit_mean(np.sqrt(risks), shares)


def contour_power(sparsity: ArrayLike, shares: ArrayLike | None = None) -> Floats:
    """The column power that makes the sum of the blocks' relative errors least (4.40)."""
    sparsity, shares, risks = _blocks(sparsity, shares)
    return _with_unit_mean(np.sqrt(risks / np.where(sparsity > 0, sparsity, np.inf)), shares)


def minimax_mse(
    sparsity: ArrayLike, rate: float, column_power: ArrayLike = 1.0, shares: ArrayLike | None = None
) -> float:
    """The worst-case MSE over the noise variance (4.30); infinite below the threshold."""
    _, shares, risks = _blocks(sparsity, shares)
    slack = 1 - shares @ risks / rate
    return (
        float(shares @ (risks / finite_array(column_power, "column_power")) / slack) if slack > 0 else np.inf
    )


def _blocks(sparsity: ArrayLike, shares: ArrayLike | None) -> tuple[Floats, Floats, Floats]:
    sparsity = finite_array(sparsity, "sparsity").ravel()
    shares = np.ones(len(sparsity)) if shares is None else finite_array(shares, "shares", 1)
    return sparsity, shares / shares.sum(), np.array([minimax_risk(chance) for chance in sparsity.tolist()])


def _with_unit_mean(powers: Floats, shares: Floats) -> Floats:
    return powers / float(powers @ shares)


def _probability(sparsity: float) -> float:
    if not 0 <= sparsity <= 1:
        raise InputError(f"sparsity must lie between 0 and 1, not {sparsity}")
    return float(sparsity)
