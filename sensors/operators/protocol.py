"""What a round needs from the matrices of a group."""

from typing import Protocol

from sensors.arrays import Floats, Ints


class Operator(Protocol):
    """One matrix of n columns for each sensor. Vectors of measurements hold all sensors' end to end."""

    n: int
    starts: Ints  # (sensors + 1,): where each sensor's measurements begin

    def forward(self, x: Floats) -> Floats:
        """A x for every sensor, from `x` (sensors, n)."""

    def sweep(self, x: Floats, residual: Floats, back: Floats, active: Ints) -> None:
        """For the active sensors, in place: `residual -= A x`, then `back = A' residual`."""

    def rows(self, sensors: Ints) -> tuple[Floats, Ints]:
        """An array that holds these sensors' matrices, and the row at which each begins."""
