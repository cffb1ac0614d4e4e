"""The planner."""

import numpy as np

from csnet.planning.plans import Plan
from csnet.planning.problem import Problem
from csnet.scenario.schema import Scenario
from csnet.scenario.sensors import for_each
from sensors.errors import InputError


class Planner:
    def plan(self, scenario: Scenario, problem: Problem, names: list[str]) -> Plan:
        policy = scenario.allocation.rates
        if isinstance(policy, list):
            rates = for_each(policy, problem.count, "allocation.rates")
        elif problem.budget is None:
            raise InputError("allocation.budget: is required")
        elif policy == "equal":
            rates = np.full(problem.count, problem.budget / problem.cost.sum())
        else:
            rates = np.full(problem.count, problem.sparsity)
            rates[0] += (problem.budget - problem.spent(rates)) / problem.cost[0]
        counts = np.maximum(np.floor(rates * problem.n + 1e-6), 1).astype(np.int64)
        rates = counts / problem.n
        kinds, first, entry = problem.kinds(rates)
        evolution = kinds.evolve(rates[first])
        return Plan(
            policy if isinstance(policy, str) else "listed",
            names,
            problem.n,
            counts,
            problem.power,
            problem.column_power,
            problem.noise_at(rates),
            problem.cost,
            problem.prior.energy,
            evolution.mse[entry],
            evolution.history,
            problem.target,
            [],
        )
