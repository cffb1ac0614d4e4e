"""The least error under a Bernoulli-Gaussian prior, by a one-dimensional integral whose cost is linear in K.

Writing the posterior probability of zero as an integral along w = 1/2 + it turns its expectation into
Gaussian integrals that have closed forms. docs/methods.md has the formula.
"""

import numpy as np
from numpy.typing import NDArray

from sensors.arrays import Floats
from sensors.compiled import kernel

STEP, NODES = 0.08, 151  # of the trapezoid rule
NEGLIGIBLE = 1e-10


@kernel
def integrated_mmse(
    sparsity: Floats, own: Floats, shared: Floats, copies: Floats, support_known: bool, precision: Floats
) -> Floats:
    """A non-zero has variance `own + shared` (bands, sensors), the second part common to all sensors."""
    error = np.empty((2, *precision.shape))
    known, at_node = np.empty(len(copies), np.complex128), np.empty(len(copies), np.complex128)
    for band, chance in enumerate(sparsity):
        model = own[band], shared[band], copies, precision[:, band].copy()
        log_odds = np.log(chance / (1 - chance)) - _tilted(1.0 + 0j, *model, known).real / 2
        doubt = np.zeros(len(copies))
        for node in range(NODES if 0 < chance < 1 and not support_known else 0):
            w = 0.5 + 1j * STEP * node
            weight = np.exp(-w * log_odds - _tilted(w, *model, at_node) / 2) / np.cosh(np.pi * STEP * node)
            if abs(weight) < NEGLIGIBLE:  # it only falls from here
                break
            weight *= chance * STEP / (1 - w) / (2 if node == 0 else 1)
            for k in range(len(copies)):
                doubt[k] += (weight * (at_node[k] - known[k])).real
        for k in range(len(copies)):
            error[0, k, band], error[1, k, band] = chance * known[k].real, doubt[k]
    return error


@kernel
def _tilted(
    w: complex, own: Floats, shared: Floats, copies: Floats, precision: Floats, error: NDArray[np.complex128]
) -> complex:
    """Write the known-support errors at `w` times the precision, and return the log determinant there."""
    gain, log_size, angle, product = 1.0 + 0j, 0.0, 0.0, 1.0
    sizes = np.empty(len(own))
    for k in range(len(own)):  # free of branches, so that it is vectorised
        snr = own[k] * precision[k]
        real, imag = 1 + w.real * snr, w.imag * snr
        sizes[k] = real**2 + imag**2
        error[k] = inverse = complex(real / sizes[k], -imag / sizes[k])
        gain += w * inverse * (copies[k] * shared[k] * precision[k])
    for k in range(len(own) if w.imag else 0):
        angle -= copies[k] * np.arctan(error[k].imag / error[k].real)
    for k, size in enumerate(sizes):
        if copies[k] == 1 and product < 1e100 and size < 1e200:  # one logarithm serves many sensors
            product *= size
        else:
            log_size, product = log_size + np.log(product) + copies[k] * np.log(size), 1.0
    log_det = complex(0.5 * (log_size + np.log(product)), angle)
    rest = 1 / gain
    for k in range(len(own)):
        error[k] *= own[k] + error[k] * shared[k] * rest
    return complex(log_det + np.log(gain))
