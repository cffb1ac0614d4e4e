"""Setting up a coder on the node, by trying it on training windows."""

from dataclasses import replace
from typing import Any

import numpy as np

from csnet.model.model import Model
from csnet.model.windows import typical
from csnet.reading.recording import numbered
from csnet.results.plans import Plan
from fusion.recordings.profile import Profile
from fusion.recordings.profiling import fit_profile
from sensors.arrays import Floats
from sensors.coders.coders import CODERS, OCTAVE, Coder, Transform
from sensors.compiled import mapped
from sensors.errors import InputError
from sensors.frames import Framing
from sensors.gaps import without_gaps

TRIED_VALUES = 400_000  # in the windows on which a coder is tried, unless two have more
PASS = 50  # array entries that are as much work as coding one value
NOISE_PEAK = 4  # deviations
CUTS = 4  # of a window's packets, that stand for all


def coded(
    model: Model, training: Floats, budget: float | None, lost: Floats, missing_mse: Floats | None
) -> Model:
    """With a coder that keeps to the plan's targets or, if it has none, to a mean `budget` in bytes.

    A packet is `lost` with this chance, and samples that do not arrive then have the error `missing_mse`.
    """
    plan, profile = model.plan, model.profile
    windows = list(typical(training, plan.n, plan.n, _tried(training, plan.n)))
    assert profile
    if plan.target_max_error is not None:
        plan = replace(
            plan,
            target_max_error=np.where(plan.target_max_error > 0, plan.target_max_error, profile.rounding),
        )
    framing, notes = model.encoder.framing, plan.notes

    def tried(rmse: Floats | None) -> tuple[Coder, Floats]:
        return _tuned(_limited(CODERS[str(plan.matrix)], profile, plan, rmse), windows, framing)

    rmse = plan.target_rmse
    if budget:
        low, high = np.log(profile.rounding.min()), np.log(2 * profile.energy.max() ** 0.5)
        if (least := tried(np.full(len(plan.names), np.exp(high)))[0].traffic.sum()) > budget:
            raise InputError(f"allocation.bytes: {budget:g} are too few; the least is {np.ceil(least):.0f}")
        for _ in range(12):
            cheap = (
                tried(np.full(len(plan.names), np.exp(middle := (low + high) / 2)))[0].traffic.sum() <= budget
            )
            low, high = (low, middle) if cheap else (middle, high)
        rmse = np.full(len(plan.names), np.exp(high))
        notes = [
            *notes,
            f"The bytes are a mean over training windows. Each window keeps to an RMSE of {rmse[0]:.3g}.",
        ]
    coder, mse = tried(rmse)
    if missing_mse is not None:
        mse = np.mean([_after_losses(coder, own, framing, lost, missing_mse) for own in windows], axis=0)
    mse += plan.noise_variance
    plan = replace(
        plan,
        predicted_mse=mse,
        predicted_history=mse.mean(keepdims=True),
        bytes=round(coder.traffic.sum()),
        notes=notes,
    )
    return replace(model, plan=plan, coder=coder)


def transform_bytes(
    profile: Profile | None, training: Floats, signals: Floats, mse: Floats, framing: Framing
) -> float:
    """A window's mean bytes of transform coding, where it leaves these `signals` the same total error."""
    n, none = framing.length, np.full(len(mse), np.inf)
    firsts = np.linspace(0, signals.shape[1] - n, _tried(signals, n)).astype(int)
    windows = [signals[:, first : first + n] for first in firsts]
    if not profile:
        rows = np.array([without_gaps(window) for window in windows])
        profile = fit_profile(
            numbered(len(mse)), np.hstack(windows), rows - rows.mean(2, keepdims=True), len(rows)
        )
    mse = np.maximum(np.nan_to_num(mse), profile.rounding**2)
    usual = list(typical(training, n, n, _tried(training, n))[:2])
    coder = _tuned(_coder(Transform, profile, np.sqrt(mse), none, none), usual, framing)[0]
    for _ in range(4):  # a node stays below its limit, and far below it in a quiet window
        coder, reached = _measured(coder, windows, framing)
        if (room := float(mse.sum()) / max(float(reached.sum()), 1e-300)) < 1.03:
            break
        coder = replace(coder, rmse=coder.rmse * min(room, 4.0) ** 0.5)
    return float(coder.traffic.sum())


