"""Users' own matrices: taking them in, and finding out what kind they are."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from sensors.arrays import (
    Floats,
    Ints,
    doubled,
    energy_of,
    finite_array,
    number_array,
    row_squares,
    squares,
)
from sensors.compiled import kernel, mapped
from sensors.errors import InputError
from sensors.operators.base import Operator
from sensors.operators.products import Products
from sensors.operators.sixteen_bit import SixteenBit, native
from sensors.operators.stack import Stack
from sensors.operators.stored import Stored

SAMPLED_ROWS = 32
PROBES = 64  # random products, from which an operator's column norms are estimated
LARGE = 4_000_000  # entries, from which a round waits for memory rather than for the cache


def usable(matrix: Any, name: str, dense: bool, real: bool = True) -> Any:
    """An array, or unless `dense`, a sparse matrix or an operator whose adjoint has passed a dot test."""
    if not (hasattr(matrix, "matvec") or hasattr(matrix, "tocsr")):
        array = number_array(matrix, name, 2, real)
        return array if real else np.asarray(array, complex)
    dtype = float if real else complex
    if hasattr(matrix, "tocsr"):
        return matrix.astype(dtype).toarray() if dense else matrix.tocsr().astype(dtype)
    # SciPy would hand columns to a function that may take only vectors.
    operator = LinearOperator(
        matrix.shape, lambda x: matrix.matvec(x.ravel()), lambda r: matrix.rmatvec(r.ravel()), dtype=dtype
    )
    _dot_test(operator, name)
    m = matrix.shape[0]
    rows = (operator.rmatvec(np.eye(1, m, row, dtype)[0]) for row in range(m))
    return np.array(list(rows)).conj() if dense else operator


def _dot_test(operator: Any, name: str) -> None:
    (m, n), random = operator.shape, np.random.default_rng(0)
    real = operator.dtype == float
    x, r = (random.standard_normal(size * (2 - real)).view(operator.dtype) for size in (n, m))
    try:
        forward, adjoint = operator.matvec(x), operator.rmatvec(r)
    except (NotImplementedError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name}: needs a matvec from {n} values to {m}, and its adjoint rmatvec ({error})"
        ) from None
    forward, adjoint = finite_array(forward, name, real=real), finite_array(adjoint, name, real=real)
    if abs((left := np.vdot(r, forward)) - (right := np.vdot(adjoint, x))) > 1e-4 * np.linalg.norm(
        forward
    ):  # each side is about that norm
        raise InputError(
            f"{name}: rmatvec is not the adjoint of matvec: for random x and r, "
            f"r'(A x) = {left:.4g} but (A' r)' x = {right:.4g}"
        )


def without_copies(matrices: Sequence[Any]) -> list[Any]:
    """Equal matrices as one object, which is how a shared one is known."""
    distinct: dict[bytes, list[Any]] = {}

    def first(matrix: Any) -> Any:
        dense = isinstance(matrix, np.ndarray)
        mark = matrix[0] if dense else matrix @ np.random.default_rng(0).standard_normal(matrix.shape[1])
        alike = distinct.setdefault(doubled(mark).tobytes(), [])
        for other in alike:
            if other is matrix or not dense or np.array_equal(other, matrix):
                return other
        alike.append(matrix)
        return matrix

    return [first(matrix) for matrix in matrices]


def taken_in(matrices: Sequence[Any], exact: bool = True) -> tuple[Operator, Floats, bool]:
    """2-D arrays or `LinearOperator`s as one operator; its columns' squared norms (sensors, n); and
    whether its entries look independent, as AMP assumes.

    Unless `exact` recovery is expected, large arrays start out in 16 bits.
    """
    if not all(isinstance(matrix, np.ndarray) for matrix in matrices):
        power: Floats = np.array([_column_power(matrix) for matrix in matrices])
        _refuse_unusable(power)
        return Stack([aslinearoperator(matrix) for matrix in matrices]), power, False
    counts = np.array([len(matrix) for matrix in matrices])
    operator: Operator | None = None
    if np.iscomplexobj(matrices[0]):
        _, firsts, which = np.unique(list(map(id, matrices)), return_index=True, return_inverse=True)
        operator = Products([doubled(matrices[k]) for k in firsts], which)
        power = np.array([row_squares(matrix.T) for matrix in operator.matrices])[which]
    elif not exact and counts.sum() * matrices[0].shape[1] >= LARGE and native():
        operator, power = SixteenBit.of(matrices, lambda: _single(matrices)[0])
        operator = operator if np.isfinite(power).all() and even(power, counts) else None
    if operator is None:
        operator, power = _single(matrices)
    _refuse_unusable(power)
    work = 8 * SAMPLED_ROWS * power.size
    return (
        operator,
        power,
        all(mapped(lambda k: _like_chance(matrices[k], power[k]), range(len(power)), work)),
    )


def mean_column_power(matrix: Any) -> float:
    """For an operator, estimated from a few random products."""
    m, n = matrix.shape
    if isinstance(matrix, np.ndarray):
        return float(squares(doubled(matrix)).sum() / n)
    return float(
        squares(matrix.rmatmat(np.random.default_rng(0).choice([-1.0, 1.0], (m, 16)))).sum() / 16 / n
    )


def _column_power(matrix: Any) -> Floats:
    """For an operator, estimated; and as one number if the columns differ by no more than the estimates."""
    if not hasattr(matrix, "matvec"):
        return np.asarray(
            (abs(matrix).power(2) if hasattr(matrix, "tocsr") else abs(matrix) ** 2.0).sum(axis=0)
        ).ravel()
    m, random = matrix.shape[0], np.random.default_rng(0)
    power = (
        np.asarray(sum(squares(matrix.rmatvec(random.choice([-1.0, 1.0], m))) for _ in range(PROBES)))
        / PROBES
    )
    return (
        np.full(len(power), power.mean())
        if even(power[None], np.array([1 / (1 / PROBES + 1 / m)]))
        else power
    )


def even(power: Floats, counts: Ints) -> bool:
    """Whether each sensor's column norms differ by no more than those of a Gaussian matrix."""
    return bool(power.all() and (power.var(axis=1) <= 2.5 / counts * power.mean(axis=1) ** 2).all())


