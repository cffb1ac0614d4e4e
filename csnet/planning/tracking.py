"""The planner of tracked supports: one plan for a window that starts afresh, and one for those after it."""

from dataclasses import dataclass, replace

import numpy as np

from csnet.planning.finite_size import FALLEN
from csnet.planning.planner import Planner
from csnet.planning.policies import Listed
from csnet.planning.problem import Observation, Problem
from csnet.results.plans import Plan
from csnet.theory.hints import Hint
from fusion.tracking import Track
from sensors.arrays import Floats
from sensors.errors import InputError

HALF = np.array([0.5])
REVISIONS = 3  # of the later windows' plan, for what those windows themselves leave in doubt


@dataclass(frozen=True, eq=False, kw_only=True)
class TrackingPlanner(Planner):
    track: Track
    first: Plan | None = None
    later: Plan | None = None

    @property
    def adaptive(self) -> bool:
        return True

    @property
    def log_odds(self) -> Floats | None:
        return self.track.log_odds

    def plan(self) -> tuple[Plan, Planner]:
        """A budget is split as the two plans' needs are, but the first window's need comes first."""
        budget, windows = self.problem.budget, self.problem.windows
        budgets: tuple[float | None, float | None] = budget, budget
        if budget is not None and (needs := self._needs()):
            share = budget * windows / (needs[0] + (windows - 1) * needs[1])
            opening = needs[0] * max(share, 1.0) if share > 0.8 else budget
            budgets = opening, max((budget * windows - opening) / (windows - 1), 0.0)
        first, planner = self._window(replace(self.problem, budget=budgets[0]))
        later = self._later(planner.problem, first, budgets[1])
        notes = [f"Later windows: {note}" for note in later.notes if note not in first.notes]
        means = {
            name: (getattr(first, name) + (windows - 1) * getattr(later, name)) / windows
            for name in ("predicted_mse", "predicted_detection", "bytes")
            if getattr(first, name) is not None
        }
        whole = replace(
            first,
            later=later,
            windows=windows,
            risk=max(first.risk, later.risk),
            notes=first.notes + notes,
            **means,
        )
        return whole, replace(self, problem=planner.problem, first=first, later=later)

    def update(self, plan: Plan, observation: Observation) -> tuple[Plan, Planner]:
        """A window has failed if a sensor expects to miss its target, and by far more than was predicted."""
        assert self.first and self.later
        plan = self.first if self.log_odds is None else self.later
        allowed = np.maximum(
            FALLEN * plan.predicted_mse / np.maximum(plan.energy, 1e-300),
            0 if plan.target is None else plan.target,
        )
        if (observation.expected_nmse > allowed).any():
            return self.first, replace(self, track=self.track.after_failure())
        prior, support = self.problem.prior, observation.support
        sparsity = (
            prior.sparsity
            if self.trusted
            else np.add.reduceat(support, prior.edges[:-1]) / np.diff(prior.edges)
        )
        moved = replace(self, track=self.track.after(support, sparsity.repeat(np.diff(prior.edges))))
        if moved.track.drift == self.track.drift:
            return self.later, moved
        later = moved._revised()
        return later, replace(moved, later=later)

    def _revised(self) -> Plan:
        """For another drift. Under a budget, later windows get what the target takes, if that is more."""
        assert self.first and self.later
        if self.problem.budget is not None and (needs := self._needs()) and needs[1] > self.later.budget:
            return self._later(self.problem, self.first, needs[1])
        return self._later(self.problem, self.first, self.problem.budget and self.later.budget)

    def _needs(self) -> tuple[float, float] | None:
        if self.problem.target is None or isinstance(self.policy, Listed):
            return None
        try:
            first, planner = self._window(replace(self.problem, budget=None))
            return first.budget, self._later(planner.problem, first, None).budget
        except InputError:
            return None

    def _window(self, problem: Problem) -> tuple[Plan, Planner]:
        return Planner.plan(replace(self, problem=problem))

    def _later(self, problem: Problem, first: Plan, budget: float | None) -> Plan:
        """On the worse of the beliefs that the first window and a later one leave."""
        errors = problem.detection(first.rates, HALF)[..., 0]
        for _ in range(REVISIONS):
            hint = Hint.after(errors, self.track.drift, problem.prior.sparsity)
            try:
                later, planner = self._window(replace(problem, hint=hint, budget=budget))
            except InputError:  # marks take a wider margin, and a belief does no worse than none
                return self._window(replace(problem, budget=budget))[0]
            own = planner.problem.detection(later.rates, HALF)[..., 0]
            errors = np.maximum(errors, own)
            if (
                Hint.after(errors, self.track.drift, problem.prior.sparsity).missed < 1.05 * hint.missed
            ).all():
                break
        return later
