"""Kernels that condition the sensors' Gaussian values on each other.

Sweeping a covariance on the sensors that are known leaves minus their precision, the others' regression on
them, and the others' remaining covariance (Goodnight, "A tutorial on the SWEEP operator", 1979).
"""

import heapq
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.compiled import kernel


@kernel
def choose(correlated: Any, worth: Floats, noise: Floats, counts: Ints, lowest: Ints) -> Floats:
    """A coefficient's best sender is looked for again whenever it comes to the top."""
    n, size = worth.shape
    matrices, found = np.empty((n, size, size)), np.zeros((size, n))
    heap, left = [(-np.inf, i) for i in range(1, n)], counts - lowest
    for i in range(1, n):
        _interpolate(correlated, i, np.arange(size), matrices[i])
        for k in range(size):
            matrices[i, k, k] += noise[i, k]
        for k in range(size):
            if lowest[k] >= i:
                found[k, i], worth[i, k] = np.inf, 0.0
                _sweep(matrices[i], k, k)
    while len(heap) and left.sum():
        i, best, gain = heapq.heappop(heap)[1], -1, 0.0
        matrix = matrices[i]
        for k in range(size):
            if left[k] and not found[k, i]:
                removed = 0.0
                for j in range(size):
                    removed += worth[i, j] * (matrix[k, j] - (j == k) * noise[i, k]) ** 2
                removed = removed / matrix[k, k] + 1e-300
                if removed > gain:
                    best, gain = k, removed
        if best >= 0:
            if len(heap) == 0 or gain >= -heap[0][0]:
                found[best, i], worth[i, best] = gain, 0.0
                left[best] -= 1
                _sweep(matrix, best, best)
            heapq.heappush(heap, (-gain, i))
    return found


@kernel
def condition(correlated: Any, values: Floats, noise: Floats, private: Floats) -> Floats:
    """At unit variances: the means, the variances, and what the others leave, squared and as expected.

    Of the swept covariance, that takes only the senders' rows and the diagonal.
    """
    size, n = values.shape
    found = np.zeros((4, size, n))
    matrix, means, variances = np.empty((size, size)), np.empty(size), np.empty(size)
    for i in range(1, n):  # the mean is sent apart
        sent = np.flatnonzero(noise[:, i] < np.inf)
        rows, means[:], variances[:] = matrix[: len(sent)], 0.0, 1 + private
        _interpolate(correlated, i, sent, rows)
        for place, k in enumerate(sent):
            rows[place, k] += private[k] + noise[k, i]
        for place, k in enumerate(sent):
            for j in range(size):
                variances[j] -= rows[place, j] ** 2 / rows[place, k]
            _sweep(rows, place, int(k))
        for place, k in enumerate(sent):
            variances[k] = rows[place, k]
            for j in range(size):
                means[j] += rows[place, j] * values[k, i]
        for j in range(size):
            mean, variance = means[j], variances[j]
            if noise[j, i] < np.inf:
                found[2, j, i], found[3, j, i] = (mean / variance) ** 2, -1 / variance
                mean, variance = values[j, i] + noise[j, i] * mean, noise[j, i] * (1 + noise[j, i] * variance)
            found[0, j, i], found[1, j, i] = mean, max(variance, 0.0)
    return found


@kernel
def _interpolate(correlated: Any, index: int, sensors: Ints, rows: Floats) -> None:
    anchors, correlations = correlated
    above = 1
    while anchors[above] < index:
        above += 1
    share = (index - anchors[above - 1]) / (anchors[above] - anchors[above - 1])
    for place, k in enumerate(sensors):
        for j in range(rows.shape[1]):
            rows[place, j] = share * correlations[above, k, j] + (1 - share) * correlations[above - 1, k, j]


@kernel
def _sweep(rows: Floats, place: int, pivot: int) -> None:
    """On some of a covariance's rows, of which the pivot's is at this place."""
    row, inverse = rows[place].copy(), 1 / rows[place, pivot]
    for k in range(len(rows)):
        share = rows[k, pivot] * inverse
        for j in range(len(row)):
            rows[k, j] -= share * row[j]
        rows[k, pivot] = share
    for j in range(len(row)):
        rows[place, j] = row[j] * inverse
    rows[place, pivot] = -inverse


@kernel
def foretell(precision: Floats, centred: Floats, unknown: Mask) -> Floats:
    """Write the means of the `unknown` entries, which are zero, into `centred`, and give their variances."""
    variances, swept = np.zeros(centred.shape), np.empty((0, 0))
    for t in range(len(centred)):
        which = np.flatnonzero(unknown[t])
        if len(which) and (not t or (unknown[t] != unknown[t - 1]).any()):
            swept = np.asarray(precision[which][:, which])
            for j in range(len(which)):
                _sweep(swept, j, j)
        pulls = np.zeros(len(which))
        for j, k in enumerate(which):
            for other in range(len(precision)):
                pulls[j] += precision[k, other] * centred[t, other]
        for j, k in enumerate(which):
            centred[t, k], variances[t, k] = (swept[j] * pulls).sum(), -swept[j, j]
    return variances
