"""`reconstruct`: decoding users' own matrices and measurements."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from scipy.special import ndtri

from csnet.priors import own_prior
from csnet.scenario.schema import Scenario
from fusion.decoders.base import Received
from fusion.decoders.columns import Data
from fusion.decoders.table import DECODERS, DEFAULT
from fusion.reconstruction import Reconstruction
from sensors.arrays import Floats, Ints, edges_of, finite_array, number_array
from sensors.errors import InputError
from sensors.likelihoods import Gaussian
from sensors.measurements import UsersMeasurements
from sensors.operators.users import usable, without_copies
from sensors.priors.mixture import BernoulliGaussian, Prior
from sensors.quantiser import Quantised
from sensors.steps.linear import DIRECT_ENTRIES

__all__ = ["Data", "Reconstruction", "reconstruct"]

OPTIONS = {name for kind in DECODERS.values() if kind.needs_upload for name in kind.model_fields}


def reconstruct(
    matrices: Any,
    measurements: Any,
    decoder: Any = DEFAULT,
    prior: Prior | None = None,
    noise_variance: ArrayLike | None = None,
    *,
    thresholds: Any = None,
    keep_traces: bool = False,
    **settings: Any,
) -> Reconstruction:
    """Recover K signals of length n from `measurements[k] = matrices[k] @ signals[k] + noise`.

    Args:
        matrices: K arrays, sparse matrices or `LinearOperator`s of shape (m_k, n). One may serve all.
            If they or the measurements are complex, so are the signals.
        measurements: K vectors of length m_k, or an array (m, K). Masked ones are left out.
        decoder: a name, your own function of a `csnet.Data`, or `module:name`.
        prior: such as `BernoulliGaussian(0.1)`. Default: learned from the measurements.
        noise_variance: one, or one for each sensor. Default: learned.
        thresholds: of the quantiser, if the measurements only tell its cell: 0 for signs, a rising list, or
            one list for each sensor. A measurement is then any value in its cell, the lower edge included.
        keep_traces: keep the estimates after every step of the rounds, as `traces`.
        settings: the keys of a scenario's [fusion], such as `denoiser`, and the decoder's own options.

    Returns:
        The `signals` (K, n), and how the decoder ended.
    """
    options = {name: settings.pop(name) for name in OPTIONS & settings.keys()}
    chosen = Scenario(fusion={"decoder": decoder, "options": options, **settings}).fusion.made()
    matrices, vectors = _pairs(matrices, measurements)
    count, n, starts = len(vectors), matrices[0].shape[1], edges_of([len(vector) for vector in vectors])
    real = np.isrealobj(vectors[0])
    guess = BernoulliGaussian(min(0.3 * starts[-1] / count / n, 0.5), correlation=0.1 * real)
    mixture = guess.mixture(count, n) if prior is None else own_prior(prior, "prior", count, n)
    lacking = {
        f"the decoder {decoder}": chosen.needs_real,
        "thresholds": thresholds is not None,
        "a correlated prior": mixture.rank,
    }
    if not real and (what := next(filter(lacking.get, lacking), None)):
        raise InputError(f"complex values cannot go with {what}")
    noise = None if noise_variance is None else _noise(noise_variance, count)
    data = UsersMeasurements(matrices, Gaussian(np.concatenate(vectors), starts, noise), mixture.edges)
    if thresholds is not None:
        data.likelihood = _quantised(
            data.likelihood, thresholds, data.expected_square(mixture), prior is not None
        )
    steps: list[Floats] = []

    def watch(when: tuple[int, int], estimates: Floats) -> None:
        steps[len(steps) * any(when) :] = [estimates.copy()]  # another method starts again from (0, 0)

    found = chosen.decode(Received(data, mixture, prior is not None, watch=watch if keep_traces else None))
    if not keep_traces:
        return found
    last = [] if steps and np.array_equal(steps[-1], found.signals) else [found.signals]
    return replace(found, traces=np.array(steps + last))


def _pairs(matrices: Any, measurements: Any) -> tuple[list[Any], list[Floats]]:
    matrices, vectors = _by_sensor(matrices, measurements)
    # Whatever fits is made an array, so that how it was stored changes nothing.
    sizes = [math.prod(getattr(matrix, "shape", ())) for matrix in matrices]
    dense, made = max(sizes) <= DIRECT_ENTRIES and sum(sizes) <= 5 * DIRECT_ENTRIES, {}
    real = not any(map(_is_complex, [*matrices, *vectors]))
    for k, given in enumerate(list(matrices)):
        name = f"sensor {k + 1}'s"
        if id(given) not in made:
            made[id(given)] = usable(given, f"{name} matrix", dense, real)
        matrix, vector = made[id(given)], number_array(vectors[k], f"{name} measurements", real=real)
        vector = vector[:, 0] if vector.shape[1:] == (1,) else vector
        if vector.shape != matrix.shape[:1] or 0 in matrix.shape:
            raise InputError(
                f"{name} matrix has shape {matrix.shape}, but its measurements have {vector.shape}"
            )
        if k and matrix.shape[1] != matrices[0].shape[1]:
            raise InputError(
                f"{name} matrix has {matrix.shape[1]} columns, but sensor 1's has {matrices[0].shape[1]}"
            )
        if np.ma.is_masked(given) or np.ma.is_masked(vectors[k]):
            masked = np.ma.getmaskarray(vectors[k]).ravel()
            masked = masked | (np.ma.getmaskarray(given).any(axis=1) if np.ma.is_masked(given) else False)
            if masked.all():
                raise InputError(f"{name} measurements are all masked; leave that sensor out")
            matrix, vector = _rows(matrix, np.flatnonzero(~masked)), vector[~masked]
        vector = finite_array(vector, f"{name} measurements", real=real)
        matrices[k], vectors[k] = matrix, vector if real else vector.astype(complex)
    return without_copies(matrices), vectors


def _is_complex(values: Any) -> bool:
    try:
        return np.iscomplexobj(values)
    except ValueError:  # ragged, which is told later
        return False


def _by_sensor(matrices: Any, measurements: Any) -> tuple[list[Any], list[Any]]:
    try:
        if hasattr(matrices, "shape"):
            single = len(matrices.shape) == 2
        else:
            single = isinstance(matrices[0], list | np.ndarray) and np.ndim(matrices[0][0]) == 0
        matrices = [matrices] if single else list(matrices)
        if hasattr(measurements, "shape"):
            measurements = measurements if np.ma.isMA(measurements) else np.asarray(measurements)
            rows = matrices[0].shape[0] if hasattr(matrices[0], "shape") else len(matrices[0])
            if measurements.ndim == 2 and measurements.shape[0] == rows != measurements.shape[1]:
                measurements = measurements.T  # a column for each sensor
        vectors = [measurements] if np.ndim(measurements[0]) == 0 else list(measurements)
    except TypeError, IndexError, KeyError:
        raise InputError(
            "expected a list of matrices and a list of measurement vectors, one of each a sensor"
        ) from None
    if not single and len(matrices) != len(vectors):
        raise InputError(f"there are {len(matrices)} matrices but {len(vectors)} measurement vectors")
    return matrices * len(vectors) if single else matrices, vectors


def _rows(matrix: Any, kept: Ints) -> Any:
    if not hasattr(matrix, "matvec"):
        return matrix[kept]
    return aslinearoperator(sparse.eye_array(matrix.shape[0], format="csr")[kept]) @ matrix


def _quantised(given: Gaussian, thresholds: Any, expected: Floats, known: bool) -> Quantised:
    count = len(given.counts)
    each = (
        thresholds if np.iterable(thresholds) and all(map(np.iterable, thresholds)) else [thresholds] * count
    )
    lists = [finite_array(own, "thresholds").ravel() for own in each]
    if len(lists) != count or any(not len(own) or (np.diff(own) <= 0).any() for own in lists):
        raise InputError(f"thresholds: should be one rising list of numbers, or {count} such lists")
    cells = [np.searchsorted(own, y, side="right") for own, y in zip(lists, given.vectors, strict=True)]
    if stuck := [k + 1 for k, own in enumerate(cells) if not np.ptp(own)]:
        raise InputError(
            f"thresholds: all of sensor {stuck[0]}'s measurements lie in one cell; give signs as -1 and 1"
        )
    guess, bounds = expected + (0 if given.noise is None else given.noise), []
    for k, (own, cell) in enumerate(zip(lists, cells, strict=True)):
        crossed = own[cell.min() : cell.max()]  # the others say little of the scale
        own, cell = (crossed, cell - cell.min()) if len(crossed) == 1 else (own, cell)
        offset = ndtri((cell == 0).mean())  # of a single threshold, in deviations
        if len(own) > 1:
            guess[k] = np.square(crossed).mean()
        elif not known and offset * np.sign(own[0]) > 4 / len(cell) ** 0.5:
            guess[k] = (own[0] / offset) ** 2
        elif not known:  # too near zero to give a scale
            own = np.zeros(1)
        bounds.append(np.concatenate([[-np.inf], own, [np.inf]])[[cell, cell + 1]])
    low, high = np.concatenate(bounds, axis=1)
    return Quantised.of(low, high, given.starts, given.noise, guess)


def _noise(noise_variance: ArrayLike, count: int) -> Floats:
    noise = finite_array(noise_variance, "noise_variance")
    if noise.shape not in ((), (count,)) or (noise < 0).any():
        raise InputError(f"noise_variance: should be one number or {count}, none of them negative")
    return np.full(count, noise)
