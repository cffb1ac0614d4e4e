"""The planner: asks a policy, checks its answer, and says what to expect of it. It keeps no state."""

import copy
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csnet.planning import advice
from csnet.planning.bits import Score, best_bits, fewest_bits, hedged_bits, priced
from csnet.planning.budget import ROUNDING, Unaffordable, check_affordable, rounded_down
from csnet.planning.coefficients import Chosen
from csnet.planning.policies import Unreachable
from csnet.planning.powers import best_column_power, best_sensor_power
from csnet.planning.problem import Allocation, Observation, Problem
from csnet.results.plans import THRESHOLDS, Plan
from sensors.arrays import Floats
from sensors.errors import InputError, blaming
from sensors.packets import FULL_BITS, MOST_PLANNED_BITS


@dataclass(frozen=True, eq=False)
class Planner:
    """Each answer comes with the planner to go on from: its problem has the powers that were chosen."""

    problem: Problem
    policy: Any  # a function of the problem, which may also have a method `update`
    draft: Plan  # the names and notes, with a lower estimate of the measurements
    column_power: str  # "optimal" to search for it; "uniform" if it cannot be set; or "given"
    trusted: bool  # the prior describes the signal, so a shortfall can be foreseen
    bits: str  # "messages" without uploads; "given"; or chosen "with" the rates or "after" them
    doubt: Floats  # of each sensor's training

    @property
    def adaptive(self) -> bool:
        return hasattr(self.policy, "update")

    @property
    def log_odds(self) -> Floats | None:
        """What fusion knows of each position of the next window, beyond the prior."""
        return None

    def fresh(self) -> Planner:
        """With its own copy of a policy that changes as it is used."""
        return replace(self, policy=copy.deepcopy(self.policy)) if self.adaptive else self

    def plan(self) -> tuple[Plan, Planner]:
        planner = self.fresh()._priced()
        if (problem := planner.problem).budget is not None:
            least = f"the sensors' least rates, or {1 + problem.reserved} of {problem.n} values each"
            check_affordable(problem, problem.budget, problem.min_rate, least)
        try:
            problem, rates = planner._allocated()
        except Unreachable:
            raise InputError(advice.unreachable(planner._starts()[-1])) from None
        if self.bits == "after" and not problem.bits.any():
            bits = np.maximum(fewest_bits(problem, rates), hedged_bits(self.doubt, dear=False))
            problem = replace(problem, bits=bits)
        planner = replace(planner, problem=problem)
        return planner.describe(rates), planner

    def update(self, plan: Plan, observation: Observation) -> tuple[Plan, Planner]:
        """The next window's plan."""
        if (answer := self.policy.update(observation)) is None:
            return plan, self
        problem, rates = self._checked(self.problem, answer)
        return self.allotted(plan, problem, rates), replace(self, problem=problem)

    def describe(self, rates: Floats) -> Plan:
        prediction = self.problem.predict(Allocation(rates))
        notes = (
            advice.notes(self.problem, rates, prediction, self.policy, self._least) if self.trusted else []
        )
        return replace(
            self.allotted(self.draft, self.problem, rates),
            predicted_mse=prediction.mse,
            predicted_history=prediction.history,
            risk=prediction.risk,
            predicted_detection=self._detection(rates),
            notes=notes + self.draft.notes,
        )

    def allotted(self, plan: Plan, problem: Problem, rates: Floats) -> Plan:
        """With these rates, and the problem's powers and bits."""
        return replace(
            plan,
            measurements=np.rint(rates * problem.n).astype(np.int64),
            power=problem.power,
            column_power=problem.column_power,
            noise_variance=problem.noise_at(rates - problem.reserved / problem.n),
            bits=problem.bits.astype(np.int64) if problem.bits.any() else None,
            bytes=None if self.bits == "messages" else problem.bytes_of(Allocation(rates)),
            chosen=predictor.chosen(rates) if isinstance(predictor := problem.predictor, Chosen) else None,
        )

    def _detection(self, rates: Floats) -> Floats | None:
        problem, prior = self.problem, self.problem.prior
        if problem.parts == 1 and not prior.gains.size:
            return None
        weights = np.array([prior.sparsity, 1 - prior.sparsity]) * prior.shares
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        return np.asarray(np.einsum("ebt,eb->et", problem.detection(rates, THRESHOLDS), weights))

    def _priced(self) -> Planner:
        """With the problem in bytes, where those are the budget or the bits are to be chosen."""
        problem, costs = self.problem, self.draft.cost
        if problem.bytes is not None:
            least = priced(problem, np.maximum(problem.bits, 1), costs)
            if (short := least.spent(problem.min_rate) - (least.budget or 0)) > 0:
                raise InputError(
                    f"allocation.bytes: {problem.bytes:g} are too few; "
                    f"the least is {np.ceil(problem.bytes + short):.0f}"
                )
        if self.bits != "with":
            return (
                self if problem.bytes is None else replace(self, problem=priced(problem, problem.bits, costs))
            )

        def tried(bits: Floats) -> tuple[Score, Floats] | None:
            posed = priced(problem, bits, costs)
            if posed.budget is not None and posed.spent(posed.min_rate) > posed.budget:
                return None
            try:
                posed, rates = self._checked(posed, self.fresh()._asked(posed))
            except Unreachable, Unaffordable:
                return None
            excess = 1.0
            if posed.target is not None:
                classes, first, _ = posed.classes(rates)
                excess = float(classes.excess(classes.predictor.tail_nmse(rates[first])).max(initial=1))
            if posed.budget is not None:
                found = posed.predict(Allocation(rates)) if posed.sparse else posed.predictor.evolve(rates)
                return (excess > 1, posed.summed(found.mse)), rates
            return (excess, priced(posed, posed.bits, costs).spent(rates)), rates

        # A recording's check on held-out windows gives more bits to the sensors that need them.
        bits = best_bits(
            hedged_bits(self.doubt, dear=True), tried, alike=not problem.sparse and problem.bytes is None
        )
        if bits is None:  # so that the policy fails again, and says why
            bits = np.full(
                problem.count,
                1 if problem.bytes else MOST_PLANNED_BITS if problem.sparse else FULL_BITS,
                float,
            )
        return replace(self, problem=priced(problem, bits, costs))

    def _starts(self) -> list[Problem]:
        """Weak columns raise the noise floor, so a target may be within reach of uniform ones alone."""
        problem, uniform = self.problem, np.ones(len(self.problem.column_power))
        free = self.column_power == "optimal" and problem.sparse and problem.budget is None
        return [problem, problem.with_powers(column_power=uniform)][: 1 + (free and len(uniform) > 1)]

    def _allocated(self) -> tuple[Problem, Floats]:
        """The policy's rates, under the powers that serve them best."""
        found = []
        for start in self._starts():
            with suppress(Unreachable):
                answer = self._asked(start)
                found.append(self._checked(start, answer))
        if not found:
            raise Unreachable
        problem, rates = min(found, key=_cost)
        tuned = best_sensor_power(problem, rates) if answer.power is None else problem
        if self.column_power == "optimal" and answer.column_power is None:
            tuned = best_column_power(tuned, rates)
        if tuned is not problem:  # the best rates move with the powers
            with suppress(Unreachable):
                again = self._checked(tuned, self._asked(tuned))
                # Powers are tuned for the error, which need not make a target cheaper.
                if problem.budget is not None or _cost(again) <= _cost((problem, rates)):
                    return again
            if self.adaptive:  # it goes on from its last answer
                self._asked(problem)
        return problem, rates

    def _least(self, policy: Any) -> float:
        """What this policy spends on the target where no budget is set."""
        problem = replace(self.problem, budget=None).with_powers(self.draft.power, self.draft.column_power)
        planner = replace(self, problem=replace(problem, bytes=None), policy=policy)
        found, rates = (planner._priced() if problem.bytes else planner)._allocated()
        if problem.bytes is None:
            return found.spent(rates)
        bound = priced(replace(found, bytes=0.0), found.bits, self.draft.cost)  # with its room for framing
        return float(np.ceil(bound.spent(rates) - (bound.budget or 0)))

    def _asked(self, problem: Problem) -> Any:
        try:
            return self.policy(problem)
        except TypeError as error:
            if problem.budget is not None or "NoneType" not in str(error):
                raise
            raise InputError(
                f"allocation.budget: is not set, and the policy {self.draft.policy} needs one ({error}); "
                "set it, or allocation.mean_rate"
            ) from None

    def _checked(self, problem: Problem, answer: Any) -> tuple[Problem, Floats]:
        """The problem under the answer's powers, and its rates in whole measurements."""
        with blaming(f"allocation.rates: policy {self.draft.policy}"):
            if not isinstance(answer, Allocation):
                raise InputError(f"should give a csnet.Allocation, not {type(answer).__name__}")
            rates, changed = (
                problem.each(answer.rates, "rates"),
                problem.with_powers(answer.power, answer.column_power).with_bits(answer.bits),
            )
            if answer.bits is not None and self.bits == "messages":
                raise InputError("bits can be set only for uploads")
            slack = 1 / problem.n - ROUNDING  # the limits are whole measurements, and the answer is not yet
            outside = (rates <= 0) | (rates < problem.min_rate - slack) | (rates > problem.max_rate + slack)
            if outside[k := outside.argmax()]:
                limits = f"{problem.min_rate[k]:g} to {problem.max_rate[k]:g}"
                raise InputError(
                    f"sensor {self.draft.names[k]} gets rate {rates[k]:g}, outside its limits of {limits}"
                )
            whole = rounded_down(problem, rates if problem.budget else rates + 0.5 / problem.n)
            if (budget := problem.bytes or problem.budget) and changed.outlay(whole) > budget * (1 + 1e-9):
                raise Unaffordable(
                    f"the rates cost {changed.outlay(whole):.6g}, "
                    f"over the budget of {budget:.6g}{problem.unit}"
                )
            if answer.power is not None:
                _check_power(problem.power_budget or float(self.draft.power.sum()), changed)
            if self.column_power == "uniform" and np.ptp(changed.column_power):
                raise InputError("subsampling cannot set a column power")
        return changed, whole


def _cost(allocated: tuple[Problem, Floats]) -> float:
    return allocated[0].spent(allocated[1])


def _check_power(allowed: float, problem: Problem) -> None:
    if (total := problem.power.sum()) > allowed * (1 + 1e-9):
        raise InputError(f"the powers add up to {total:.6g}, over the {allowed:.6g} that the sensors have")
    if problem.noise_to_signal.any() and np.ptp(problem.power):
        raise InputError("unequal powers cannot go with sensors.snr_db")
