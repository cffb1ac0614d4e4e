"""All that a group of sensors carries from one round to the next. Arrays have a row for each sensor."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sensors.arrays import Floats, Ints, Mask
from sensors.priors.mixture import GaussianMixture


class PseudoData(NamedTuple):
    """What a linear step gives: the signal plus Gaussian noise of a known precision."""

    mean: Floats  # (sensors, n)
    precision: Floats  # (sensors, groups)
    residual: Floats  # (sensors,): the mean square of what the estimate leaves of the measurements


class Posterior(NamedTuple):
    """What a denoiser gives. An entry's variance is the mean's derivative over the precision."""

    mean: Floats  # (sensors, n)
    variance: Floats  # (sensors, groups): summed over each group


def merged[Rows: tuple[Floats, ...]](old: Rows, active: Ints, new: Rows) -> Rows:
    """`old`, which is used up, with the active sensors' rows replaced."""
    if len(active) == len(old[0]):
        return new
    for array, rows in zip(old, new, strict=True):
        array[active] = rows
    return old


class Progress(NamedTuple):
    """What the stopping rule knows."""

    unconverged: Mask
    expected_nmse: Floats
    lowest: Floats  # the least residual so far
    stalled: Floats  # rounds since it was reached
    updates: Floats
    changes: Floats  # the last squared change
    halvings: Floats  # of that, in a row


@dataclass(eq=False)
class State:
    """Parts read this and return their results, which the group writes in. Each may reuse its own field."""

    prior: GaussianMixture
    pseudo: PseudoData
    posterior: Posterior
    memory: Any  # the linear step's own
    progress: Progress
    running: Mask  # neither solved directly nor diverged
    diverged: Mask
    news: Mask  # solved in this exchange, with a support that the others have yet to hear of
    solves: Ints  # finishing solves tried
    next_solve: Ints  # the first update at which another may be
    waiting: bool  # for the lead to finish
    first_solve: tuple[int, int] | None = None  # the round and step in which a sensor was first solved
