"""What runs and experiments need from the place where they run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

from csnet.simulation.hosts import FusionOrder, GroupOrder, GroupReport
from fusion.centre import Ending

Call = tuple[Callable[..., Any], tuple[Any, ...]]  # a function and its arguments


class Backend(Protocol):
    def capacity(self) -> int:
        """How many groups or calls can usefully work at once."""

    def memory(self) -> list[float]:
        """The bytes available on each node."""

    def ask_planner(self, method: str, *arguments: Any) -> Any:
        """Call a method of `Planner`."""

    def prepare(self, groups: int) -> None:
        """Start what `decode` needs, so that start-up is not counted in a trial's time."""

    def decode(self, groups: Sequence[GroupOrder], fusion: FusionOrder) -> tuple[Ending, list[GroupReport]]:
        """Acquire one window, run its rounds and score it."""

    def share(self, value: Any) -> Any:
        """What to pass to `spread` in place of a value that many calls need."""

    def spread(self, calls: Iterable[Call], workers: int) -> Iterator[Any]:
        """Make independent calls, `workers` at a time, and give their results as they finish."""
