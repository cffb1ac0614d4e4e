"""The result of a run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csnet.planning.plans import Plan, decibels
from csnet.scenario.schema import Scenario
from csnet.simulation.setup import Setup
from csnet.simulation.trials import Trial
from fusion.centre import Status, worst
from sensors.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Result:
    scenario: Scenario
    plan: Plan
    totals: dict[str, Floats]  # each (trials, sensors): sums over a trial's windows
    statuses: list[Status]  # of each trial
    trial_rounds: Floats  # a trial's mean over its windows
    seconds: float  # of the trials alone, without start-up
    history: Floats  # the NMSE after each round of the first window
    signals: Floats  # of the first trial, one row a sensor; of a large network, the first two sensors only
    estimates: Floats
    peak: float | None  # of a picture: the value of white
    notes: list[str]

    @classmethod
    def of(cls, setup: Setup, plan: Plan, trials: Sequence[Trial]) -> "Result":
        first, recording = trials[0], getattr(setup.signals, "recording", None)
        return cls(
            scenario=setup.scenario,
            plan=plan,
            totals={key: np.array([trial.totals[key] for trial in trials]) for key in first.totals},
            statuses=[trial.status for trial in trials],
            trial_rounds=np.array([trial.rounds for trial in trials], dtype=float),
            seconds=sum(trial.seconds for trial in trials),
            history=first.history,
            signals=first.signals,
            estimates=first.estimates,
            peak=recording and recording.peak,
            notes=setup.signals.notes,
        )

    @property
    def trials(self) -> int:
        return len(self.statuses)

    @property
    def status(self) -> Status:
        """How the iteration ended in the worst trial. It does not say that the answer is good."""
        return worst(self.statuses)

    @property
    def mse(self) -> Floats:
        """For each sensor, over all trials."""
        return ratio(self.totals["error"].sum(axis=0), self.totals["samples"].sum(axis=0))

    @property
    def rmse(self) -> Floats:
        return np.sqrt(self.mse)

    @property
    def nmse(self) -> Floats:
        """For each sensor, over all trials."""
        return ratio(self.totals["error"].sum(axis=0), self.totals["energy"].sum(axis=0))

    @property
    def trial_nmse(self) -> Floats:
        """For each trial, over all sensors."""
        return ratio(self.totals["error"].sum(axis=1), self.totals["energy"].sum(axis=1))

    @property
    def nmse_db(self) -> float:
        return decibels(float(ratio(self.totals["error"].sum(), self.totals["energy"].sum())))

    @property
    def psnr_db(self) -> float | None:
        return None if self.peak is None else -decibels(float(self.mse.mean()) / self.peak**2)

    @property
    def successes(self) -> Mask | None:
        """For each trial, whether every sensor reached its target."""
        if self.plan.target is None:
            return None
        reached: Mask = (ratio(self.totals["error"], self.totals["energy"]) <= self.plan.target).all(axis=1)
        return reached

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
        return float(self.totals["updates"].sum() / self.trials)

    @property
    def bytes(self) -> float:
        """Sent and received by all sensors: a trial's mean."""
        return float((self.totals["bytes_sent"] + self.totals["bytes_received"]).sum() / self.trials)


def ratio(error: Floats, energy: Floats) -> Floats:
    """A signal of zeros has no scale of its own, so its error counts as it is."""
    return np.asarray(error / np.where(energy > 0, energy, 1.0))
