"""The outcome of a comparison, a sweep or a set of lifetimes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from csnet.scenario.schema import Scenario

if TYPE_CHECKING:
    from pandas import DataFrame

DENOISER = " (denoiser)"  # ends the label of a comparison's row for one


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """Many runs side by side.

    Attributes:
        kind: "compare", "sweep" or "lifetime".
        scenario: the one that was varied.
        labels: the columns that tell the rows of `table` apart.
        table: a row for each cell.
        trials: a row for each trial of each cell.
        notes: what the plans assume, or lack.
    """

    kind: str
    scenario: Scenario
    labels: list[str]
    table: DataFrame
    trials: DataFrame
    notes: list[str]

    @property
    def recommended(self) -> str | None:
        """Of lifetimes: the way that lasts longest among those that meet the target, if any does."""
        return (
            next(iter(self.table["way"][self.table["recommended"]]), None)
            if "recommended" in self.table
            else None
        )
