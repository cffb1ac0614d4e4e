"""A plan: whole measurement counts and powers, with the error that is predicted for them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fusion.schedules import lead_of
from sensors.arrays import Floats, Ints, Mask
from sensors.operators.coupled import Coupling

if TYPE_CHECKING:
    from pandas import DataFrame

THRESHOLDS: Floats = 1 / (
    1 + np.exp(-np.arange(-10.0, 10.1, 0.5))
)  # on a position's probability, for detection
EVEN = len(THRESHOLDS) // 2  # where that is one half


def decibels(ratio: float) -> float:
    """Zero reads -300 dB."""
    return float(10 * np.log10(max(ratio, 1e-30)))


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """An allocation, and its predicted error. Arrays have one entry a sensor, unless noted.

    Attributes:
        policy: the name of the one that made it.
        classes: each sensor's; empty if the scenario has none.
        n: the coefficients of a window.
        measurements: in a window.
        power: the mean squared norm of a column.
        column_power: one entry a block, relative to that.
        cost: of a measurement.
        energy: the prior's mean square of an entry.
        predicted_history: the mean MSE after each round; for real input, after 30 it leaps to the end.
        target: the NMSE to reach, if there is one.
        notes: where the plan is short, and what its prediction assumes.
        target_rmse: the target as an error, if it is stated so, or a trial's own energy scatters too much.
        bits: of each uploaded value, where they are limited.
        bytes: of all sensors' packets in a window, if they upload; a mean, if they compress.
        target_max_error: the greatest error that any sample may have.
        matrix: the kind that the sensors use, or the encoder that they use instead.
        chosen: (sensors, n), the DCT coefficients that each sends, with the matrix `coefficients`.
        growth: the factor by which a check on held-out windows raised each sensor's measurements.
        unforeseen: the NMSE beyond what decoding expects, where the prediction is from a simulation.
        predicted_detection: (2, thresholds): the rates of missed detection and of false alarm, at each of
            `thresholds`. For complex signals, and for those with a variance for each position.
        risk: the share of trials that will fail, where that is above what the reliability allows. The
            predicted errors are then means over the trials; otherwise they are a typical trial's.
        coupling: the design of the matrix `coupled`.
        later: with `fusion.track`, the plan of the windows after the first. This plan's rates are then the
            first window's, while its budget, its bytes and its predicted errors are means over the `windows`.
    """

    policy: str
    names: list[str]
    classes: list[str]
    n: int
    measurements: Ints
    power: Floats
    column_power: Floats
    noise_variance: Floats
    cost: Floats
    energy: Floats
    predicted_mse: Floats
    predicted_history: Floats
    target: Floats | None
    notes: list[str]
    target_rmse: Floats | None = None
    bits: Ints | None = None
    bytes: float | None = None
    target_max_error: Floats | None = None
    matrix: str | None = None
    chosen: Mask | None = None
    growth: Floats | None = None
    predicted_detection: Floats | None = None
    coupling: Coupling | None = None
    later: Plan | None = None
    windows: int = 1
    risk: float = 0.0
    unforeseen: Floats | None = None

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Plan:
        """From the plain values that a file holds."""
        later, coupling = stored.get("later"), stored.get("coupling")
        stored = stored | {
            "later": later and cls.restored(later),
            "coupling": coupling and Coupling(*coupling),
        }
        return cls(**stored)

    @property
    def table(self) -> DataFrame:
        """A row for each sensor, by its name."""
        from pandas import DataFrame, Index

        names = (
            "rates later_rates measurements power bits noise_variance cost target target_rmse predicted_mse"
        )
        columns = {"class": self.classes or None} | {
            name.replace("rates", "rate"): getattr(self, name) for name in names.split()
        }
        return DataFrame(
            {key: own for key, own in columns.items() if own is not None}, Index(self.names, name="sensor")
        )

    @property
    def thresholds(self) -> Floats:
        """The probabilities above which a position may be taken as active."""
        return THRESHOLDS

    @property
    def predicted_missed_detection(self) -> float | None:
        """The share of the active positions that are less likely active than not."""
        return None if self.predicted_detection is None else float(self.predicted_detection[0, EVEN])

    @property
    def predicted_false_alarm(self) -> float | None:
        """The share of the other positions that are more likely active than not."""
        return None if self.predicted_detection is None else float(self.predicted_detection[1, EVEN])

    @property
    def later_rates(self) -> Floats | None:
        return self.later.rates if self.later else None

    @property
    def rates(self) -> Floats:
        return self.measurements / self.n

    @property
    def budget(self) -> float:
        """What the plan spends: the sum of cost x rate."""
        own = float(self.measurements @ self.cost / self.n)
        return own + (self.later.budget - own) * (1 - 1 / self.windows) if self.later else own

    @property
    def equal_count(self) -> int:
        """The measurements that each sensor would get, were the same budget shared equally."""
        return int(self.measurements @ self.cost / self.cost.sum() + 1e-6)

    @property
    def members(self) -> dict[str, Ints]:
        """The sensors of each class."""
        classes = np.array(self.classes)
        return {name: np.flatnonzero(classes == name) for name in dict.fromkeys(self.classes)}

    @property
    def lead(self) -> int:
        """The sensor with most measurements; among several, the one with least noise."""
        return lead_of(self.measurements, self.noise_variance)

    @property
    def predicted_nmse_db(self) -> float:
        return decibels(float(self.predicted_mse.sum()) / max(float(self.energy.sum()), 1e-300))
