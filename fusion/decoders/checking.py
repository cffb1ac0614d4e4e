"""The one check of an answer against the measurements. It makes no use of the truth."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from fusion.reconstruction import Reconstruction
from sensors.arrays import Floats
from sensors.measurements import Measurements

SHRINKAGE = 4  # times what noise leaves: a threshold at the noise's level adds its bias to the residual
NEGLIGIBLE = 1e-3  # of the measurements' mean square: iterations end, and penalties stay, short of zero
UNSETTLED = 0.25  # of the rounds' own residual: a signal without zeros is never fitted to the end
BESIDE = 0.05  # of the error that it admits to, against which its rounds measure their last changes


def checked(found: Reconstruction, data: Measurements) -> Reconstruction:
    """`converged` becomes `unexplained` if any sensor's residual is more than its noise allows.

    An answer that names no noise variance has the residual that the user chose, and need only beat zeros.
    """
    if found.status != "converged":
        return found
    counts, square = np.maximum(data.likelihood.counts, 1), data.likelihood.mean_square
    allowed: Floats = square * (1 + 1e-6)
    if found.noise_variance is not None:
        allowed = SHRINKAGE * found.noise_variance * chdtri(counts, 1e-3) / counts + NEGLIGIBLE * square
    if found.residual is not None and found.prior and not (found.prior.sparse and data.ensemble.orthonormal):
        # In the measurements' units by way of the prior, since a quiet window's own would make it nothing.
        usual = data.expected_square(found.prior)
        admitted = 0.0 if found.expected_mse is None else found.expected_mse / (found.prior.energy + 1e-300)
        allowed = allowed + UNSETTLED * found.residual + (BESIDE * admitted + NEGLIGIBLE**2) * usual
    # The rounds' last residual is no smaller than the answer's, and spares a pass over the matrices.
    if found.residual is not None and (found.residual <= allowed).all():
        return found
    return found if np.all(data.misfit(found.signals) <= allowed) else replace(found, status="unexplained")
