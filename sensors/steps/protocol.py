"""What a round needs from a linear step."""

from typing import Any, Protocol

from sensors.arrays import Floats, Ints
from sensors.state import PseudoData, State


class Step(Protocol):
    def start(self) -> tuple[PseudoData, Any]:
        """The first pseudo-data, and the memory that the step keeps in the state."""

    def update(self, state: State, active: Ints) -> tuple[PseudoData, Any]:
        """New pseudo-data with a row for each active sensor, and the new memory. The old one is used up."""

    def noise(self, state: State) -> Floats:
        """The variance on each sensor's measurements, as the rounds have estimated it."""

    def surprise(self, state: State) -> Floats:
        """The square of what the other measurements leave of each one, over what the prior expects of it."""