def _single(matrices: Sequence[Floats]) -> tuple[Stored, Floats]:
    room = partial(np.empty, dtype=np.float32)
    return Stored.copied(matrices, room, lambda _, rows, entries: _copy(rows, entries))


@kernel
def _copy(source: Floats, entries: Floats) -> Floats:
    power = np.zeros(source.shape[1])
    for a in range(len(source)):
        row, copy = source[a], entries[a]
        for i in range(len(row)):
            copy[i] = value = np.float64(row[i])
            power[i] += value * value
    return power


def _refuse_unusable(power: Floats) -> None:
    for k, largest in enumerate(power.max(axis=1)):
        if not np.isfinite(largest):
            raise InputError(f"sensor {k + 1}'s matrix: contains NaN or infinity")
        if largest and not 1e-50 < largest < 1e50:
            raise InputError(f"sensor {k + 1}'s matrix: rescale it to entries between 1e-25 and 1e25")


def _like_chance(matrix: Floats, power: Floats) -> bool:
    """Whether a sample of rows has about the equal lengths and the small overlaps that chance gives."""
    m, used = len(matrix), np.count_nonzero(power)
    if m < 2 or not used:
        return False
    rows = doubled(matrix[np.random.default_rng(0).choice(m, count := min(m, SAMPLED_ROWS), replace=False)])
    rows *= np.divide(m / used, power, where=power > 0, out=np.zeros(len(power))) ** 0.5
    gram = rows @ rows.conj().T
    overlaps = (energy_of(gram) - energy_of(lengths := gram.diagonal().real)) / (count * (count - 1))
    return bool(m * overlaps + lengths.var() < 1.3 * m / used + 0.05)
