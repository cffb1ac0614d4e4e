"""What a policy is asked, and what it answers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from csnet.theory.evolution import Evolution, channel_of, evolve
from sensors.arrays import Floats, Ints
from sensors.priors import GaussianMixture


@dataclass(frozen=True, eq=False)
class Allocation:
    rates: ArrayLike  # one for each sensor
    power: ArrayLike | None = None  # one for each sensor; default: the scenario's
    column_power: ArrayLike | None = None  # relative, one for each block; default: the scenario's rule


@dataclass(frozen=True, eq=False)
class Problem:
    """The network as a policy sees it. Arrays have one entry a sensor."""

    prior: GaussianMixture
    noise_variance: Floats
    noise_to_signal: Floats  # from snr_db: this part of the noise scales with a measurement's power
    power: Floats
    cost: Floats
    column_power: Floats  # one entry a block, with mean 1 over the positions
    budget: float | None  # the sum of cost x rate; None asks for the least that reaches the target
    target: Floats | None  # the NMSE that each sensor must reach
    copies: Floats  # how many equal sensors each entry stands for: 1, outside the planner's own search

    @property
    def n(self) -> int:
        return self.prior.n

    @property
    def count(self) -> int:
        return len(self.cost)

    @property
    def sparsity(self) -> float:
        return float(self.prior.sparsity @ self.prior.shares)

    def noise_at(self, rates: Floats) -> Floats:
        """The noise variance on a measurement, at these rates."""
        return self.noise_variance + self.noise_to_signal * self.power * self.prior.energy / rates

    def spent(self, rates: Floats) -> float:
        return float(rates @ (self.cost * self.copies))

    def evolve(self, rates: Floats) -> Evolution:
        power = np.outer(self.power, self.column_power)
        channel = channel_of(self.prior, self.copies)
        return evolve(channel, self.prior, rates, power, self.noise_at(rates), self.copies)

    def kinds(self, *features: Floats) -> tuple["Problem", Ints, Ints]:
        """With one entry for all sensors that agree here and in `features`; also each entry's first sensor,
        and each sensor's entry."""
        per_sensor = {
            name: getattr(self, name) for name in ("noise_variance", "noise_to_signal", "power", "cost")
        }
        if self.target is not None:
            per_sensor["target"] = self.target
        model = [array.reshape(self.count, -1) for array in (self.prior.variances, self.prior.factors)]
        table = np.column_stack([*per_sensor.values(), *model, *features])
        _, first, entry = np.unique(table, axis=0, return_index=True, return_inverse=True)
        chosen = {name: values[first] for name, values in per_sensor.items()}
        copies = np.bincount(entry, self.copies)
        return replace(self, prior=self.prior.of(first), copies=copies, **chosen), first, entry
