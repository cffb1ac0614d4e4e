"""The planner: asks a policy, checks its answer, and says what to expect of it."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csnet.planning import advice
from csnet.planning.plans import Plan
from csnet.planning.policies import BUILT_IN, Unreachable
from csnet.planning.powers import best_column_power, best_sensor_power
from csnet.planning.problem import Allocation, Observation, Problem
from csnet.planning.spending import ROUNDING, check_affordable, rounded_down
from sensors.arrays import Floats
from sensors.errors import InputError


@dataclass(frozen=True, eq=False)
class Brief:
    """What the planner is asked."""

    problem: Problem
    policy: Any  # a built-in's name, a list of rates, or a `Policy`
    policy_name: str
    search_columns: bool
    fixed_columns: bool  # subsampling has no column power to set
    names: list[str]
    classes: list[str]
    notes: list[str]
    trusted: bool  # the prior describes the signal, so a shortfall can be foreseen

    @property
    def adaptive(self) -> bool:
        return hasattr(BUILT_IN.get(self.policy) if isinstance(self.policy, str) else self.policy, "update")


class Planner:
    def plan(self, brief: Brief) -> Plan:
        """Also starts an adaptive policy afresh."""
        self.brief, problem = brief, brief.problem
        if isinstance(brief.policy, list):
            self.policy: Any = lambda _: Allocation(brief.policy)
        elif isinstance(brief.policy, str):
            self.policy = BUILT_IN[brief.policy]() if brief.adaptive else BUILT_IN[brief.policy]
        else:
            self.policy = copy.deepcopy(brief.policy) if brief.adaptive else brief.policy
        if problem.budget is not None:
            least = f"the sensors' least rates, or {1 + problem.reserved} of {problem.n} values each"
            check_affordable(problem, problem.budget, problem.min_rate, least)

        answer = self._ask(problem)
        problem, rates = self._checked(problem, answer)
        tuned = best_sensor_power(problem, rates) if answer.power is None else problem
        if brief.search_columns and answer.column_power is None:
            tuned = best_column_power(tuned, rates)
        if tuned is not problem and isinstance(brief.policy, str) and (problem.sparse or not problem.budget):
            tuned, rates = self._checked(tuned, self._ask(tuned))  # the best rates move with the powers
        self.problem = tuned
        return self.describe(rates)

    def update(self, observation: Observation) -> Plan | None:
        """The next window's plan, if the policy changes it."""
        answer = self.policy.update(observation)
        if answer is None:
            return None
        self.problem, rates = self._checked(self.problem, answer)
        return replace(self.latest, **self._allotted(rates))

    def describe(self, rates: Floats) -> Plan:
        """The plan with these rates, under the powers that were last chosen."""
        brief, problem = self.brief, self.problem
        prediction = problem.predict(Allocation(rates))
        self.latest = Plan(
            policy=brief.policy_name,
            names=brief.names,
            classes=brief.classes,
            n=problem.n,
            **self._allotted(rates),
            cost=problem.cost,
            energy=problem.prior.energy,
            predicted_mse=prediction.mse,
            predicted_history=prediction.history,
            target=problem.target,
            notes=(advice.notes(problem, rates, prediction, brief.policy) if brief.trusted else [])
            + brief.notes,
        )
        return self.latest

    def _allotted(self, rates: Floats) -> dict[str, Any]:
        problem = self.problem
        return {
            "measurements": np.rint(rates * problem.n).astype(np.int64),
            "power": problem.power,
            "column_power": problem.column_power,
            "noise_variance": problem.noise_at(rates - problem.reserved / problem.n),
        }

    def _ask(self, problem: Problem) -> Any:
        try:
            return _allocation(self.policy(problem), self.brief.policy_name)
        except Unreachable:
            raise InputError(advice.unreachable(problem)) from None

    def _checked(self, problem: Problem, answer: Any) -> tuple[Problem, Floats]:
        """The problem under the answer's powers, and its rates in whole measurements."""
        brief, answer = self.brief, _allocation(answer, self.brief.policy_name)
        try:
            rates, changed = (
                problem.each(answer.rates, "rates"),
                problem.with_powers(answer.power, answer.column_power),
            )
            slack = 1 / problem.n - ROUNDING  # the limits are whole measurements, and the answer is not yet
            if len(
                outside := np.flatnonzero(
                    (rates <= 0) | (rates < problem.min_rate - slack) | (rates > problem.max_rate + slack)
                )
            ):
                k = outside[0]
                limits = f"{problem.min_rate[k]:g} to {problem.max_rate[k]:g}"
                raise InputError(
                    f"sensor {brief.names[k]} gets rate {rates[k]:g}, outside its limits of {limits}"
                )
            whole = rounded_down(
                problem, rates if isinstance(brief.policy, str) or problem.budget else rates + 0.5 / problem.n
            )
            if problem.budget is not None and problem.spent(whole) > problem.budget * (1 + 1e-9):
                raise InputError(
                    f"the rates cost {problem.spent(whole):.6g}, over the budget of {problem.budget:.6g}"
                )
            if answer.power is not None:
                _check_power(brief.problem, changed.power)
            if brief.fixed_columns and np.ptp(changed.column_power):
                raise InputError("subsampling cannot set a column power")
        except InputError as error:
            who = "" if isinstance(brief.policy, list) else f"policy {brief.policy_name}: "
            raise InputError(f"allocation.rates: {who}{str(error).removeprefix('rates: ')}") from None
        return changed, whole


def _allocation(answer: Any, name: str) -> Allocation:
    if not isinstance(answer, Allocation):
        raise InputError(
            f"allocation.rates: policy {name} should give a csnet.Allocation, not {type(answer).__name__}"
        )
    return answer


def _check_power(problem: Problem, power: Floats) -> None:
    allowed = problem.power_budget or problem.power.sum()
    if power.sum() > allowed * (1 + 1e-9):
        raise InputError(
            f"the powers add up to {power.sum():.6g}, over the {allowed:.6g} that the sensors have"
        )
    if problem.noise_to_signal.any() and np.ptp(power):
        raise InputError("unequal powers cannot go with sensors.snr_db")
