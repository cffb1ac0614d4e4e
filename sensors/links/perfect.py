"""Links on which every message arrives, whole and at once."""

import numpy as np

from sensors.arrays import Ints, Mask
from sensors.links.hops import DOWN, UP, Hops
from sensors.links.protocol import EvidenceOf
from sensors.messages import Belief, Evidence, encode


class PerfectLink:
    def __init__(self, count: int, hops: Hops | None = None) -> None:
        """The `hops` keep the accounts, where the sensors are not all at fusion."""
        self.hops, self.sent = hops, np.zeros(count, dtype=np.int64)
        self.evidence_size = self.belief_size = 0 if hops else -1  # which only the accounts need

    def receive(self, belief: Belief, wanted: Mask) -> tuple[Belief, Ints]:
        self.belief_size = self.belief_size or len(encode(belief))
        return belief, wanted.nonzero()[0]

    def send(self, evidence: EvidenceOf, updated: Ints, round: int) -> Evidence:
        total = evidence(None)
        self.evidence_size = self.evidence_size or len(encode(total))
        self.sent[updated] += 1
        return total

    def unfinished(self, unconverged: Mask) -> int:
        return int(np.count_nonzero(unconverged))

    def close(self) -> Mask:
        if self.hops:  # the first evidence answers no belief
            self.hops.cross(DOWN, everyone := np.arange(len(self.sent)), self.belief_size, self.sent - 1)
            self.hops.cross(UP, everyone, self.evidence_size, self.sent)
        return np.zeros(len(self.sent), dtype=bool)
