"""Defaults for the rounds, and the fusion centre that goes with a method."""

from typing import Any

import numpy as np

from fusion.beliefs import Combiner, Posterior, Relay
from fusion.decoders.names import OPTIONS
from fusion.schedules import SCHEDULES, Schedule
from sensors.arrays import Floats, Ints
from sensors.denoisers.minimax import minimax
from sensors.method import Method
from sensors.priors import Cells, GaussianMixture

STEADY = 400  # measurements beyond the support size in every sensor, from which AMP needs no damping


def round_limit(n: int) -> int:
    """Fewer for very long signals, since a lazily drawn matrix grows with every round."""
    return min(max(10**8 // n, 100), 500)


def method_for(
    settings: Any, prior: GaussianMixture, counts: Ints, step: str, learn: bool, target: float
) -> Method:
    """`settings` has the keys of a scenario's [fusion]; `step` and `learn` hold where it leaves them open.

    A decoder that does not run in rounds gets the joint one's method, from which it may ask for statistics.
    """
    step, decoder = settings.step or step, "joint" if settings.decoder in OPTIONS else settings.decoder
    return Method(
        decoder=decoder,
        step=step,
        damping=settings.damping or _damping(step, prior, counts),
        finish=settings.finish,
        learn=decoder == "joint" and (learn if settings.learn is None else settings.learn),
        tolerance=settings.tolerance,
        max_rounds=settings.max_rounds or round_limit(prior.n),
        target=0.0 if decoder == "sequential" else target,
        thresholds=_thresholds(decoder, prior, counts),
    )


def _damping(step: str, prior: GaussianMixture, counts: Ints) -> float:
    sparse = prior.weights.shape[1] == 1
    if step == "vamp":
        return 0.8 if sparse else 0.7
    return 1.0 if sparse and counts.min() >= STEADY + prior.sparsity @ np.diff(prior.edges) else 0.85


def _thresholds(decoder: str, prior: GaussianMixture, counts: Ints) -> Floats | None:
    """The minimax ones. A prior without zeros counts as the densest that could be recovered."""
    if not decoder.endswith("-threshold"):
        return None
    sparsity = prior.sparsity
    if sparsity @ prior.shares > 0.99:
        sparsity = np.full(len(sparsity), min(counts.mean() / prior.n, 1) / 4)
    together = len(counts) if decoder == "group-threshold" else 1
    return np.array([minimax(float(chance), together)[1] for chance in sparsity])


def centre_for(method: Method, schedule: str, weights: Floats, cells: Cells) -> tuple[Combiner, Schedule]:
    combiner = Posterior(weights, cells, method.learn) if method.pools else Relay()
    return combiner, SCHEDULES["sequential" if method.decoder == "sequential" else schedule]()
