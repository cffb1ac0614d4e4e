"""The result of a run."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from csnet.planning.plans import Plan, Presentable, decibels
from csnet.scenario.schema import Scenario
from fusion.centre import Status, worst
from sensors.arrays import Floats, Ints, Mask
from sensors.priors import GaussianMixture
from sensors.sources.recording import Recording

DAY = 86_400  # seconds


@dataclass(frozen=True, eq=False, repr=False)
class Result(Presentable):
    scenario: Scenario
    plan: Plan
    prior: GaussianMixture  # as given or fitted, or as learned in the first window
    totals: dict[str, Floats]  # each (trials, sensors): sums over a trial's windows
    statuses: list[Status]  # of each trial
    trial_rounds: Floats  # each trial's mean over its windows
    seconds: float  # of the trials alone, without start-up
    history: Floats  # the NMSE after each round of the first window
    signals: Floats  # of the first trial, one row a sensor; of a large network, the first two sensors only
    estimates: Floats  # a recording's training part is as it was recorded
    training: int  # samples in that part
    windows: int
    window_seconds: float
    batteries: Floats  # joules
    positions: Floats | None  # (sensors + 1, 2): the last is the fusion centre's
    parents: Ints  # the sensor that each one sends to, or -1 for the fusion centre
    peak: float | None  # of a picture: the value of white
    separation: dict[str, Any] | None  # for mixtures: the `sources` and `mixing` found, and their scores
    notes: list[str]
    recording: Recording | None = field(default=None, compare=False)  # is not stored

    @property
    def trials(self) -> int:
        return len(self.statuses)

    @property
    def status(self) -> Status:
        """How the iteration ended in the worst trial. It does not say that the answer is good."""
        return worst(self.statuses) if self.trials == (self.scenario.trials or 1) else "degraded"

    @property
    def mse(self) -> Floats:
        """For each sensor, over all trials; NaN for one that has no value to score."""
        samples = self.totals["samples"].sum(axis=0)
        return np.asarray(self.totals["error"].sum(axis=0) / np.where(samples > 0, samples, np.nan))

    @property
    def rmse(self) -> Floats:
        return np.sqrt(self.mse)

    @property
    def trial_nmse(self) -> Floats:
        """For each trial, over all sensors."""
        return ratio(self.totals["error"].sum(axis=1), self.totals["energy"].sum(axis=1))

    @property
    def nmse_db(self) -> float:
        return self._overall_db("error")

    @property
    def spline_nmse_db(self) -> float | None:
        """For real input: of regular subsampling and a cubic spline, at the same budget."""
        return self._overall_db("spline_error") if "spline_error" in self.totals else None

    @property
    def psnr_db(self) -> float | None:
        return None if self.peak is None else -decibels(float(self.mse.mean()) / self.peak**2)

    @property
    def successes(self) -> Mask | None:
        """For each trial, whether every sensor reached its target."""
        reached = on_target(self.scenario, self.plan, self.totals)
        return None if reached is None else np.asarray(reached.all(axis=1))

    @property
    def success_rate(self) -> float | None:
        return None if self.successes is None else float(self.successes.mean())

    @property
    def rounds(self) -> float:
        """A window's mean."""
        return float(self.trial_rounds.mean())

    @property
    def sensor_updates(self) -> float:
        """A trial's mean."""
        return float(self.each("updates").sum())

    @property
    def bytes(self) -> float:
        """Sent and received by all sensors: a trial's mean."""
        return float(self.each("bytes_sent").sum() + self.each("bytes_received").sum())

    @property
    def joules(self) -> Floats:
        """What each sensor uses in a trial."""
        return self.each("sensing_joules") + self.each("radio_joules")

    @property
    def lifetime_days(self) -> float | None:
        """Until the first battery is empty, at this pace; None if nothing is used."""
        return lifetime_days(self.batteries, self.joules, self.windows * self.window_seconds)

    @property
    def reconstruction(self) -> Any:
        """The first trial's estimates in the input's own form, such as a DataFrame."""
        return (
            self.recording.like(self.estimates) if self.recording and not self.separation else self.estimates
        )

    def each(self, total: str) -> Floats:
        """A trial's mean for each sensor, of one of the `totals`."""
        mean: Floats = self.totals[total].mean(axis=0)
        return mean

    def _overall_db(self, error: str) -> float:
        return decibels(float(ratio(self.totals[error].sum(), self.totals["energy"].sum())))


def ratio(error: Floats, energy: Floats) -> Floats:
    """A signal of zeros has no scale of its own, so its error counts as it is."""
    return np.asarray(error / np.where(energy > 0, energy, 1.0))


def on_target(scenario: Scenario, plan: Plan, totals: dict[str, Floats]) -> Mask | None:
    """Whether each sensor, along the last axis, reached its target."""
    if scenario.target_rmse is not None:
        return ratio(totals["error"], totals["samples"]) <= scenario.target_rmse**2
    return None if plan.target is None else ratio(totals["error"], totals["energy"]) <= plan.target


def lifetime_days(batteries: Floats, joules: Floats, seconds: float) -> float | None:
    drain = float((joules / batteries).max())
    return seconds / drain / DAY if drain > 0 else None
