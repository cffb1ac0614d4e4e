"""What fusion does once the windows stand end to end: name faults, and fill what is missing."""

import numpy as np
import scipy

from csnet.reading.recording import listed
from csnet.results.plans import Plan
from fusion.recordings.faults import examined
from fusion.recordings.filling import fill
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Mask, runs

NAMED = 21  # runs, of which a note shows all but one
NEAR = 33  # samples


def complete(
    plan: Plan, profile: Profile | None, signals: Floats, std: Floats, start: int, predicted: bool
) -> tuple[Mask, list[str]]:
    """Fill `signals` and `std` in place. Gives the samples that were filled, and what there is to say.

    Unless the decoder is the `predicted` one, a large error says nothing of the signals.
    """
    missing, notes = np.isnan(signals), []
    std[missing] = np.nan
    if profile and signals.size:
        known = np.count_nonzero(~np.isnan(std), axis=1)
        squares = np.array([np.nansum(np.square(row)) for row in std])
        noise = np.where(known, squares / np.maximum(known, 1), plan.predicted_mse)
        usual = plan.predicted_mse if predicted else np.full(len(noise), np.inf)
        faulty, left = examined(profile, signals, std, noise, usual)
        if missing.any():
            fill(profile, signals, std, noise, faulty)
        spans = [
            f"{first + start:,} to {stop + start - 1:,}"
            for _, first, stop in zip(*runs(left[None]), strict=True)
        ]
        notes += [f"The signals have left the model, so fit it again: samples {listed(spans)}."] * len(
            spans[:1]
        )
        notes += _note(
            "Unlike the other sensors and its training, so perhaps at fault", plan, _joined(faulty), start
        )
    empty = np.isnan(signals)
    notes += _note("Missing, and filled in", plan, missing & ~empty, start)
    return missing & ~empty, notes + _note("Missing, and left empty", plan, empty, start)


def _joined(mask: Mask) -> Mask:
    """With runs that are near each other as one."""
    return mask | scipy.ndimage.binary_closing(mask, np.ones((1, NEAR), bool)) if mask.any() else mask


def _note(what: str, plan: Plan, mask: Mask, start: int) -> list[str]:
    places = [
        f"sensor {plan.names[k]}, samples {first + start:,} to {stop + start - 1:,}" if index < NAMED else ""
        for index, (k, first, stop) in enumerate(
            zip(*runs(mask.any(axis=tuple(range(2, mask.ndim)))), strict=True)
        )
    ]
    return [f"{what}: {listed(places, '; ')}."] if places else []
