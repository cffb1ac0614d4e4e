"""Links that lose, delay and quantise messages, in a star or a tree.

A sensor acts only on a belief that includes its latest evidence. Until then it waits, or sends again. So
every update is a true AMP step, and a bad link costs rounds rather than accuracy.
"""

from typing import Any

import numpy as np

from sensors.arrays import Ints, Mask
from sensors.links.hops import DOWN, PATIENCE, UP, Hops
from sensors.links.protocol import EvidenceOf
from sensors.links.topology import FUSION
from sensors.messages import Belief, Evidence, encode, quantised, rows, zeros_like


class LossyLink:
    def __init__(self, hops: Hops) -> None:
        self.hops, self.radio, self.topology = hops, hops.radio, hops.radio.topology
        count = len(hops.radio.sensors)
        self.last_active, self.due = np.zeros((2, count), dtype=np.int64)
        self.holder = np.arange(count)  # how far each sensor's latest evidence has come
        self.has_news, self.failed, self.answered = np.zeros((3, count), dtype=bool)
        self.evidence_size = self.belief_size = 0

    def receive(self, belief: Belief, wanted: Mask) -> tuple[Belief, Ints]:
        levels, parent = self.topology.levels, self.topology.parent
        self.hops.start(belief.round)
        self.last_active[~wanted] = belief.round
        ready = wanted & (self.holder == FUSION) & ~self.failed
        listening = ready.copy()
        for level in levels[:0:-1]:
            listening[parent[level[listening[level]]]] = True
        reached = np.append(np.zeros(len(ready), dtype=bool), True)
        for level in levels:
            hops = level[listening[level] & reached[parent[level]]]
            reached[hops] = self._down(hops, belief)
        active = np.flatnonzero(ready & reached[:-1])
        self.answered[active] = True
        return self._heard(belief, active), active

    def send(self, evidence: EvidenceOf, updated: Ints, round: int) -> Evidence:
        fresh, parent = evidence(np.arange(len(self.holder))), self.topology.parent
        if not round:
            self._begin(fresh)
        self.hops.start(round)
        self.holder[updated], self.last_active[updated] = updated, round
        self.due[updated] = round + self.radio.delay[updated]
        released = self.due == round
        self.has_news |= released
        for own, total, part in zip(self.own[:3], self.sums[:3], fresh[:3], strict=True):
            own[released] = part[released]
            total[:] = own
        for level in self.topology.levels[::-1]:
            hops = level[self.has_news[level] & ~self.failed[level]]
            passed = hops[self._up(hops)]
            carried = np.isin(self.holder, passed) & (self.due <= round)
            self.holder[carried] = parent[self.holder[carried]]
            self.has_news[passed] = False
            if parent[level[0]] != FUSION:
                self.has_news[parent[passed]] = True
                for total, held in zip(self.sums[:3], self.held[:3], strict=True):
                    np.add.at(total, parent[level], held[level])
        sums: list[Any] = [held[self.topology.levels[0]].sum(axis=0) for held in self.held[:3]]
        return Evidence(*sums)

    def unfinished(self, unconverged: Mask) -> int:
        silent = self.hops.round - self.last_active > PATIENCE + self.radio.delay
        self.failed |= ~self.hops.connected() | silent
        return int(np.count_nonzero(unconverged & ~self.failed))

    def close(self) -> Mask:
        return self.failed | ~self.answered

    def _begin(self, fresh: Evidence) -> None:
        # Of each sensor: what it has released; that with its children's; and that as its parent has it.
        self.own, self.sums, self.held = (zeros_like(fresh) for _ in range(3))
        self.evidence_size = len(encode(rows(fresh, 0), self.radio.bits))

    def _up(self, hops: Ints) -> Mask:
        arrived = self.hops.cross(UP, hops, self.evidence_size)
        message = quantised(rows(self.sums, hops[arrived]), self.radio.bits)
        for held, part in zip(self.held[:3], message[:3], strict=True):
            held[hops[arrived]] = part
        return arrived

    def _down(self, hops: Ints, belief: Belief) -> Mask:
        self.belief_size = self.belief_size or len(encode(belief, self.radio.bits))
        return self.hops.cross(DOWN, hops, self.belief_size)

    def _heard(self, belief: Belief, active: Ints) -> Belief:
        return quantised(belief, self.radio.bits)