def _tried(samples: Floats, n: int) -> int:
    """So many windows."""
    return min(-(-samples.shape[1] // n), max(TRIED_VALUES // (len(samples) * n), 2))


def _limited(kind: type[Coder], profile: Profile, plan: Plan, rmse: Floats | None) -> Coder:
    """A node cannot see its own noise, so it leaves room for it."""
    none, noise = np.full(len(plan.names), np.inf), plan.noise_variance
    nmse = none if rmse is not None or plan.target is None else plan.target
    rmse, greatest = (none if limit is None else limit for limit in (rmse, plan.target_max_error))
    return _coder(
        kind,
        profile,
        np.sqrt(np.maximum(rmse**2 - 1.2 * noise, rmse**2 / 10)),
        np.maximum(nmse - 1.2 * noise / profile.energy, nmse / 10),
        np.maximum(greatest - NOISE_PEAK * np.sqrt(noise), greatest / 3),
    )


def _coder(kind: type[Coder], profile: Profile, rmse: Floats, nmse: Floats, greatest: Floats) -> Coder:
    sizes = 0.8 * np.sqrt(profile.variances)
    if kind is not Transform:
        sizes = np.column_stack(
            [sizes[:, 0] / profile.n**0.5, np.outer(profile.changes, np.ones(profile.n - 1))]
        )
    step = np.min([4 * rmse, 4 * np.sqrt(nmse * profile.energy), greatest], axis=0)
    codes = np.rint(OCTAVE * np.log2(np.maximum(step / profile.resolution, 1))).astype(np.int64)
    return kind(profile.offsets, profile.resolution, codes, sizes, rmse, nmse, greatest, 0 * step)


def _tuned(coder: Coder, windows: list[Floats], framing: Framing) -> tuple[Coder, Floats]:
    """With the steps that are usual in these windows."""
    rows = ((without_gaps(window - coder.offsets[:, None]), np.isnan(window)) for window in windows)
    codes = [coder.search(*window, 0, coder.styles[0])[0] for window in rows]
    return _measured(replace(coder, codes=np.sort(codes, axis=0)[len(codes) // 2]), windows, framing)


def _measured(coder: Coder, windows: list[Floats], framing: Framing) -> tuple[Coder, Floats]:
    """With its traffic in these windows. Also each sensor's mean squared error there."""

    def tried(number: int) -> list[Any]:
        payloads = coder.payloads(window := windows[number], number * framing.length, 0, framing)
        errors = np.nansum(np.square(coder.unpack(payloads, framing)[0] - window), axis=1)
        return [[sum(map(len, own)) for own in payloads], errors, np.count_nonzero(~np.isnan(window), axis=1)]

    sizes, errors, counts = np.sum(
        mapped(tried, range(len(windows)), PASS * windows[0].size * len(windows)), axis=0
    )
    return replace(coder, traffic=sizes / len(windows)), errors / np.maximum(counts, 1)


def _after_losses(
    coder: Coder, window: Floats, framing: Framing, lost: Floats, missing_mse: Floats
) -> Floats:
    """Each sensor's mean squared error, where a window decodes up to its first lost packet."""
    payloads, counts = coder.payloads(window, 0, 0, framing), np.count_nonzero(~np.isnan(window), axis=1)

    def mse(arriving: list[list[bytes]]) -> Floats:
        samples, _, missing = coder.unpack(arriving, framing)
        squares = np.where(missing & ~np.isnan(window), missing_mse[:, None], np.square(samples - window))
        return np.asarray(np.nansum(squares, axis=1) / np.maximum(counts, 1))

    decay = np.log1p(-np.clip(lost, 1e-12, 1 - 1e-12))
    harmed = -np.expm1(decay * [len(own) for own in payloads])
    firsts = (np.log1p(-np.outer(np.arange(0.5, CUTS) / CUTS, harmed)) / decay).astype(int)
    cut = [mse([own[:first] for own, first in zip(payloads, row, strict=True)]) for row in firsts]
    return np.asarray((1 - harmed) * mse(payloads) + harmed * np.mean(cut, axis=0))
