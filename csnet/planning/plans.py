"""A plan: whole measurement counts and powers, with what state evolution predicts for them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sensors.arrays import Floats, Ints


def decibels(ratio: float) -> float:
    """Zero reads -300 dB."""
    return float(10 * np.log10(max(ratio, 1e-30)))


class Presentable:
    """Something that prints as tables, shows in a notebook and saves to a folder."""

    def __repr__(self) -> str:
        from csnet.output.rendering import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from csnet.output.rendering import as_html

        return as_html(self)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the scenario, the numbers, the plots and a report. `csnet.load` reads the folder back."""
        from csnet.output.saving import save

        save(self, Path(folder), overwrite)


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Presentable):
    """Arrays have one entry a sensor, unless noted."""

    policy: str
    names: list[str]
    classes: list[str]  # empty if the scenario has none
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
        return float(self.measurements @ self.cost / self.n)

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
        """The sensor with most measurements."""
        return int(self.measurements.argmax())

    @property
    def predicted_nmse_db(self) -> float:
        return decibels(self.predicted_mse.sum() / max(self.energy.sum(), 1e-300))
