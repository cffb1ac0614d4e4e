"""The outcome of a comparison, a sweep or a set of lifetimes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from csnet.reading.recording import listed
from csnet.scenario.schema import Scenario
from sensors.arrays import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

DENOISER = " (denoiser)"  # ends the label of a comparison's row for one
EXACT_DB = -100.0  # errors below this are rounding, and count as equal


def difference(ours: ArrayLike, theirs: ArrayLike) -> tuple[float, float, float]:
    """Of two rows' errors in dB, trial by trial: the mean, and Student's interval at 95%."""
    gaps = np.subtract(*np.maximum(list(zip(np.asarray(ours), np.asarray(theirs), strict=False)), EXACT_DB).T)
    half = stdtrit(len(gaps) - 1, 0.975) * gaps.std(ddof=1) / len(gaps) ** 0.5 if len(gaps) > 1 else np.nan
    return float(gaps.mean()), float(gaps.mean() - half), float(gaps.mean() + half)


def attributed(said: Mapping[str, Sequence[str]], everyone: int) -> list[str]:
    """Each note once, after those who said it, unless they are as many as `everyone`."""
    whose: dict[str, list[str]] = {}
    for who, notes in said.items():
        for note in notes:
            whose.setdefault(note, []).append(who)
    return [note if len(who) >= everyone else f"{listed(who, '; ')}: {note}" for note, who in whose.items()]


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
    def axis(self) -> str | None:
        """Of a sweep: the first key that takes several numbers."""
        numeric = self.table[self.labels].select_dtypes("number")
        return next((key for key in numeric if self.kind == "sweep" and numeric[key].nunique() > 1), None)

    @property
    def errors(self) -> list[Floats]:
        """Each row's trials, in dB."""
        return np.split(
            self.trials["nmse_db"].to_numpy(float), np.cumsum(self.table["trials"].to_numpy())[:-1]
        )

    @property
    def recommended(self) -> str | None:
        """Of lifetimes: the way that lasts longest among those that meet the target, if any does."""
        return (
            next(iter(self.table["way"][self.table["recommended"]]), None)
            if "recommended" in self.table
            else None
        )
