"""Matrices that a small node can apply cheaply, as operators whose columns have unit mean power."""

from typing import Any

import numpy as np
from scipy import fft, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from sensors.arrays import Floats, Ints
from sensors.bases import Basis
from sensors.operators.generator import permutation, words
from sensors.operators.orthogonal import Orthogonal

ONES_IN_A_COLUMN = 8


def sparse_binary(m: int, n: int, key: np.uint64) -> Any:
    """Each sample is added into a few of the measurements: one in each of a few equal runs of rows."""
    ones = max(min(ONES_IN_A_COLUMN, m // 4), 1)
    bounds = np.arange(ones + 1) * m // ones
    within = words(key, 0, n * ones).reshape(n, ones) % np.diff(bounds).astype(np.uint64)
    rows = (bounds[:-1] + within.astype(np.int64)).ravel()
    matrix = sparse.csc_array((np.full(n * ones, ones**-0.5), rows, np.arange(n + 1) * ones), shape=(m, n))
    return aslinearoperator(matrix)


def subsampling(times: Ints, n: int) -> Any:
    m = len(times)
    return aslinearoperator(
        sparse.csr_array((np.full(m, (n / m) ** 0.5), times, np.arange(m + 1)), shape=(m, n))
    )


def random_times(m: int, n: int, key: np.uint64) -> Ints:
    return np.sort(permutation(key, 0, n)[:m])


def staggered_times(m: int, n: int, sensor: int) -> Ints:
    """Even steps, offset by multiples of the golden ratio so that any run of sensors interleaves well."""
    offset = (0.5 + sensor * 0.6180339887498949) % 1
    return ((np.arange(m) + offset) * n / m).astype(np.int64)


def randomised_dct(m: int, n: int, key: np.uint64) -> Orthogonal:
    """Shuffle, flip signs, take the DCT and keep m of its values."""
    order, signs, back = (
        permutation(key, n, n),
        np.where(words(key, 2 * n, n) >> 63, 1.0, -1.0),
        np.empty(n, int),
    )
    back[order] = np.arange(n)
    return Orthogonal(
        subsampling(random_times(m, n, key), n).A,
        np.array([0, n]),
        lambda rows: fft.dct(rows.take(order, 1) * signs, norm="ortho", overwrite_x=True),
        lambda rows: (fft.idct(rows, norm="ortho") * signs).take(back, 1),
    )


def on_coefficients(operator: Any, basis: Basis | None, shape: tuple[int, ...], scale: Floats) -> Any:
    """The operator that `scale`s coefficients, makes samples of this `shape`, and measures those."""

    def samples(rows: Floats) -> Floats:
        return basis.synthesise(rows * scale).reshape(len(rows), -1) if basis else rows * scale

    def coefficients(rows: Floats) -> Floats:
        return (basis.correlate(rows.reshape(-1, *shape)) if basis else rows) * scale

    if isinstance(operator, Orthogonal) and (basis is None or basis.orthonormal):
        return operator.after(samples, coefficients)
    return operator @ on_rows((operator.shape[1], len(scale)), samples, coefficients)


def on_rows(shape: tuple[int, int], forward: Any, adjoint: Any) -> Any:
    """A `LinearOperator` from two functions that transform each row of an array."""
    return LinearOperator(
        shape,
        matvec=lambda x: forward(x.reshape(1, -1))[0],
        rmatvec=lambda y: adjoint(y.reshape(1, -1))[0],
        matmat=lambda x: forward(x.T).T,
        rmatmat=lambda y: adjoint(y.T).T,
        dtype=np.float64,
    )
