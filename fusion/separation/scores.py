"""How close separated sources are to the true ones, once order, scale and offset are undone."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from fusion.dictionaries.coding import dots, unit_rows
from sensors.arrays import Floats, Ints

RESOLUTION = 1e-30  # keeps ratios within 300 dB, and so finite


@dataclass(frozen=True, eq=False)
class SeparationScore:
    """Arrays have one entry for each true source. Ratios are in dB, and noise counts as an artefact.

    Attributes:
        order: which estimate belongs to it.
        sources: that estimate, with the gain and offset that fit best.
        sdr: source to distortion.
        sir: source to interference.
        sar: sources to artefacts.
        mixing_error: the squared distance between the matrices, with unit columns.
    """

    order: Ints
    sources: Floats
    mse: Floats
    psnr: Floats
    sdr: Floats
    sir: Floats
    sar: Floats
    mixing_error: float | None


def score(
    estimates: Floats, truth: Floats, peak: float, mixings: tuple[Floats, Floats] | None
) -> SeparationScore:
    """`mixings` holds the estimated matrix and the true one. No true source may be constant."""
    flat = truth.reshape(len(truth), -1)
    means = flat.mean(axis=1, keepdims=True)
    wanted, found = unit_rows(flat - means), estimates.reshape(flat.shape)
    found = found - found.mean(axis=1, keepdims=True)
    alive = found.any(axis=1)
    found[alive] = unit_rows(found[alive])
    order = linear_sum_assignment(np.abs(wanted @ found.T), maximize=True)[1]
    found = found[order]

    target = dots(found, wanted)[:, None] * wanted
    explained = np.linalg.lstsq(wanted.T, found.T)[0].T @ wanted
    fitted = dots(found, flat - means)[:, None] * found + means
    relative = np.square((fitted - flat) / peak).mean(axis=1)
    return SeparationScore(
        order,
        fitted.reshape(truth.shape),
        mse=relative * peak * peak,
        psnr=-10 * np.log10(relative + RESOLUTION),
        sdr=_ratio(target, found - target),
        sir=_ratio(target, explained - target),
        sar=_ratio(explained, found - explained),
        mixing_error=_distance(*mixings) if mixings else None,
    )


def _ratio(wanted: Floats, unwanted: Floats) -> Floats:
    power, rest = dots(wanted, wanted), dots(unwanted, unwanted)
    return 10 * np.log10(np.maximum(power / (rest + RESOLUTION), RESOLUTION))


def _distance(mixing: Floats, truth: Floats) -> float:
    found, wanted = unit_rows(mixing.T)[:, None], unit_rows(truth.T)
    distances = np.minimum(np.square(found - wanted).sum(axis=2), np.square(found + wanted).sum(axis=2))
    return float(distances[linear_sum_assignment(distances)].sum())
