"""What a trial needs from the place where it runs."""

from collections.abc import Sequence
from typing import Any, Protocol

from csnet.simulation.hosts import FusionOrder, GroupOrder, GroupReport
from fusion.centre import Ending


class WorkerLost(RuntimeError):
    """A process died. What it held is gone, so the trial must start again."""


class Backend(Protocol):
    def capacity(self) -> int:
        """How many groups can usefully work at once."""

    def memory(self) -> list[float]:
        """The bytes available on each node."""

    def ask_planner(self, method: str, *arguments: Any) -> Any:
        """Call a method of `Planner`."""

    def prepare(self, groups: int) -> None:
        """Start what `decode` needs, so that start-up is not counted in a trial's time."""

    def decode(self, groups: Sequence[GroupOrder], fusion: FusionOrder) -> tuple[Ending, list[GroupReport]]:
        """Acquire one window, run its rounds and score it."""
