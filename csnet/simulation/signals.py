"""The signals of a scenario, window by window."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from csnet.planning.plans import Plan
from sensors.arrays import Floats, Ints
from sensors.bases import Basis
from sensors.operators.drawing import Design
from sensors.priors import GaussianMixture
from sensors.sources.synthetic import OwnSource, Synthetic
from sensors.streams import Streams

Source = Synthetic | OwnSource | Floats  # a way to draw coefficients, or the coefficients themselves
Totals = dict[str, Floats]  # sums, with one entry a sensor

GENERIC = "Nothing is known of this signal before it is measured, so the prediction is for a generic one."


@dataclass(frozen=True, eq=False)
class Canvas:
    """Where a trial's signals and their estimates collect, one row a sensor."""

    signals: Floats
    estimates: Floats


class Window(Protocol):
    def source(self, sensors: Ints) -> Source: ...

    def score(self, totals: Totals, signals: Floats, estimates: Floats, canvas: Canvas | None) -> Totals:
        """The groups' totals in the user's terms. The kept sensors' coefficients go to the canvas."""


class Signals(Protocol):
    names: list[str]
    prior: GaussianMixture
    planning_prior: GaussianMixture  # the same, unless the basis is a dictionary
    learn: bool  # the prior is only where learning starts
    energy: Floats  # the true mean square of a coefficient, against which noise is set
    basis: Basis | None
    shape: tuple[int, ...]  # of a window's samples
    windows: int
    reserved: int  # measurements that a sensor spends on its mean
    sample_seconds: float
    notes: list[str]

    def prior_for(self, plan: Plan) -> GaussianMixture: ...

    def held_out(self) -> Iterator["Signals"]:
        """Signals on which a plan can be tried without a look at those that it is for."""

    def canvas(self, kept: int) -> Canvas: ...

    def window(self, streams: Streams, plan: Plan, design: Design) -> Window: ...
