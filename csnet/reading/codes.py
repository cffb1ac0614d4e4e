"""Numbers that loggers write where they have no reading."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from csnet.reading.recording import Recording, listed
from sensors.arrays import Floats

NINES = [sign * code for code in (999, 999.9, 999.99, 9999, 9999.9, 99999, 999999) for sign in (-1, 1)] + [
    -99,
    -99.9,
    -99.99,
]
APART = 3  # times the range of a sensor's other values


def without_codes(recording: Recording, codes: Sequence[float | str] | None) -> Recording:
    """With gaps for these `codes` or, if it is None, for usual ones that lie far from all else."""
    found: dict[float, list[str]] = {}
    for name, signal in zip(recording.names, recording.values, strict=True):
        for code in (
            _nines(signal) if codes is None else [code for code in codes if not isinstance(code, str)]
        ):
            if count := np.count_nonzero(marked := np.isclose(signal, code, rtol=1e-7, atol=0)):
                signal[marked] = np.nan
                found.setdefault(code, []).append(f"{name} ({count:,})")
    advice = "; signal.missing = [] keeps it" * (codes is None)
    recording.notes.extend(
        f"{code:g} was taken as missing in {listed(who)}{advice}" for code, who in found.items()
    )
    return recording


def _nines(signal: Floats) -> list[float]:
    ends = np.fmin.reduce(signal, axis=None), np.fmax.reduce(signal, axis=None)
    codes = list(compress(NINES, np.isclose(np.vstack(ends), NINES, rtol=1e-7, atol=0).any(axis=0)))
    if ends[0] < 0 and ends[0] % 100 == 0 and np.count_nonzero(signal == ends[0]) > 2:
        codes.append(float(ends[0]))
    if not codes:
        return []
    rest = signal[~np.isnan(signal) & ~np.isclose(signal[..., None], codes, rtol=1e-7, atol=0).any(axis=-1)]
    if not rest.size:
        return codes
    positive = rest.min() >= 0  # so that no negative code can be a reading, however wide the range
    return [
        code
        for code in codes
        if (positive and code < 0 and code in NINES) or np.abs(rest - code).min() > APART * np.ptp(rest) > 0
    ]
