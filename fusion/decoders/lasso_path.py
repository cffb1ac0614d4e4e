"""The LASSO's exact path, which ends at basis pursuit however alike the columns are."""

import warnings

import numpy as np

from sensors.arrays import Floats


def lasso_path(atoms: Floats, y: Floats, steps: int) -> tuple[Floats, Floats]:
    """Falling penalties, as shares of the first, and the amplitudes (n, penalties) of these unit columns."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lars_path

    unit = np.abs(y @ atoms).max() / len(y) / 100 or 1.0  # its tolerances are absolute; it now starts at 100
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the last penalty says so
        penalties, _, path = lars_path(atoms, y / unit, method="lasso", max_iter=steps)
    return penalties / 100, path * unit
