"""The planner of coupled matrices: it designs them, and then asks the policy for the rates."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from csnet.planning.budget import least
from csnet.planning.planner import Planner
from csnet.planning.policies import Listed, Unreachable, equal, optimal
from csnet.planning.problem import Problem
from csnet.results.plans import Plan
from sensors.arrays import Floats
from sensors.operators.coupled import Coupling

BLOCKS = 4, 5, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64
FEWEST = 80  # non-zeros in a block: with fewer, the rounds stray too far from state evolution
ROUNDS = 200, 50  # that a design may take: so many, and so many more for each block
BETTER = 0.995  # a design must need less than this share of the best one's rate, since it takes longer
PAYS = 0.98  # and coupling less than this share of the budget without it


@dataclass(frozen=True, eq=False)
class CouplingPlanner(Planner):
    limited: bool = False  # the user has set the rounds' limit

    def plan(self) -> tuple[Plan, Planner]:
        problem = self.problem
        design, needed, plain = self._compared(free := replace(problem, budget=None))
        pays = needed < PAYS * plain
        if design and pays and not self._enough(plain, design):
            coupled, policy = self._under(problem, design), equal if self.policy is optimal else self.policy
            draft = replace(self.draft, coupling=design._replace(rounds=coupled.max_rounds))
            return Planner.plan(replace(self, problem=coupled, policy=policy, draft=draft))
        why = "is not needed at these rates" if pays else self._hindrance(free)
        note = f"Coupling {why}. Each matrix is one randomised DCT, which is planned as a Gaussian one."
        draft = replace(self.draft, coupling=Coupling(), notes=[note, *self.draft.notes])
        return Planner.plan(replace(self, draft=draft))

    def _compared(self, problem: Problem) -> tuple[Coupling | None, float, float]:
        """The best design, its least budget, and that without coupling."""
        design, needed, plain = self._designed(problem), np.inf, np.inf
        with suppress(Unreachable):
            plain = problem.spent(np.asarray((equal if self.policy is equal else optimal)(problem).rates))
        with suppress(Unreachable):
            needed = (
                problem.spent(np.asarray(equal(self._under(problem, design)).rates)) if design else needed
            )
        return design, needed, plain

    def _hindrance(self, problem: Problem) -> str:
        long = replace(problem.prior, edges=np.array([0, int(1000 * FEWEST / max(problem.sparsity, 1e-6))]))
        _, needed, plain = self._compared(replace(problem, prior=long))
        if needed < PAYS * plain:
            return f"does not pay, as a signal of {problem.n:,} is too short for it"
        return "does not pay at any length, for this target" + " in so few rounds" * self.limited

    def _enough(self, plain: float, design: Coupling) -> bool:
        """Whether the budget or the listed rates need no coupling, or are too high for it."""
        problem = self.problem
        most = design.most_measurements(problem.n) / problem.n
        if isinstance(self.policy, Listed):
            rates = np.array(self.policy.rates)
            return bool(rates.max() > most) or problem.predictor.reaches_target(rates)
        return (problem.budget or 0) >= plain or bool(problem.min_rate.max() > most)

    def _under(self, problem: Problem, design: Coupling) -> Problem:
        rounds = problem.max_rounds if self.limited else ROUNDS[0] + ROUNDS[1] * design.blocks
        most = np.minimum(problem.max_rate, design.most_measurements(problem.n) / problem.n)
        return replace(problem, coupling=design, max_rounds=rounds, max_rate=most)

    def _designed(self, problem: Problem) -> Coupling | None:
        """For the least rate, were all sensors like the neediest. Each size starts from the best yet."""
        assert problem.target is not None
        noise = problem.noise_at(np.ones(problem.count)) / problem.power
        neediest = (noise / np.maximum(problem.prior.energy * problem.target, 1e-300)).argmax(keepdims=True)
        alike = problem.of(neediest, problem.copies.sum(keepdims=True))
        best, rate = None, 1.0

        def lower(design: Coupling) -> Floats | None:
            posed = self._under(alike, design)
            high = min(int(rate * BETTER * problem.n) / problem.n, posed.max_rate[0])
            low = min(max(posed.min_rate[0], 0.5 * posed.sparsity), high)
            return (
                least(posed, lambda level: np.array([level]), low, high)
                if high >= posed.min_rate[0]
                else None
            )

        for blocks in [count for count in BLOCKS if problem.prior.support_size >= FEWEST * count]:
            starts = [Coupling(blocks, reach, 0.1, seed) for reach in (3, 1) for seed in (1.5, 2.5)]
            waiting = [*_near(best._replace(blocks=blocks))] if best else starts
            while waiting:
                if (rates := lower(design := waiting.pop(0))) is not None:
                    best, rate, waiting = design, float(rates[0]), [*_near(design)][1:]
        return best


def _near(design: Coupling) -> Iterator[Coupling]:
    """Itself, and its neighbours."""
    yield design
    for step in (1, -1):
        yield design._replace(seed=round(min(max(design.seed * 1.15**step, 1.0), 5.0), 2))
        yield design._replace(forward=float(f"{min(max(design.forward * 2.0**step, 0.02), 0.8):.2g}"))
        yield design._replace(reach=min(max(design.reach + step, 1), design.blocks - 1, 6))
