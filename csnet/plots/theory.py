"""Plots of the theory. Each draws on the axes given, or on a new figure, and returns the axes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from csnet import theory
from csnet.plots.style import axes_or_new, labelled


def thresholds(
    sensors: int = 2,
    decodings: Sequence[str] = ("individual", "sequential", "equal", "corner", "information"),
    sparsities: ArrayLike = (0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 0.95),
    axes: Axes | None = None,
) -> Axes:
    """Phase transitions: recovery is exact below each curve."""
    axes, sparsities = axes_or_new(axes), np.asarray(sparsities)
    for decoding in decodings:
        rates = np.array([theory.threshold(sparsity, sensors, decoding).mean() for sparsity in sparsities])
        axes.plot(rates, sparsities / rates, label=f"{decoding}, K = {sensors}")
    return labelled(axes, "Mean rate", "Non-zeros to a measurement")


def rate_region(
    sparsity: float = 0.1, correlation: float = 0.0, amplitudes: str = "gaussian", axes: Axes | None = None
) -> Axes:
    """Two sensors are recovered above and to the right of the curve."""
    axes, edge = axes_or_new(axes, 5), theory.rate_region(sparsity, correlation, amplitudes)
    low, far = edge[0, 1], 1.2 * edge[0, 0]
    axes.plot(
        *np.vstack([[far, low], edge, [low, far]]).T,
        label=f"joint, {amplitudes}, correlation {correlation:g}",
    )
    axes.set_aspect("equal")
    return labelled(axes, "Rate of sensor 1", "Rate of sensor 2")


def noise_sensitivity(
    rates: ArrayLike,
    noise_variance: float,
    sparsity: float = 0.1,
    correlation: float = 0.0,
    axes: Axes | None = None,
) -> Axes:
    """Along `rates`, which has one row of all sensors' rates for each point."""
    axes, rates = axes_or_new(axes), np.atleast_2d(rates)
    curves = np.array([theory.noise_sensitivity(row, noise_variance, sparsity, correlation) for row in rates])
    axes.semilogy(rates[:, 0], curves, label=[f"sensor {k + 1}" for k in range(rates.shape[1])])
    return labelled(axes, "Rate of sensor 1", "MSE / noise variance")


def minimax_transitions(sensors: Sequence[int] = (1, 2, 4, 16), axes: Axes | None = None) -> Axes:
    """Phase transitions of group soft thresholding, and their limit for many sensors."""
    axes, sparsities = axes_or_new(axes), np.geomspace(1e-3, 0.99, 60)
    for count in sensors:
        rates = np.array([theory.minimax_risk(sparsity, count) for sparsity in sparsities])
        axes.plot(rates, sparsities / rates, label=f"K = {count}")
    axes.plot(2 * sparsities - sparsities**2, 1 / (2 - sparsities), "k--", label="limit")
    return labelled(axes, "Rate", "Non-zeros to a measurement")
