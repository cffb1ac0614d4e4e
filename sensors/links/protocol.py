"""What a round needs from the links of a group."""

from collections.abc import Callable
from typing import Protocol

from sensors.arrays import Ints, Mask
from sensors.messages import Belief, Evidence

EvidenceOf = Callable[[Ints | None], Evidence]  # the evidence of each of these sensors, or the sum of all


class Link(Protocol):
    def receive(self, belief: Belief, wanted: Mask) -> tuple[Belief, Ints]:
        """The belief as it arrives, one for all or one each, and the wanted sensors that can act on it."""

    def send(self, evidence: EvidenceOf, updated: Ints, round: int) -> Evidence:
        """The sum of the latest evidence that has reached fusion from each sensor."""

    def unfinished(self, unconverged: Mask) -> int:
        """How many sensors fusion should still wait for."""

    def close(self) -> Mask:
        """Settle the accounts, and give the sensors that are dead, cut off or given up."""
