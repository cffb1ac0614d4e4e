"""What a round needs from the links of a group, and the accounts that they keep."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from sensors.arrays import Ints, Mask
from sensors.messages import Belief, Evidence

EvidenceOf = Callable[[bool], Evidence]  # the sensors' evidence: of each (True), or summed


@dataclass(frozen=True, eq=False)
class Traffic:
    """One entry a sensor."""

    messages: Ints  # sent and received
    bytes_sent: Ints
    bytes_received: Ints
    failed: Mask  # dead, cut off, or given up


class Link(Protocol):
    def receive(self, belief: Belief, wanted: Mask) -> tuple[Belief, Ints]:
        """The belief as it arrives, and those of the wanted sensors that can act on it."""

    def send(self, evidence: EvidenceOf, updated: Ints, round: int) -> Evidence:
        """The sum of the latest evidence that has reached fusion from each sensor."""

    def unfinished(self, unconverged: Mask) -> int:
        """How many sensors fusion should still wait for."""

    def traffic(self) -> Traffic: ...
