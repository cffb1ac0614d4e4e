"""Links that lose, delay and quantise messages, in a star or a tree.

A sensor acts only on a belief that includes its latest evidence. Until then it waits, or sends again. So
every update is a true AMP step, and a bad link costs rounds rather than accuracy.
"""

from dataclasses import replace

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.links.protocol import EvidenceOf, Traffic
from sensors.links.quantising import Quantised
from sensors.links.radio import DOWN, PATIENCE, UP, Hops
from sensors.links.topology import FUSION
from sensors.messages import Belief, Evidence, encode


class LossyLink:
    def __init__(self, hops: Hops) -> None:
        self.hops, self.radio, self.topology = hops, hops.radio, hops.radio.topology
        count = len(hops.sensors)
        self.updates, self.last_active, self.due = np.zeros((3, count), dtype=np.int64)
        self.holder = np.arange(count)  # how far each sensor's latest evidence has come
        self.has_news, self.failed = np.zeros((2, count), dtype=bool)
        self.own: list[Floats] = []  # each sensor's values and gains, as it has released them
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
        self.updates[active] += 1
        return replace(belief, values=Quantised.of(belief.values, bits).values()) if bits else belief, active

    def send(self, evidence: EvidenceOf, updated: Ints, round: int) -> tuple[Floats, Floats]:
        fresh, bits, parent = evidence(True), self.radio.bits, self.topology.parent
        if not self.own:
            self.own, self.held = ([np.zeros_like(part) for part in fresh] for _ in range(2))
            self.evidence_size = len(encode(Evidence(round, fresh[0][0], fresh[1][0]), bits))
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
            values = sums[0][passed]
            self.held[0][passed] = Quantised.of(values, bits, companded=True).values() if bits else values
            self.held[1][passed] = sums[1][passed]
            carried = np.isin(self.holder, passed) & (self.due <= round)
            self.holder[carried] = parent[self.holder[carried]]
            self.has_news[passed] = False
            if parent[level[0]] != FUSION:
                self.has_news[parent[passed]] = True
                for total, held in zip(sums, self.held, strict=True):
                    np.add.at(total, parent[level], held[level])
        roots = self.topology.levels[0]
        return self.held[0][roots].sum(axis=0), self.held[1][roots].sum(axis=0)

    def unfinished(self, moving: Mask) -> int:
        silent = self.hops.round - self.last_active > PATIENCE + self.radio.delay
        self.failed |= ~self.hops.connected() | silent
        return int(np.count_nonzero(moving & ~self.failed))

    def traffic(self) -> Traffic:
        return self.hops.traffic(self.updates, self.failed | (self.updates == 0))
