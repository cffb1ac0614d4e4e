"""The fusion centre's loop: the only one, whatever carries the messages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from fusion.beliefs import Combiner
from fusion.schedules import Schedule
from sensors.arrays import Floats
from sensors.messages import Belief, Evidence

Status = Literal["converged", "max-rounds", "diverged", "degraded"]
Exchange = Callable[[Belief | None], Sequence[Evidence]]  # gives the latest evidence of every group


@dataclass(frozen=True, eq=False)
class Ending:
    status: Status
    rounds: int
    weights: Floats | None = None  # the prior's, as fusion has learned them
    support: Floats | None = None  # (n,): the last belief that each position is non-zero


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=get_args(Status).index)


def fuse(exchange: Exchange, combiner: Combiner, schedule: Schedule, max_rounds: int) -> Ending:
    """Exchange beliefs for evidence until every sensor is at rest."""
    evidence = _total(exchange(None))
    for round in range(1, max_rounds + 1):
        values, gains = combiner.combine(evidence.values, evidence.gains)
        evidence = _total(exchange(Belief(round, values, gains, schedule.solo(evidence.lead_noise))))
        if not evidence.moving:
            return Ending("converged", round, *combiner.knowledge())
    return Ending("max-rounds", max_rounds, *combiner.knowledge())


def _total(groups: Sequence[Evidence]) -> Evidence:
    total = groups[0]
    for group in groups[1:]:
        total = Evidence(
            max(total.round, group.round),
            total.values + group.values,
            total.gains + group.gains,
            total.updates + group.updates,
            total.moving + group.moving,
            total.lead_noise + group.lead_noise,
        )
    return total
