"""The planning problem that a scenario poses."""

from dataclasses import replace

import numpy as np

from csnet.planning.problem import Problem
from csnet.scenario.schema import Scenario
from csnet.scenario.sensors import for_each
from sensors.denoisers.minimax import minimax
from sensors.priors import GaussianMixture


def pose(scenario: Scenario, prior: GaussianMixture) -> Problem:
    sensors, allocation, count = scenario.sensors, scenario.allocation, len(prior.variances)
    each = {
        key: for_each(getattr(sensors, key), count, f"sensors.{key}")
        for key in ("noise_variance", "power", "cost")
    }
    ratio = (
        np.zeros(count)
        if sensors.snr_db is None
        else 10 ** (-for_each(sensors.snr_db, count, "sensors.snr_db") / 10)
    )
    rule = allocation.column_power
    columns = (
        np.ones(len(prior.shares))
        if rule == "uniform"
        else np.array(rule)
        if isinstance(rule, list)
        else np.sqrt([minimax(s)[0] for s in prior.sparsity])
    )
    budget = allocation.mean_rate * each["cost"].sum() if allocation.mean_rate else allocation.budget
    target = np.full(count, 10 ** ((scenario.target_db or -40) / 10))
    return Problem(
        prior=prior,
        noise_to_signal=ratio,
        column_power=columns / (columns @ prior.shares),
        budget=budget,
        target=target,
        copies=np.ones(count),
        **each,
    )
