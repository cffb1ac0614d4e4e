"""Which sensors update in a round: all of them, or the lead alone."""

import math

import numpy as np

from sensors.arrays import Floats, Ints

PROGRESS = 0.02  # the least relative fall of the lead's noise that earns it another step alone
GRACE = 4  # steps alone that the lead always gets: the others' news takes that long to show in its noise


def lead_of(counts: Ints | Floats, noise: Floats | None) -> int:
    """The sensor with most measurements; among several, the one with least noise."""
    return int(np.where(counts == counts.max(), 0 if noise is None else noise, np.inf).argmin())


class Schedule:
    """As it is, Type I: all sensors update in every round."""

    def __init__(self, local_steps: int) -> None:
        self.local_steps = local_steps

    def solo(self, lead_noise: float) -> bool:
        return False


class TypeTwo(Schedule):
    """The lead updates alone for as long as it makes progress alone."""

    previous, alone = math.inf, 0

    def solo(self, lead_noise: float) -> bool:
        previous, self.previous = self.previous, lead_noise
        progress = (
            self.alone * self.local_steps < GRACE
            or lead_noise < (1 - PROGRESS) ** self.local_steps * previous
        )
        self.alone = self.alone + 1 if lead_noise > 0 and progress else 0
        return self.alone > 0


class LeadFirst(Schedule):
    """The lead decodes alone until it has converged; only then do the others start."""

    alone = True

    def solo(self, lead_noise: float) -> bool:
        self.alone = self.alone and lead_noise > 0
        return self.alone


SCHEDULES: dict[str, type[Schedule]] = {"type1": Schedule, "type2": TypeTwo}
