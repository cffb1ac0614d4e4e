"""The sensors' radios: what a hop loses, and what it costs.

Energy follows the first-order model of Heinzelman, Chandrakasan and Balakrishnan (2000): a bit costs a fixed
amount to send or receive, and sending adds a part that grows with the square of the distance.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.links.protocol import Traffic
from sensors.links.topology import FUSION, Topology
from sensors.streams import Purpose, Streams

PATIENCE = 60  # rounds without getting through, after which a sensor is given up
UP, DOWN = 0, 1


@dataclass(frozen=True, eq=False)
class Radio:
    """Arrays have one entry a sensor."""

    sensors: Ints  # their places in the network
    network_size: int
    topology: Topology
    loss: Floats
    burst: float | None  # the mean length of a run of losses
    retries: int
    delay: Ints
    bits: int | None
    electronics: float  # joules a bit
    amplifier: float  # joules a bit and square metre
    battery: Floats  # joules left for the radio
    fail_round: Floats

    def of(self, sensors: Ints) -> "Radio":
        if len(sensors) == len(self.sensors):
            return self
        arrays: dict[str, Any] = {
            name: value[sensors] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, topology=self.topology.of(sensors), **arrays)

    def joules(self, sent: Floats | Ints | float, received: Floats | Ints | float) -> Floats:
        """For these bytes."""
        return 8 * (self.electronics * (sent + received) + self.amplifier * self.topology.distance**2 * sent)

    def is_perfect(self, most_bytes: float) -> bool:
        """Whether nothing can go wrong while each sensor sends and receives at most this much."""
        faults = self.bits or self.loss.any() or self.delay.any() or np.isfinite(self.fail_round).any()
        star = (self.topology.parent == FUSION).all()
        return bool(star and not faults and (self.joules(most_bytes, most_bytes) < self.battery).all())


class Hops:
    """The hop between each sensor and its parent during one window, with the accounts of its use."""

    def __init__(self, radio: Radio, streams: Streams) -> None:
        self.radio, self.streams, sensors = radio, streams, radio.sensors
        self.messages, self.sent, self.received = np.zeros((3, len(sensors)), dtype=np.int64)
        self.alive, self.round = np.ones(len(sensors), dtype=bool), -1
        # Losses are a two-state chain: the chance of one depends on whether the last attempt was lost.
        self.after_loss = self.after_success = radio.loss
        if radio.burst:
            self.after_loss = np.where(radio.loss < 1, 1 - 1 / radio.burst, 1.0)
            self.after_success = radio.loss / np.maximum(1 - radio.loss, 1e-12) / radio.burst
        self.chance = np.array([radio.loss, radio.loss])  # of losing the next attempt, up and down

    def start(self, round: int) -> None:
        radio = self.radio
        if round != self.round:
            self.round = round
            self.alive &= (round < radio.fail_round) & (
                radio.joules(self.sent, self.received) < radio.battery
            )
            # Drawn for all, so that placement changes nothing.
            shape = 2, radio.retries + 1, radio.network_size
            self.draws = self.streams.of(Purpose.LINK, round).random(shape)[..., radio.sensors]

    def cross(self, direction: int, hops: Ints, size: Ints | int, count: Ints | int = 1) -> Ints:
        """Send `count` messages of `size` bytes in all over these sensors' hops; give those that pass."""
        parent = self.radio.topology.parent[hops]
        sender, receiver = (hops, parent) if direction == UP else (parent, hops)
        awake = np.append(self.alive, True)  # fusion, as index -1, always is
        attempts, arrived = np.zeros(len(hops), dtype=np.int64), np.zeros(len(hops), dtype=bool)
        for draws in self.draws[direction]:
            trying = awake[sender] & ~arrived
            lost = draws[hops] < self.chance[direction, hops]
            self.chance[direction, hops[trying]] = np.where(
                lost, self.after_loss[hops], self.after_success[hops]
            )[trying]
            attempts += trying
            arrived |= trying & ~lost & awake[receiver]
        for who, times, account in ((sender, attempts, self.sent), (receiver, arrived, self.received)):
            np.add.at(account, who[who != FUSION], (times * size)[who != FUSION])
            np.add.at(self.messages, who[who != FUSION], (times * count)[who != FUSION])
        return hops[arrived]

    def connected(self) -> Mask:
        """Whether a sensor and all on its way to fusion are alive."""
        connected, topology = self.alive.copy(), self.radio.topology
        for level in topology.levels[1:]:
            connected[level] &= connected[topology.parent[level]]
        return connected

    def traffic(self, failed: Mask) -> Traffic:
        return Traffic(self.messages, self.sent, self.received, failed)
