"""Links on which every message arrives, whole and at once."""

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.links.protocol import EvidenceOf, Traffic
from sensors.messages import Belief, Evidence, encode


class PerfectLink:
    def __init__(self, count: int) -> None:
        self.sent = np.zeros(count, dtype=np.int64)
        self.evidence_size = self.belief_size = 0

    def receive(self, belief: Belief, wanted: Mask) -> tuple[Belief, Ints]:
        self.belief_size = self.belief_size or len(encode(belief))
        return belief, wanted.nonzero()[0]

    def send(self, evidence: EvidenceOf, updated: Ints, round: int) -> tuple[Floats, Floats]:
        values, gains = evidence(False)
        self.evidence_size = self.evidence_size or len(encode(Evidence(round, values[0], gains[0])))
        self.sent[updated] += 1
        return values[0], gains[0]

    def unfinished(self, moving: Mask) -> int:
        return int(np.count_nonzero(moving))

    def traffic(self) -> Traffic:
        received = self.sent - 1  # the first evidence answers no belief
        sizes = self.sent * self.evidence_size, received * self.belief_size
        return Traffic(received, self.sent + received, *sizes, failed=np.zeros(len(received), dtype=bool))
