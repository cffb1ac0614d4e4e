"""Users' own measurement matrices and measurements, from NumPy and MATLAB files."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csnet.reading.binary import load_arrays, load_matlab
from csnet.reading.inputs import reading
from csnet.reading.recording import check_size, listed
from sensors.errors import InputError

Arrays = list[NDArray[Any]]


def read_measurements(path: str | Path) -> tuple[Arrays, Arrays]:
    """One matrix and one vector for each sensor. A shared matrix is the same object each time."""
    path = Path(path)
    with reading(path):
        if path.suffix.lower() not in (".npz", ".mat"):
            raise InputError("expected a .npz or .mat file")
        variables = load_arrays(path) if path.suffix.lower() == ".npz" else load_matlab(path)
        matrices, matrix_numbers = _find(variables, "matrices", "A")
        vectors, vector_numbers = _find(variables, "measurements", "y")
        if matrix_numbers and vector_numbers and matrix_numbers != vector_numbers:
            raise InputError(f"matrices are numbered {matrix_numbers}, but measurements {vector_numbers}")
        if len(vectors) > 1 and any(vector.size != max(vector.shape, default=1) for vector in vectors):
            raise InputError("each sensor's measurements must be one vector")
        stacked = len(matrices) == 1 and matrices[0].ndim == 3
        groups = [list(matrices[0]), list(np.moveaxis(matrices[0], 2, 0))] if stacked else [matrices]
        fits = [pair for group in groups for ys in _readings(vectors) if (pair := _paired(group, ys))]
        shapes = " and ".join(listed([array.shape for array in arrays]) for arrays in (matrices, vectors))
        if not fits:
            raise InputError(f"expected one measurement for each row of each matrix; got {shapes}")
        if len(fits) > 1:
            raise InputError(
                f"cannot tell which axis counts the sensors in {shapes}; save A1, y1, A2, y2, ..."
            )
        return fits[0]


def _find(variables: dict[str, Any], word: str, letter: str) -> tuple[Arrays, list[int]]:
    """The arrays of that name, or of that name and a number, with their numbers."""
    matches = [m for name in variables if (m := re.fullmatch(rf"(?:{word}|{letter})_?(\d*)", name, re.I))]
    if not matches:
        raise InputError(
            f"nothing is called {word}, {letter} or {letter}1; there are: {listed(list(variables))}"
        )
    matches.sort(key=lambda match: int(match[1] or 0))
    numbers = [int(match[1]) for match in matches if match[1]]
    if len(matches) > 1 and len(set(numbers)) < len(matches):
        raise InputError(
            f"the {word} could be any of {listed([match[0] for match in matches])}; keep one kind"
        )
    arrays = []
    for match in matches:
        value = variables[match[0]]
        cells = value.ravel(order="F") if getattr(value, "dtype", None) == np.dtype(object) else [value]
        arrays += [_dense(cell, match[0]) for cell in cells]
    return arrays, numbers


def _dense(value: Any, name: str) -> NDArray[Any]:
    if hasattr(value, "toarray"):
        check_size(value.shape[0] * value.shape[1])
        value = value.toarray()
    if (array := np.asarray(value)).dtype.kind not in "biufc" or not array.size:
        raise InputError(f"{name} must hold numbers")
    return array


def _readings(vectors: Arrays) -> list[Arrays]:
    """The ways to take the measurements as one vector a sensor."""
    if len(vectors) != 1:
        return [[vector.ravel() for vector in vectors]]
    table = np.atleast_2d(vectors[0].squeeze())
    return [] if table.ndim > 2 else [list(table), list(table.T)][: table.size]


def _paired(matrices: Arrays, vectors: Arrays) -> tuple[Arrays, Arrays] | None:
    matrices = matrices * len(vectors) if len(matrices) == 1 else matrices
    fit = [matrix.shape[:-1] for matrix in matrices] == [vector.shape for vector in vectors]
    return (matrices, vectors) if fit and matrices else None
