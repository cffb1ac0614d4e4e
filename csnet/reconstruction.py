"""`reconstruct`: decoding users' own matrices and measurements."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csnet.scenario.schema import Scenario
from csnet.scenario.sections import ROUND_DECODERS, Fusion
from fusion.central import Reconstruction, at_once, in_rounds
from fusion.decoders.task import Options, Statistics
from fusion.methods import method_for
from sensors.arrays import Floats, finite_array, real_array
from sensors.compiled import serial_blas
from sensors.errors import InputError
from sensors.operators.given import Given
from sensors.priors import BernoulliGaussian, Cells, GaussianMixture, Prior
from sensors.steps.protocol import Acquisition


def reconstruct(
    matrices: Any,
    measurements: Any,
    decoder: str = "joint",
    prior: Prior | None = None,
    noise_variance: ArrayLike | None = None,
    **settings: Any,
) -> Reconstruction:
    """Recover K signals of length n from `measurements[k] = matrices[k] @ signals[k] + noise`.

    A matrix is an array, a sparse matrix or a `LinearOperator`; one alone serves all sensors. A `prior` or a
    `noise_variance` (one, or one for each sensor) that is left out is learned from the measurements.
    `settings` are the keys of a scenario's [fusion], and the decoder's own options.
    """
    options = {field.name: settings.pop(field.name) for field in fields(Options) if field.name in settings}
    fusion = Scenario(fusion={"decoder": decoder, "options": dict.fromkeys(options), **settings}).fusion
    matrices, vectors = _pairs(matrices, measurements)
    if not isinstance(prior, Prior | None):
        raise InputError(f"prior: expected one such as csnet.BernoulliGaussian(0.1), not {prior!r}")
    shape = len(vectors), matrices[0].shape[1]
    mixture = None if prior is None else prior.mixture(*shape).mixture(*shape)
    noise = None if noise_variance is None else _noise(noise_variance, len(vectors))
    if fusion.decoder in ROUND_DECODERS:
        return _in_rounds(matrices, vectors, mixture, noise, fusion)
    return at_once(
        fusion.decoder,
        [_dense(matrix, k) for k, matrix in enumerate(matrices)],
        vectors,
        Options(**options),
        Statistics(mixture, noise) if mixture and noise is not None else None,
        lambda: _in_rounds(matrices, vectors, mixture, noise, Fusion()),
    )


def _in_rounds(
    matrices: list[Any],
    vectors: list[Floats],
    prior: GaussianMixture | None,
    noise: Floats | None,
    fusion: Fusion,
) -> Reconstruction:
    with serial_blas():
        given = Given.of(matrices, exact=noise is not None and not noise.all())
    count, n, counts = len(vectors), given.operator.n, np.diff(given.operator.starts)
    guess = BernoulliGaussian(min(0.3 * counts.mean() / n, 0.5), correlation=0.1).mixture(count, n)
    start = prior or guess
    if given.even:
        cells = Cells.of_bands(start.edges)
        power = np.outer(given.column_power.mean(axis=1), np.ones(len(cells.band)))
    else:
        cells, power = Cells.of_positions(start.edges), given.column_power
    data = Acquisition(given.operator, np.concatenate(vectors), cells, power, noise)

    shared = count > 1 and all(matrix is matrices[0] for matrix in matrices)

    def decode(settings: Fusion, start: GaussianMixture, learn: bool) -> Reconstruction:
        for step in ("amp", "vamp") if given.independent and not settings.step else ("vamp",):
            method = replace(method_for(settings, start, counts, step, learn, 1e-4), shared_matrix=shared)
            result = in_rounds(data, start, method, settings.schedule)
            if result.status != "diverged":  # a sample of rows can miss what makes a matrix unfit for AMP
                break
        return result

    if prior is None and (fusion.decoder != "joint" or fusion.learn is False):
        learned = decode(Fusion(), guess, learn=True)
        start, data = learned.prior or guess, replace(data, noise=learned.noise_variance)
    return decode(fusion, start, learn=prior is None)


def _pairs(matrices: Any, measurements: Any) -> tuple[list[Any], list[Floats]]:
    try:
        vectors = [measurements] if np.ndim(measurements[0]) == 0 else list(measurements)
        single = (
            len(matrices.shape) == 2
            if hasattr(matrices, "shape")
            else np.ndim(matrices[0][0]) == 0
            if isinstance(matrices[0], list | np.ndarray)
            else False
        )
        matrices = [matrices] * len(vectors) if single else list(matrices)
    except (TypeError, IndexError, KeyError):
        raise InputError(
            "expected a list of matrices and a list of measurement vectors, one of each a sensor"
        ) from None
    if len(matrices) != len(vectors):
        raise InputError(f"there are {len(matrices)} matrices but {len(vectors)} measurement vectors")
    for k, matrix in enumerate(matrices):
        name = f"sensor {k + 1}'s"
        if not (hasattr(matrix, "matvec") or hasattr(matrix, "tocsr")):
            matrices[k] = matrix = real_array(matrix, f"{name} matrix", 2)
        elif np.dtype(matrix.dtype).kind == "c":
            raise InputError(f"{name} matrix: complex values are not supported")
        vector = finite_array(vectors[k], f"{name} measurements")
        vectors[k] = vector = vector[:, 0] if vector.shape[1:] == (1,) else vector
        if vector.shape != matrix.shape[:1] or 0 in matrix.shape:
            raise InputError(
                f"{name} matrix has shape {matrix.shape}, but its measurements have {vector.shape}"
            )
        if matrix.shape[1] != matrices[0].shape[1]:
            raise InputError(
                f"{name} matrix has {matrix.shape[1]} columns, but sensor 1's has {matrices[0].shape[1]}"
            )
    return matrices, vectors


def _noise(noise_variance: ArrayLike, count: int) -> Floats:
    noise = finite_array(noise_variance, "noise_variance")
    if noise.shape not in ((), (count,)) or (noise < 0).any():
        raise InputError(f"noise_variance: should be one number or {count}, none of them negative")
    return np.full(count, noise)


def _dense(matrix: Any, index: int) -> Floats:
    if not isinstance(matrix, np.ndarray):
        matrix = (matrix.T @ np.eye(matrix.shape[0])).T
    view = finite_array(matrix, f"sensor {index + 1}'s matrix").view()
    view.flags.writeable = False
    return view
