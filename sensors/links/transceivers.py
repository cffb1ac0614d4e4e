"""Radios' figures: what fits in a packet, how long it is on the air, and what that costs.

docs/network.md gives the source of each.
"""

from typing import NamedTuple

import numpy as np

LORA_BANDWIDTH = 125e3
MULTIPLY_ADD = 6e-10  # joules: four cycles of a Cortex-M4, to draw an entry and use it


class Transceiver(NamedTuple):
    bit_rate: float
    transmit_watts: float
    receive_watts: float
    payload: int | None = None  # the most bytes in a packet
    overhead: int = 0  # further bytes on the air
    acknowledgement: int = 0  # its bytes on the air
    duty_cycle: float = 1.0
    compute_joules: float = 0.0  # of a multiply-add
    amplifier_watts: float = 0.0  # more to send, for each square metre of distance
    spreading_factor: int = 0  # of LoRa, whose time on air it sets in place of the bit rate

    def airtime(self, frames: np.ndarray | int) -> np.ndarray:
        """The seconds that frames of so many bytes take, their overhead included."""
        if not (factor := self.spreading_factor):
            return np.asarray(8 * frames / self.bit_rate)
        blocks = np.ceil(np.maximum(8 * frames - 4 * factor + 44, 0) / (4 * (factor - 2 * (factor > 10))))
        return np.asarray(2**factor / LORA_BANDWIDTH * (20.25 + 5 * blocks))


def first_order(electronics: float, amplifier: float) -> Transceiver:
    """From joules a bit, and a bit and square metre (Heinzelman, Chandrakasan and Balakrishnan, 2000)."""
    return Transceiver(1e6, 1e6 * electronics, 1e6 * electronics, amplifier_watts=1e6 * amplifier)


def _lorawan(factor: int, payload: int) -> Transceiver:
    rate = 0.8 * factor * LORA_BANDWIDTH / 2**factor
    return Transceiver(rate, 3.3 * 25.5e-3, 3.3 * 4.6e-3, payload, 13, 12, 0.01, MULTIPLY_ADD, 0.0, factor)


FIRST_ORDER = "first-order"
TRANSCEIVERS = {
    "802.15.4": Transceiver(250e3, 3 * 17.4e-3, 3 * 18.8e-3, 116, 17, 11, 1.0, MULTIPLY_ADD),
    "ble": Transceiver(1e6, 3 * 4.8e-3, 3 * 4.6e-3, 244, 17, 10, 1.0, MULTIPLY_ADD),
} | {
    f"lorawan-sf{factor}": _lorawan(factor, payload)
    for factor, payload in enumerate((242, 242, 115, 51, 51, 51), 7)
}
