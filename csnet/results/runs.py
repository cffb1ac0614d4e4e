"""The result of a run."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from csnet.reading.recording import Recording
from csnet.results.plans import EVEN, Plan, decibels
from csnet.results.totals import Totals, ratio
from csnet.scenario.schema import Scenario
from fusion.reconstruction import Status, worst
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Ints, Mask
from sensors.priors.mixture import GaussianMixture

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What a scenario's trials measured.

    Attributes:
        prior: as given or fitted, or as learned in the first window.
        totals: each (trials, sensors), summed over a trial's windows.
        statuses: of each trial.
        trial_rounds: (trials,), each one's mean over its windows.
        seconds: of the trials alone, without start-up.
        history: the NMSE after each step of the first window.
        signals: of the first trial, one row a sensor; of a large network, the first two sensors only.
        estimates: shaped like `signals`. A recording's training part is as it was recorded.
        training: the samples in that part.
        batteries: (sensors,), in joules.
        positions: (sensors + 1, 2), in metres; the last is the fusion centre's.
        parents: the sensor that each one sends to, or -1 for the fusion centre.
        peak: of a picture, the value of white.
        separation: for mixtures, the `sources` and `mixing` found, and their scores.
        std: for real input, shaped like `estimates`: the deviation that fusion expects of each one's error.
        filled: likewise, the samples that were missing and were filled in. Those that could not be are NaN.
        profile: what training showed of a recording.
        transform_bytes: for a recording, what coding on the node would send in a trial for the same error.
        detection: (2, thresholds), measured as the plan's `predicted_detection` is predicted.
        window_nmse: (trials, windows), over all sensors.
        finished: the step of `history` at which a sensor first solved for its values directly, if one did.
        trace_rows: with `keep_traces`, the rows of `traces`.
    """

    scenario: Scenario
    plan: Plan
    prior: GaussianMixture
    totals: Totals
    statuses: list[Status]
    trial_rounds: Floats
    seconds: float
    history: Floats
    signals: Floats
    estimates: Floats
    training: int
    windows: int
    window_seconds: float
    batteries: Floats
    positions: Floats | None
    parents: Ints
    peak: float | None
    separation: dict[str, Any] | None
    notes: list[str]
    std: Floats | None = None
    filled: Mask | None = None
    profile: Profile | None = None
    transform_bytes: float | None = None
    detection: Floats | None = None
    window_nmse: Floats | None = None
    finished: int | None = None
    trace_rows: Floats | None = None
    recording: Recording | None = field(default=None, compare=False)  # is not stored

    @property
    def trials(self) -> int:
        return len(self.statuses)

    @property
    def table(self) -> DataFrame:
        """The plan's table, with each sensor's errors, and its bytes and joules in a trial."""
        reached = None if self.on_target is None else self.on_target.mean(axis=0)
        columns = {"mse": self.mse, "rmse": self.rmse, "max_error": self.max_error, "success_rate": reached}
        columns |= {"bytes": self.mean.bytes, "joules": self.joules}
        return self.plan.table.assign(**{name: own for name, own in columns.items() if own is not None})

    @property
    def traces(self) -> DataFrame | None:
        """With `keep_traces`: the `mse` by `trial`, `window`, `round`, `step` and `sensor`."""
        if self.trace_rows is None:
            return None
        from pandas import DataFrame

        keys = ["trial", "window", "round", "step", "sensor"]
        table = DataFrame(self.trace_rows[:, :-1].astype(int), columns=keys).assign(
            mse=self.trace_rows[:, -1]
        )
        table = table.sort_values(keys, ignore_index=True)
        return table.assign(sensor=np.array(self.plan.names)[table["sensor"]])

    @property
    def status(self) -> Status:
        """How the iteration ended in the worst trial. It does not say that the answer is good."""
        return worst(self.statuses) if self.trials == (self.scenario.trials or 1) else "degraded"

    @property
    def mean(self) -> Totals:
        """A trial's mean for each sensor."""
        return Totals(**{name: self.each(name) for name in self.totals})

    @property
    def mse(self) -> Floats:
        """For each sensor, over all trials; NaN for one that has no value to score."""
        mean = self.mean
        return np.asarray(mean.error / np.where(mean.samples > 0, mean.samples, np.nan))

    @property
    def rmse(self) -> Floats:
        """For each sensor, in the input's units."""
        return np.sqrt(self.mse)

    @property
    def max_error(self) -> Floats | None:
        """For each sensor: the greatest error of any sample in any trial."""
        return self.totals["max_error"].max(axis=0) if "max_error" in self.totals else None

    @property
    def windows_on_target(self) -> float | None:
        """For real input with a target: the share of all sensors' windows that reached it."""
        return 1 - float(self.each("missed").mean()) / self.windows if "missed" in self.totals else None

    @property
    def missed_detection(self) -> float | None:
        """The share of the active positions that fusion held less likely active than not."""
        return None if self.detection is None else float(self.detection[0, EVEN])

    @property
    def false_alarm(self) -> float | None:
        """The share of the other positions that it held more likely active than not."""
        return None if self.detection is None else float(self.detection[1, EVEN])

    @property
    def trial_nmse(self) -> Floats:
        """For each trial, over all sensors."""
        return ratio(self.totals.error.sum(axis=1), self.totals.energy.sum(axis=1))

    @property
    def nmse_db(self) -> float:
        """The error of all trials over their energy."""
        return self.totals.nmse_db

    @property
    def spline_nmse_db(self) -> float | None:
        """For real input: of regular subsampling at the same budget, joined by splines or by lines."""
        return self.totals.spline_nmse_db

    @property
    def psnr_db(self) -> float | None:
        """For pictures."""
        return None if self.peak is None else -decibels(float(self.mse.mean()) / self.peak**2)

    @property
    def on_target(self) -> Mask | None:
        """(trials, sensors): which reached their target, if there is one."""
        return self.totals.on_target(self.plan)

    @property
    def successes(self) -> Mask | None:
        """For each trial, whether every sensor reached its target."""
        return None if self.on_target is None else np.asarray(self.on_target.all(axis=1))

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
        return float(self.mean.updates.sum())

    @property
    def bytes(self) -> float:
        """Sent and received by all sensors: a trial's mean."""
        return float(self.mean.bytes.sum())

    @property
    def packets(self) -> float | None:
        """Put on the air, on every hop and with repeats, but without acknowledgements: a trial's mean."""
        return float(self.each("packets").sum()) if "packets" in self.totals else None

    @property
    def airtime(self) -> float | None:
        """The seconds that those packets take."""
        return float(self.each("airtime").sum()) if "airtime" in self.totals else None

    @property
    def latency(self) -> float | None:
        """The seconds from a window's first sample until fusion has it: a window's mean."""
        return self.mean.latency(self.windows, self.window_seconds)

    @property
    def joules(self) -> Floats:
        """What each sensor uses in a trial."""
        return self.mean.joules

    @property
    def lifetime_days(self) -> float | None:
        """Until the first battery is empty, at this pace; None if nothing is used."""
        return self.mean.lifetime_days(self.batteries, self.windows * self.window_seconds)

    @property
    def reconstruction(self) -> Any:
        """The first trial's estimates in the input's own form, such as a DataFrame."""
        return (
            self.recording.like(self.estimates) if self.recording and not self.separation else self.estimates
        )

    def each(self, total: str) -> Floats:
        """A trial's mean for each sensor, of one of the `totals`."""
        return np.asarray(self.totals[total].mean(axis=0))
