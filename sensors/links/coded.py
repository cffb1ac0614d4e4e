"""Links that carry entropy-coded changes. Up goes a subtree's evidence, and down that of all others."""

from dataclasses import replace

import numpy as np

from sensors.arrays import Ints, Mask
from sensors.links.changes import ChangeCoder, Held
from sensors.links.hops import DOWN, UP, Hops
from sensors.links.lossy import LossyLink
from sensors.links.topology import FUSION
from sensors.messages import Belief, Evidence, minus, plus, rows, zeros_like

CONTROL = 4  # bytes of a message for the schedule: who is unconverged, and the lead's noise


class Channel:
    """Both ends of one direction of a hop.

    A message names the state that it changes: the last one that the sender knows to have arrived. The
    receiver keeps that too, so neither a lost message nor a lost acknowledgement puts them out of step.
    """

    def __init__(self, coder: ChangeCoder, nothing: Held) -> None:
        self.coder, self.number = coder, 0
        self.known = self.offered = 0, nothing  # the sender's
        self.states = {0: nothing}  # the receiver's

    def send(self, message: Evidence, rest: Evidence) -> bytes:
        self.number = (self.number + 1 + ((self.number + 1) % 256 == self.known[0])) % 256
        data, held = self.coder.encode(message, self.known[1], rest)
        self.offered = self.number, held
        return bytes([self.number, self.known[0]]) + data

    def receive(self, data: bytes) -> Evidence:
        number, base = data[:2]
        self.states = {base: self.states[base], number: self.coder.decode(data[2:], self.states[base])}
        return self.coder.evidence(self.states[number])

    def acknowledge(self) -> None:
        self.known = self.offered


class CodedLink(LossyLink):
    def __init__(self, hops: Hops, upwards: ChangeCoder) -> None:
        super().__init__(hops)
        self.coders = upwards, replace(upwards, senders=1)

    def _begin(self, fresh: Evidence) -> None:
        super()._begin(fresh)
        self.outside = zeros_like(fresh)  # of each subtree, as its top sensor has it
        self.channels = [
            [Channel(coder, coder.nothing(rows(fresh, 0), sensor)) for sensor in self.radio.sensors.tolist()]
            for coder in self.coders
        ]

    def _up(self, hops: Ints) -> Mask:
        return self._cross(UP, hops, rows(self.sums, hops), self.held, self.outside)

    def _down(self, hops: Ints, belief: Belief) -> Mask:
        parents = self.topology.parent[hops]
        known = belief if FUSION in parents else plus(rows(self.outside, parents), rows(self.sums, parents))
        others = Evidence(*minus(known, rows(self.held, hops))[:3])  # type: ignore[type-var]
        return self._cross(DOWN, hops, others, self.outside, self.held)

    def _heard(self, belief: Belief, active: Ints) -> Belief:
        return Belief(*plus(rows(self.outside, active), rows(self.sums, active))[:3])

    def _cross(self, direction: int, hops: Ints, messages: Evidence, held: Evidence, rest: Evidence) -> Mask:
        channels = [self.channels[direction][k] for k in hops]
        sent = [channel.send(rows(messages, j), rows(rest, hops[j])) for j, channel in enumerate(channels)]
        arrived = self.hops.cross(direction, hops, np.array([len(data) + CONTROL for data in sent], np.int64))
        for j in np.flatnonzero(arrived):
            for whole, part in zip(held[:3], channels[j].receive(sent[j]), strict=False):
                whole[hops[j]] = part
            channels[j].acknowledge()
        return arrived
