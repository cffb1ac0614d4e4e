"""A plan: whole measurement counts and powers, with what state evolution predicts for them."""

from dataclasses import dataclass

import numpy as np

from sensors.arrays import Floats, Ints


def decibels(ratio: float) -> float:
    """Ratios below what float64 can tell from zero read -300 dB."""
    return float(10 * np.log10(max(ratio, 1e-30)))


@dataclass(frozen=True, eq=False)
class Plan:
    """Arrays have one entry a sensor, unless noted."""

    policy: str
    names: list[str]
    n: int
    measurements: Ints
    power: Floats
    column_power: Floats  # one entry a block
    noise_variance: Floats
    cost: Floats
    energy: Floats  # the prior's mean square of an entry
    predicted_mse: Floats
    predicted_history: Floats  # the mean MSE after each round
    target: Floats | None  # NMSE
    notes: list[str]

    @property
    def rates(self) -> Floats:
        return self.measurements / self.n

    @property
    def budget(self) -> float:
        """What the plan spends: the sum of cost x rate."""
        return float(self.rates @ self.cost)

    @property
    def lead(self) -> int:
        """The sensor with most measurements."""
        return int(self.measurements.argmax())

    @property
    def predicted_nmse_db(self) -> float:
        return decibels(self.predicted_mse.sum() / max(self.energy.sum(), 1e-300))
