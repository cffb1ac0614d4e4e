"""The hop between each sensor and its parent during one window: what crosses it, and the accounts."""

from typing import Any, NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.compiled import kernel
from sensors.links.radio import Radio
from sensors.operators.generator import word
from sensors.streams import Purpose, Streams

PATIENCE = 60  # rounds without getting through, after which a sensor is given up
UP, DOWN = 0, 1


class Traffic(NamedTuple):
    """One entry a sensor. Bytes are payloads, and times are in seconds."""

    messages: Floats  # sent and received
    bytes_sent: Floats
    bytes_received: Floats
    packets: Floats  # that crossed or were lost on its hop, in either direction
    airtime: Floats  # of those
    busy: Floats  # the same, with acknowledgements
    sending: Floats  # of all that it transmits
    listening: Floats
    last: Floats  # of its last transmission


class Hops:
    def __init__(self, radio: Radio, streams: Streams) -> None:
        self.radio, count = radio, len(radio.sensors)
        self.ledger = np.zeros((len(Traffic._fields), count + 1))  # fusion is index -1
        self.traffic = Traffic._make(self.ledger[:, :-1])
        self.awake, self.round = np.ones(count + 1, dtype=bool), -1
        # Losses are a two-state chain: the chance of one depends on whether the last attempt was lost.
        self.chances = np.array([radio.loss] * 4)  # of the next up and down, and after a success and a loss
        if radio.burst:
            self.chances[2] = radio.loss / np.maximum(1 - radio.loss, 1e-12) / radio.burst
            self.chances[3] = np.where(radio.loss < 1, 1 - 1 / radio.burst, 1.0)
        # Each hop and direction has its own run of the generator, so that placement changes nothing.
        self.key = (
            streams.of(Purpose.LINK).integers(2**63, dtype=np.uint64) if radio.loss.any() else np.uint64(0)
        )
        self.counters = (2 * radio.sensors + np.array([[UP], [DOWN]])) << 40

    def start(self, round: int) -> None:
        if round != self.round:
            self.round, radio = round, self.radio
            self.awake[:-1] &= (round < radio.fail_round) & (self.joules() < radio.battery)

    def joules(self) -> Floats:
        return self.radio.joules(self.traffic.sending, self.traffic.listening)

    def cross(self, direction: int, hops: Ints, sizes: Ints | int, times: Ints | int = 1) -> Mask:
        """Send a message of so many bytes over each of these sensors' hops; give which arrive.

        Its first packet decides, within the retries. After it, the others are sent until they arrive.
        """
        radio, figures, messages = self.radio, self.radio.transceiver, np.empty((5, len(hops)), np.int64)
        messages[0], messages[1], messages[2], messages[3] = direction, hops, times, sizes
        payload = figures.payload or 2**62
        messages[4] = (messages[3] - 1) % payload + 1  # the bytes of its last packet
        seconds = figures.airtime(np.append(messages[4], figures.payload or 0) + figures.overhead)
        nodes, chain = (radio.topology.parent, self.awake), (self.chances, self.counters, self.key)
        settings = payload, radio.retries + 1, radio.acknowledgement_seconds
        return _cross(messages, seconds, settings, nodes, chain, self.ledger)

    def connected(self) -> Mask:
        """Whether a sensor and all on its way to fusion are alive."""
        connected, topology = self.awake[:-1].copy(), self.radio.topology
        for level in topology.levels[1:]:
            connected[level] &= connected[topology.parent[level]]
        return connected


@kernel
def _cross(messages: Ints, seconds: Floats, settings: Any, nodes: Any, chain: Any, ledger: Floats) -> Mask:
    (payload, tries, acknowledgement), (parent, awake), (chances, counters, key) = settings, nodes, chain
    count, sent, received, packets, airtime, busy, sending, listening, last = ledger
    arrived = np.zeros(messages.shape[1], dtype=np.bool_)
    for j in range(len(arrived)):
        direction, hop, times, left, remainder = messages[:, j]
        sender, receiver = (hop, parent[hop]) if direction == UP else (parent[hop], hop)
        first = True
        while awake[sender] and times and left and (first or arrived[j]):
            size, duration = (remainder, seconds[j]) if left <= payload else (payload, seconds[-1])
            attempts, arrived[j] = 0, False
            while not arrived[j] and attempts < (tries if first else PATIENCE * tries):
                lost = word(key, counters[direction, hop]) / 2.0**64 < chances[direction, hop]
                chances[direction, hop] = chances[2 + lost, hop]
                counters[direction, hop] += 1
                attempts, arrived[j] = attempts + 1, awake[receiver] and not lost
            attempts, through = times * attempts, times * arrived[j]
            count[sender] += first * attempts
            count[receiver] += first * through
            sent[sender] += attempts * size
            received[receiver] += through * size
            packets[hop] += attempts
            airtime[hop] += attempts * duration
            busy[hop] += attempts * (duration + acknowledgement)
            sending[sender] += attempts * duration
            sending[receiver] += through * acknowledgement
            listening[sender] += attempts * acknowledgement
            listening[receiver] += through * duration
            last[sender], first, left = duration, False, left - size
    return arrived
