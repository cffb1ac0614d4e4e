"""What a policy is asked, and what it answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csnet.planning.coefficients import Chosen
from csnet.planning.finite_size import FiniteSize
from csnet.planning.waves import Wave
from csnet.results.plans import decibels
from csnet.theory.detection import detection_errors
from csnet.theory.hints import Hint
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Ints, finite_array
from sensors.errors import InputError
from sensors.operators.coupled import Coupling
from sensors.packets import FULL_BITS, packet_sizes
from sensors.priors.mixture import GaussianMixture

PER_SENSOR = (
    "noise_variance",
    "noise_to_signal",
    "power",
    "cost",
    "min_rate",
    "max_rate",
    "target",
    "bits",
    "lost",
    "missing_mse",
)


@dataclass(frozen=True, eq=False)
class Allocation:
    """A policy's answer.

    Attributes:
        rates: measurements over n, one for each sensor.
        power: one for each sensor. Default: the scenario's.
        column_power: relative, one for each block. Default: the scenario's rule.
        bits: of each uploaded value, one for each sensor. Default: the scenario's, or the planner's choice.
    """

    rates: ArrayLike
    power: ArrayLike | None = None
    column_power: ArrayLike | None = None
    bits: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Prediction:
    mse: Floats  # for each sensor
    nmse_db: float
    history: Floats  # the mean MSE after each round
    risk: float  # of a trial past the phase transition, where that is above what reliability allows


@dataclass(frozen=True, eq=False)
class Observation:
    """What the network itself knows after a window. Arrays have one entry a sensor, unless noted.

    Attributes:
        residual: the mean square of the last residual.
        expected_nmse: each sensor's own estimate of its error.
        support: (n,): the belief that each position is non-zero.
        batteries: joules left.
    """

    window: int
    rates: Floats
    residual: Floats
    expected_nmse: Floats
    support: Floats
    batteries: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """The network as a policy sees it. Arrays have one entry a sensor, unless noted.

    Attributes:
        column_power: one entry a block, with mean 1 over the positions.
        budget: the sum of cost x rate; None asks for the least that reaches the target.
        power_budget: the sum of the sensors' powers, where they may share it.
        target: the NMSE that each sensor must reach.
        absolute: whether that is over the prior's energy. Otherwise it is over each trial's own.
        windows: in a trial, all of which must succeed.
        bytes: the budget of all sensors' packets in a window, if there is one. `cost` and `budget` then say
            the same in terms of rates, at the problem's `bits`.
        bits: of each uploaded value; 0 where values are as good as exact.
        lost: the chance that a packet is lost for good.
    """

    prior: GaussianMixture
    noise_variance: Floats
    noise_to_signal: Floats  # from snr_db: this part of the noise scales with a measurement's power
    power: Floats
    cost: Floats
    min_rate: Floats
    max_rate: Floats
    column_power: Floats
    budget: float | None
    power_budget: float | None
    target: Floats | None
    absolute: bool
    reliability: float
    windows: int
    objective: str
    finite_size: bool
    max_rounds: int
    novelty: float  # the share of a follower's evidence that counts: 1, unless the matrix is shared
    reserved: int  # measurements that each sensor spends on its mean
    bytes: float | None
    bits: Floats
    lost: Floats
    burst: float  # packets that are lost in a run, on average
    payload: int | None  # the most bytes in a packet
    sends_mean: bool
    copies: Floats  # how many equal sensors each entry stands for: 1, outside the planner's own search
    profile: Profile | None = None  # where the sensors send chosen coefficients
    missing_mse: Floats | None = None  # of a recording, in a window of which nothing arrives
    parts: int = 1  # real numbers in a value
    hint: Hint | None = None  # from the window before, where the support is tracked
    coupling: Coupling | None = None

    @property
    def n(self) -> int:
        return self.prior.n

    @property
    def count(self) -> int:
        return len(self.cost)

    @property
    def sparsity(self) -> float:
        return float(self.prior.sparsity @ self.prior.shares)

    @property
    def sparse(self) -> bool:
        """Whether there is one support to find, and so a phase transition. Real signals have none."""
        return self.prior.sparse

    @cached_property
    def predictor(self) -> FiniteSize:
        return (Chosen if self.profile else Wave if self.coupling else FiniteSize)(self)

    def predict(self, allocation: Allocation) -> Prediction:
        """The error under an allocation, by state evolution: `.mse` for each sensor, and `.nmse_db`.

        For a plan too near the phase transition, it is the mean over trials that pass and that fail.
        """
        problem = self.with_powers(allocation.power, allocation.column_power).with_bits(allocation.bits)
        rates = self.each(allocation.rates, "rates")
        if (rates <= 0).any():
            raise InputError("rates: should all be above 0")
        classes, first, entry = problem.classes(rates)
        mse, history, risk = classes.predictor.expected(rates[first])
        nmse = mse @ classes.copies / max(float(self.prior.energy @ self.copies), 1e-300)
        return Prediction(mse[entry], decibels(float(nmse)), history, risk)

    def detection(self, rates: Floats, thresholds: Floats) -> Floats:
        """The chances of a miss and of a false alarm in a typical trial: (2, bands, thresholds)."""
        classes, first, _ = self.classes(rates)
        predictor, prior = classes.predictor, classes.prior
        precision = predictor.power / predictor.evolve(rates[first]).variance[:, None]
        cases = self.hint.cases(prior) if self.hint else [(np.ones(len(prior.sparsity)), prior)]
        errors = np.zeros((2, len(prior.sparsity), len(thresholds)))
        for share, case in cases:
            own = detection_errors(case, predictor.witnesses(rates[first]), precision, thresholds)
            errors += own * (share * np.array([case.sparsity, 1 - case.sparsity]))[..., None]
        return np.asarray(errors / np.maximum([prior.sparsity, 1 - prior.sparsity], 1e-300)[..., None])

    def bytes_of(self, allocation: Allocation) -> int:
        """Of all sensors' packets in a window, with their framing."""
        uploads = self.with_bits(allocation.bits).uploads(self.each(allocation.rates, "rates"))
        senders, sizes = packet_sizes(*uploads)
        return int(sizes @ self.copies[senders])

    def uploads(self, rates: Floats) -> tuple[Ints, Ints, bool, int | None]:
        """What packets depend on: each sensor's values and bits, whether a mean is sent, and the limit."""
        counts = np.maximum(np.rint(rates * self.n).astype(np.int64) - self.reserved, 1) * self.parts
        return (
            counts,
            np.where(self.bits, self.bits, FULL_BITS).astype(np.int64),
            self.sends_mean,
            self.payload,
        )

    def noise_at(self, rates: Floats) -> Floats:
        """The noise variance on a measurement, at these rates."""
        return self.noise_variance + self.noise_to_signal * self.power * self.prior.energy / rates

    def spent(self, rates: Floats) -> float:
        return float(rates @ (self.cost * self.copies))

    def outlay(self, rates: Floats) -> float:
        """What these rates spend, in the `unit` of the user's budget."""
        return self.spent(rates) if self.bytes is None else self.bytes_of(Allocation(rates))

    @property
    def unit(self) -> str:
        return "" if self.bytes is None else " bytes"

    def excess(self, nmse: Floats) -> Floats:
        """Each sensor's error over its target."""
        assert self.target is not None
        return nmse / self.target

    def summed(self, mse: Floats) -> float:
        """The objective: the mean or the worst sensor's error."""
        return float(mse.max() if self.objective == "worst" else mse @ self.copies / self.copies.sum())

    def each(self, values: ArrayLike, name: str) -> Floats:
        array = finite_array(values, name)
        if array.shape not in ((), (self.count,)):
            raise InputError(
                f"{name}: should have one entry for each of the {self.count} sensors, not {array.size}"
            )
        return np.full(self.count, array)

    def with_powers(self, power: ArrayLike | None = None, column_power: ArrayLike | None = None) -> Problem:
        changes: dict[str, Any] = {}
        if power is not None:
            changes["power"] = self.each(power, "power")
            if (changes["power"] <= 0).any():
                raise InputError("power: should all be above 0")
        if column_power is not None:
            columns, shares = finite_array(column_power, "column_power"), self.prior.shares
            if columns.shape != shares.shape or (columns < 0).any() or not columns.any():
                raise InputError(
                    f"column_power: should be {len(shares)} numbers, none negative and not all 0"
                )
            changes["column_power"] = columns / (columns @ shares)
        return replace(self, **changes) if changes else self

    def unlinked(self) -> Problem:
        """As if every value arrived, and exactly."""
        return replace(self, bits=0 * self.bits, lost=0 * self.lost)

    def with_bits(self, bits: ArrayLike | None) -> Problem:
        if bits is None:
            return self
        if not np.isin(each := self.each(bits, "bits"), range(1, FULL_BITS + 1)).all():
            raise InputError(f"bits: should be whole numbers from 1 to {FULL_BITS}")
        return replace(self, bits=each)

    def classes(self, *features: Floats) -> tuple[Problem, Ints, Ints]:
        """With one entry for all sensors that agree here and in `features`.

        Also gives each entry's first sensor, and each sensor's entry.
        """
        if not self.sparse:  # a fitted prior differs for every sensor
            return self, np.arange(self.count), np.arange(self.count)
        model = [
            array.reshape(self.count, -1)
            for array in (self.prior.variances, self.prior.factors, self.prior.means, self.prior.gains)
        ]
        table = np.column_stack([*self._arrays.values(), *model, *features])
        _, first, entry = np.unique(table, axis=0, return_index=True, return_inverse=True)
        return self.of(first, np.bincount(entry, self.copies).astype(float)), first, entry

    def of(self, sensors: Ints, copies: Floats) -> Problem:
        """With only these sensors, each of which stands for so many."""
        chosen: dict[str, Any] = {name: values[sensors] for name, values in self._arrays.items()}
        return replace(self, prior=self.prior.of(sensors), copies=copies, **chosen)

    @property
    def _arrays(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in PER_SENSOR if getattr(self, name) is not None}
