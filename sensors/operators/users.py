"""Users' own matrices: taking them in, and finding out what kind they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from sensors.arrays import Floats, Ints, edges_of, finite_array, real_array
from sensors.compiled import in_threads, kernel
from sensors.errors import InputError
from sensors.operators.base import Operator
from sensors.operators.sixteen_bit import RANGE, SixteenBit
from sensors.operators.stack import Stack
from sensors.operators.stored import Stored

SAMPLED_ROWS = 32
PROBES = 64  # random products, from which an operator's column norms are estimated
LARGE = 4_000_000  # entries, from which a round waits for memory rather than for the cache
LARGEST_CODE = 2**15 - 1


def usable(matrix: Any, name: str, dense: bool) -> Any:
    """An array, or unless `dense`, a sparse matrix or an operator whose adjoint has passed a dot test."""
    if not (hasattr(matrix, "matvec") or hasattr(matrix, "tocsr")):
        return real_array(matrix, name, 2)
    if np.dtype(getattr(matrix, "dtype", float)).kind == "c":
        raise InputError(f"{name}: complex values are not supported")
    if hasattr(matrix, "tocsr"):
        return matrix.toarray() if dense else matrix.tocsr().astype(float)
    # SciPy would hand columns to a function that may take only vectors.
    operator = LinearOperator(
        matrix.shape, lambda x: matrix.matvec(x.ravel()), lambda r: matrix.rmatvec(r.ravel()), dtype=float
    )
    _dot_test(operator, name)
    m = matrix.shape[0]
    return np.array([operator.rmatvec(np.eye(1, m, row)[0]) for row in range(m)]) if dense else operator


def _dot_test(operator: Any, name: str) -> None:
    (m, n), random = operator.shape, np.random.default_rng(0)
    x, r = random.standard_normal(n), random.standard_normal(m)
    try:
        forward, adjoint = operator.matvec(x), operator.rmatvec(r)
    except (NotImplementedError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name}: needs a matvec from {n} values to {m}, and its adjoint rmatvec ({error})"
        ) from None
    forward, adjoint = finite_array(forward, name), finite_array(adjoint, name)
    if abs(r @ forward - x @ adjoint) > 1e-4 * np.linalg.norm(forward):  # each side is about that norm
        raise InputError(
            f"{name}: rmatvec is not the adjoint of matvec: for random x and r, "
            f"r'(A x) = {r @ forward:.4g} but x'(A' r) = {x @ adjoint:.4g}"
        )


def without_copies(matrices: Sequence[Any]) -> list[Any]:
    """Equal matrices as one object, which is how a shared one is known."""
    distinct: dict[bytes, list[Any]] = {}

    def first(matrix: Any) -> Any:
        dense = isinstance(matrix, np.ndarray)
        mark = matrix[0] if dense else matrix @ np.random.default_rng(0).standard_normal(matrix.shape[1])
        alike = distinct.setdefault(mark.astype(float).tobytes(), [])
        for other in alike:
            if other is matrix or not dense or np.array_equal(other, matrix):
                return other
        alike.append(matrix)
        return matrix

    return [first(matrix) for matrix in matrices]


def taken_in(matrices: Sequence[Any], exact: bool = True) -> tuple[Operator, Floats, bool]:
    """Real 2-D arrays or `LinearOperator`s as one operator; its columns' squared norms (sensors, n); and
    whether its entries look independent, as AMP assumes.

    Unless `exact` recovery is expected, large arrays start out in 16 bits.
    """
    if not all(isinstance(matrix, np.ndarray) for matrix in matrices):
        power: Floats = np.array([_column_power(matrix) for matrix in matrices])
        _refuse_unusable(power)
        return Stack([aslinearoperator(matrix) for matrix in matrices]), power, False
    counts, random = np.array([len(matrix) for matrix in matrices]), np.random.default_rng(0)
    samples = [
        a[random.choice(len(a), min(len(a), SAMPLED_ROWS), replace=False)].astype(float) for a in matrices
    ]
    operator: Operator | None = None
    if not exact and counts.sum() * matrices[0].shape[1] >= LARGE:
        with np.errstate(all="ignore"):
            steps = RANGE * np.sqrt([np.square(rows).mean() for rows in samples]) / LARGEST_CODE
        if ((steps > 1e-12) & (steps < 1e6)).all():
            codes, power, fits = _copied(matrices, np.int16, steps)
            if fits and even(power, counts):
                operator = SixteenBit(
                    codes, steps, lambda: _copied(matrices, np.float32, np.ones(len(steps)))[0]
                )
    if operator is None:
        operator, power, _ = _copied(matrices, np.float32, np.ones(len(counts)))
    return operator, power, all(map(_like_chance, samples, counts, power, strict=True))


def mean_column_power(matrix: Any) -> float:
    """For an operator, estimated from a few random products."""
    m, n = matrix.shape
    if isinstance(matrix, np.ndarray):
        return float(np.square(matrix, dtype=float).sum() / n)
    return float(
        np.square(matrix.rmatmat(np.random.default_rng(0).choice([-1.0, 1.0], (m, 16)))).sum() / 16 / n
    )


def _column_power(matrix: Any) -> Floats:
    """For an operator, estimated; and as one number if the columns differ by no more than the estimates."""
    if not hasattr(matrix, "matvec"):
        return np.asarray((matrix.power(2) if hasattr(matrix, "tocsr") else matrix**2.0).sum(axis=0)).ravel()
    m, random = matrix.shape[0], np.random.default_rng(0)
    power = (
        np.asarray(sum(matrix.rmatvec(random.choice([-1.0, 1.0], m)) ** 2 for _ in range(PROBES))) / PROBES
    )
    return (
        np.full(len(power), power.mean())
        if even(power[None], np.array([1 / (1 / PROBES + 1 / m)]))
        else power
    )


def even(power: Floats, counts: Ints) -> bool:
    """Whether each sensor's column norms differ by no more than those of a Gaussian matrix."""
    return bool(power.all() and (power.var(axis=1) <= 2.5 / counts * power.mean(axis=1) ** 2).all())


