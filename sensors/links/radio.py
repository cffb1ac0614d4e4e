"""The sensors' radios: how they connect, what they lose, and what they have to spend."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.links.topology import FUSION, Topology
from sensors.links.transceivers import Transceiver


@dataclass(frozen=True, eq=False)
class Radio:
    """Arrays have one entry a sensor."""

    sensors: Ints  # their places in the network
    network_size: int
    topology: Topology
    loss: Floats
    burst: float | None  # the mean length of a run of losses
    retries: int
    confirmed: bool  # what is still lost after them is sent again later
    delay: Ints
    bits: int | None
    coded: bool  # messages go as entropy-coded changes
    transceiver: Transceiver
    battery: Floats  # joules left for the radio
    fail_round: Floats

    def of(self, sensors: Ints) -> Radio:
        if len(sensors) == len(self.sensors):
            return self
        arrays: dict[str, Any] = {
            name: value[sensors] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, topology=self.topology.of(sensors), **arrays)

    def undying(self) -> Radio:
        return replace(self, battery=self.battery * np.inf)

    @property
    def acknowledgement_seconds(self) -> float:
        """A sender can only retry what it knows to be lost."""
        size = self.transceiver.acknowledgement
        return float(self.transceiver.airtime(size)) if size and (self.confirmed or self.retries) else 0.0

    def joules(self, sending: Floats | float, listening: Floats | float) -> Floats:
        """For these seconds."""
        figures = self.transceiver
        watts = figures.transmit_watts + figures.amplifier_watts * self.topology.distance**2
        return np.asarray(watts * sending + figures.receive_watts * listening)

    def is_perfect(self, most_bytes: float) -> bool:
        """Whether nothing can go wrong while each sensor sends and receives at most this much."""
        faults = self.loss.any() or self.delay.any() or np.isfinite(self.fail_round).any()
        if faults or self.bits or self.coded or (self.topology.parent != FUSION).any():
            return False
        payload, overhead = min(self.transceiver.payload or 2**62, int(most_bytes)), self.transceiver.overhead
        each = self.transceiver.airtime(payload + overhead) + self.acknowledgement_seconds
        seconds = float(each) * (most_bytes / payload + 1)
        return bool((self.joules(seconds, seconds) < self.battery).all())

    def lost_for_good(self) -> Floats:
        """The chance that one of a sensor's packets never reaches fusion."""
        if self.confirmed:
            return np.zeros(len(self.loss))
        again = self.loss if self.burst is None else np.where(self.loss < 1, 1 - 1 / self.burst, 1.0)
        # A packet's retries use up attempts, so runs that have outlasted the last one's are the rarer.
        first = self.loss * (1 - again) / np.maximum(1 - self.loss, 1e-12)
        outlasts = again**self.retries
        arrives = 1 - np.minimum(first * outlasts / np.maximum(1 - (again - first) * outlasts, 1e-12), 1)
        arrives[self.loss == 1] = 0.0
        for level in self.topology.levels[1:]:
            arrives[level] *= arrives[self.topology.parent[level]]
        return np.asarray(1 - arrives)
