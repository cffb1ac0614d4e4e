"""The fusion centre's loop: the only one, whatever carries the messages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

from fusion.beliefs import Combiner
from fusion.reconstruction import Ending, Status
from fusion.schedules import Schedule
from sensors.messages import Belief, Evidence
from sensors.method import Method
from sensors.priors.groups import VarianceGroups

Exchange = Callable[[Belief | None], Sequence[Evidence]]  # gives the latest evidence of every group


@dataclass(frozen=True, eq=False)
class Rounds:
    """Both halves of a message-passing algorithm, with every setting chosen."""

    method: Method  # the sensors' half
    combiner: Callable[[VarianceGroups], Combiner]
    schedule: type[Schedule]
    limit: int
    tells_support: bool = True  # without which a fusion actor need not load a kernel

    def fuse(self, exchange: Exchange, groups: VarianceGroups) -> Ending:
        """Exchange beliefs for evidence until every sensor has converged."""
        combiner, schedule = self.combiner(groups), self.schedule(self.method.local_steps)
        evidence = total(exchange(None))
        for round in range(1, self.limit + 1):
            combined = combiner.combine(evidence)
            evidence = total(exchange(Belief(*combined[:3], round, schedule.solo(evidence.lead_noise))))
            if not evidence.unconverged:
                break
        support = combiner.support(combiner.combine(evidence)) if self.tells_support else None
        status: Status = "max-rounds" if evidence.unconverged else "converged"
        return Ending(status, round, combiner.weights, support)


def total(groups: Sequence[Evidence]) -> Evidence:
    return reduce(lambda sums, group: Evidence._make(map(add, sums, group, strict=True)), groups)
