"""Links on which every message arrives, whole and at once."""

import numpy as np

from sensors.arrays import Ints, Mask
from sensors.links.protocol import EvidenceOf, Traffic
from sensors.messages import Belief, Evidence, encode


class PerfectLink:
    def __init__(self, count: int) -> None:
        self.sent = np.zeros(count, dtype=np.int64)
        self.evidence_size = self.belief_size = 0

    def receive(self, belief: Belief, wanted: Mask) -> tuple[Belief, Ints]:
        self.belief_size = self.belief_size or len(encode(belief))
        return belief, wanted.nonzero()[0]

    def send(self, evidence: EvidenceOf, updated: Ints, round: int) -> Evidence:
        total = evidence(False)
        self.evidence_size = self.evidence_size or len(encode(total))
        self.sent[updated] += 1
        return total

    def unfinished(self, unconverged: Mask) -> int:
        return int(np.count_nonzero(unconverged))

    def traffic(self) -> Traffic:
        received = self.sent - 1  # the first evidence answers no belief
        sizes = self.sent * self.evidence_size, received * self.belief_size
        return Traffic(self.sent + received, *sizes, failed=np.zeros(len(received), dtype=bool))
