"""State evolution for one shared support, by a one-dimensional integral whose cost is linear in K.

Writing the posterior probability of zero as an integral along w = 1/2 + it turns its expectation into
Gaussian integrals that have closed forms. docs/methods.md has the formula.
"""

import numpy as np
from numpy.typing import NDArray

from sensors.arrays import Floats
from sensors.compiled import kernel

STEP, NODES = 0.08, 151  # of the trapezoid rule
NEGLIGIBLE = 1e-10

# (base, hardness, n): a factor of `base + hardness / sqrt(support size)` for a signal of length n. Where
# fewer positions than the support are in doubt, chance matters more, and FEW sets how much more.
FEW = 3.0
Doubt = tuple[float, float, float]
TYPICAL, TOLD = (1.0, 0.0, 1.0), (0.0, 0.0, 1.0)


@kernel
def mmse(
    sparsity: Floats, own: Floats, shared: Floats, copies: Floats, doubt: Doubt, precision: Floats
) -> Floats:
    """The least mean squared error on one entry, from pseudo-data of this `precision` (sensors, bands).

    A non-zero has variance `own + shared` (bands, sensors), the second part common to all. Entry k stands for
    `copies[k]` equal sensors. `doubt` scales the part of the error that comes from not knowing the support.
    """
    error = np.empty(precision.shape)
    for band in range(len(sparsity)):
        in_band = _mmse(sparsity[band], own[band], shared[band], copies, precision[:, band].copy(), doubt)
        for k in range(len(copies)):
            error[k, band] = in_band[k]
    return error


@kernel
def _mmse(
    sparsity: float, own: Floats, shared: Floats, copies: Floats, precision: Floats, doubt: Doubt
) -> Floats:
    known, at_node = np.empty(len(own), np.complex128), np.empty(len(own), np.complex128)
    log_det = _tilted(1.0 + 0j, own, shared, copies, precision, known).real
    error = np.zeros(len(own))
    if doubt[0] and 0 < sparsity < 1:
        log_odds = np.log(sparsity / (1 - sparsity)) - log_det / 2
        for node in range(NODES):
            w = 0.5 + 1j * STEP * node
            weight = np.exp(-w * log_odds - _tilted(w, own, shared, copies, precision, at_node) / 2)
            weight /= np.cosh(np.pi * STEP * node)
            if abs(weight) < NEGLIGIBLE:  # it only falls from here
                break
            weight *= STEP / (1 - w) / (2 if node == 0 else 1)
            for k in range(len(own)):
                error[k] += (weight * (at_node[k] - known[k])).real
    for k in range(len(own)):
        base, hardness, n = doubt
        support = max(n * sparsity, 1.0)
        in_doubt = max(min(support * error[k] * precision[k], support), 1.0)  # positions' worth
        scale = base + hardness * (FEW / np.sqrt(in_doubt) - (FEW - 1) / np.sqrt(support))
        error[k] = sparsity * max(known[k].real + scale * error[k], 0.0)
    return error


@kernel
def _tilted(
    w: complex, own: Floats, shared: Floats, copies: Floats, precision: Floats, error: NDArray[np.complex128]
) -> complex:
    """Write the known-support errors at `w` times the precision, and return the log determinant there."""
    gain, log_size, angle, product = 1.0 + 0j, 0.0, 0.0, 1.0
    for k in range(len(own)):
        widened = 1 + w * (own[k] * precision[k])
        size = widened.real**2 + widened.imag**2
        error[k] = widened.conjugate() * (1 / size)
        gain += w * error[k] * (copies[k] * shared[k] * precision[k])
        if w.imag:
            angle += copies[k] * np.arctan(widened.imag / widened.real)
        if copies[k] == 1 and product < 1e100 and size < 1e200:  # one logarithm serves many sensors
            product *= size
        else:
            log_size, product = log_size + np.log(product) + copies[k] * np.log(size), 1.0
    log_det = complex(0.5 * (log_size + np.log(product)), angle)
    rest = 1 / gain
    for k in range(len(own)):
        error[k] *= own[k] + error[k] * shared[k] * rest
    return complex(log_det + np.log(gain))