def _copied(matrices: Sequence[Floats], dtype: type, steps: Floats) -> tuple[Stored, Floats, bool]:
    """In multiples of `steps`; also the columns' powers, and whether every entry fitted 16 bits."""
    starts, n = edges_of([len(matrix) for matrix in matrices]), matrices[0].shape[1]
    entries, power, beyond = (
        np.empty((starts[-1], n), dtype),
        np.zeros((len(matrices), n)),
        np.zeros(len(matrices)),
    )

    def take_in(sensors: Sequence[int]) -> None:
        for k in sensors:
            source = np.ascontiguousarray(
                matrices[k], np.float32 if matrices[k].dtype == np.float32 else float
            ).view()
            source.flags.writeable = False  # one compiled form then serves read-only arrays and the others
            beyond[k] = _copy(
                source, 1 / steps[k], dtype is np.int16, entries[starts[k] : starts[k + 1]], power[k]
            )

    in_threads(take_in, range(len(matrices)), entries.size)
    _refuse_unusable(power)
    return Stored(entries, starts), power, not beyond.any()


@kernel
def _copy(source: Floats, gain: float, whole: bool, entries: Floats, power: Floats) -> int:
    beyond = 0
    for a in range(len(source)):
        row, copy = source[a], entries[a]
        for i in range(len(row)):
            value = np.float64(row[i])
            power[i] += value * value
            beyond += 1 if abs(value * gain) > LARGEST_CODE else 0
            copy[i] = np.rint(value * gain) if whole else value * gain
    return beyond


def _refuse_unusable(power: Floats) -> None:
    for k, largest in enumerate(power.max(axis=1)):
        if not np.isfinite(largest):
            raise InputError(f"sensor {k + 1}'s matrix: contains NaN or infinity")
        if largest and not 1e-50 < largest < 1e50:
            raise InputError(f"sensor {k + 1}'s matrix: rescale it to entries between 1e-25 and 1e25")


def _like_chance(sample: Floats, m: int, power: Floats) -> bool:
    """Whether a sample of rows has about the equal lengths and the small overlaps that chance gives."""
    used = np.count_nonzero(power)
    if m < 2 or not used:
        return False
    rows = sample * np.divide(m / used, power, where=power > 0, out=np.zeros(len(power))) ** 0.5
    gram = rows @ rows.T
    overlaps = np.square(gram[np.triu_indices(len(rows), 1)]).mean()
    return bool(m * overlaps + gram.diagonal().var() < 1.3 * m / used + 0.05)
