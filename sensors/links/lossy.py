"""Links that lose, delay and quantise messages, in a star or a tree.

A sensor acts only on a belief that includes its latest evidence. Until then it waits, or sends again. So
every update is a true AMP step, and a bad link costs rounds rather than accuracy.
"""

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.links.protocol import EvidenceOf, Traffic
from sensors.links.radio import DOWN, PATIENCE, UP, Hops
from sensors.links.topology import FUSION
from sensors.messages import Belief, Evidence, encode, quantised


class LossyLink:
    def __init__(self, hops: Hops) -> None:
        self.hops, self.radio, self.topology = hops, hops.radio, hops.radio.topology
        count = len(hops.radio.sensors)
        self.last_active, self.due = np.zeros((2, count), dtype=np.int64)
        self.holder = np.arange(count)  # how far each sensor's latest evidence has come
        self.has_news, self.failed, self.answered = np.zeros((3, count), dtype=bool)
        self.own: list[Floats] = []  # the arrays of each sensor's evidence, as it has released them
        self.held: list[Floats] = []  # each sensor's last message, as its parent has it
        self.evidence_size = self.belief_size = 0

    def receive(self, belief: Belief, wanted: Mask) -> tuple[Belief, Ints]:
        bits, levels, parent = self.radio.bits, self.topology.levels, self.topology.parent
        self.belief_size = self.belief_size or len(encode(belief, bits))
        self.hops.start(belief.round)
        self.last_active[~wanted] = belief.round
        ready = wanted & (self.holder == FUSION) & ~self.failed
        listening = ready.copy()
        for level in levels[:0:-1]:
            listening[parent[level[listening[level]]]] = True
        reached = np.append(np.zeros(len(ready), dtype=bool), True)
        for level in levels:
            reached[
                self.hops.cross(DOWN, level[listening[level] & reached[parent[level]]], self.belief_size)
            ] = True
        active = np.flatnonzero(ready & reached[:-1])
        self.answered[active] = True
        return quantised(belief, bits), active

    def send(self, evidence: EvidenceOf, updated: Ints, round: int) -> Evidence:
        fresh, bits, parent = evidence(True)[:3], self.radio.bits, self.topology.parent
        if not self.own:
            self.own, self.held = ([np.zeros_like(part) for part in fresh] for _ in range(2))
            self.evidence_size = len(encode(Evidence(*(part[0] for part in fresh)), bits))
        self.hops.start(round)
        self.holder[updated], self.last_active[updated] = updated, round
        self.due[updated] = round + self.radio.delay[updated]
        released = self.due == round
        self.has_news |= released
        for own, part in zip(self.own, fresh, strict=True):
            own[released] = part[released]

        sums = [own.copy() for own in self.own]
        for level in self.topology.levels[::-1]:
            passed = self.hops.cross(
                UP, level[self.has_news[level] & ~self.failed[level]], self.evidence_size
            )
            arrived = quantised(Evidence(sums[0][passed], sums[1][passed], sums[2][passed]), bits)
            for held, part in zip(self.held, arrived[:3], strict=True):
                held[passed] = part
            carried = np.isin(self.holder, passed) & (self.due <= round)
            self.holder[carried] = parent[self.holder[carried]]
            self.has_news[passed] = False
            if parent[level[0]] != FUSION:
                self.has_news[parent[passed]] = True
                for total, held in zip(sums, self.held, strict=True):
                    np.add.at(total, parent[level], held[level])
        return Evidence(*(held[self.topology.levels[0]].sum(axis=0) for held in self.held))

    def unfinished(self, unconverged: Mask) -> int:
        silent = self.hops.round - self.last_active > PATIENCE + self.radio.delay
        self.failed |= ~self.hops.connected() | silent
        return int(np.count_nonzero(unconverged & ~self.failed))

    def traffic(self) -> Traffic:
        return self.hops.traffic(self.failed | ~self.answered)
