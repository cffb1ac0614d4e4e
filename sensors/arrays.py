"""Array types, and the check that users' arrays pass on the way in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sensors.errors import InputError

Floats = NDArray[np.floating[Any]]  # signals, measurements and matrices may also be complex
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def number_array(
    values: ArrayLike, name: str, dimensions: int | None = None, real: bool = True
) -> NDArray[Any]:
    """`values` as an array of numbers, not copied if it is one already."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name}: rows differ in length") from None
    if real and array.dtype.kind == "c":
        raise InputError(f"{name}: complex values are not supported")
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name}: expected numbers, got {array.dtype}")
    if dimensions is not None and array.ndim != dimensions:
        raise InputError(f"{name}: expected {dimensions} dimensions, got shape {array.shape}")
    return array


def finite_array(values: ArrayLike, name: str, dimensions: int | None = None, real: bool = True) -> Floats:
    """`values` as finite numbers of double precision in C order. The caller must not write to the result."""
    array = doubled(number_array(values, name, dimensions, real))
    if not np.isfinite(array).all():
        raise InputError(f"{name}: contains NaN or infinity")
    return array


def doubled(array: NDArray[Any]) -> Floats:
    return np.asarray(array, complex if np.iscomplexobj(array) else float, order="C")


def shaped(values: Any, shape: tuple[int, ...], name: str, real: bool = True) -> Floats:
    """What a user's function has returned, as `finite_array` gives it."""
    array = finite_array(values, name, real=real)
    if array.shape != shape:
        raise InputError(f"{name}: should have shape {shape}, not {array.shape}")
    return array if real else array.astype(complex)


def edges_of(sizes: ArrayLike) -> Ints:
    """Where consecutive runs of these sizes begin, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def row_squares(rows: Floats) -> Floats:
    return np.ascontiguousarray(np.einsum("ij,ij->i", rows.conj(), rows).real)


def squares(values: Floats) -> Floats:
    """Of the magnitudes."""
    return np.asarray((values * values.conj()).real)


def energy_of(values: Floats) -> float:
    return float(np.vdot(values, values).real)


def whole(value: object, name: str, least: int, most: float = np.inf) -> int:
    """A user's count, checked."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        allowed = f"from {least} to {most}" if most < np.inf else f"of at least {least}"
        raise InputError(f"{name}: expected a whole number {allowed}, got {value!r}")
    return int(value)


def runs(mask: Mask) -> tuple[Ints, Ints, Ints]:
    """Each run of true entries' row, its start and its stop."""
    rows, edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    return rows[::2], edges[::2], edges[1::2]
