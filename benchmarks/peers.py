"""Other packages' solvers, as the benchmarks call them."""

import numpy as np
from scipy.sparse.linalg import aslinearoperator
from spgl1 import spg_bpdn


def spgl1(matrix, y, residual):
    operator = aslinearoperator(matrix)
    operator.imag = np.zeros(1)  # spgl1 0.0.3 needs an array from np.isreal, which NumPy gives only then
    return spg_bpdn(operator, y, residual)[0]
