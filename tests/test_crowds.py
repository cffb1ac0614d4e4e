"""Networks of so many sensors that they are worked through in batches."""

import tracemalloc

import numpy as np
import pytest
from cases import run, scenario

from csnet.simulation.simulation import Simulation

CROWD = scenario(signal__n=60, sensors__count=1000, sensors__noise_variance=1e-3, allocation__mean_rate=0.4)


@pytest.mark.parametrize("keys", [{}, {"signal__correlation": 0.5}, {"fusion__schedule": "type2"}])
@pytest.mark.sampled
def test_batches_that_are_kept_or_made_again_change_nothing(keys, monkeypatch):
    monkeypatch.setattr("csnet.simulation.simulation.BATCH_BYTES", 1e6)
    kept = run(CROWD, workers=2, **keys)
    memory = iter([1e9])
    monkeypatch.setattr("csnet.simulation.batches.available_memory", lambda: next(memory, 0))
    made_again = run(CROWD, **keys)
    monkeypatch.setattr(Simulation, "_batch", None)
    whole = run(CROWD, **keys)
    for result in (kept, made_again):
        assert result.mse == pytest.approx(whole.mse, rel=1e-6)
        assert (result.rounds, result.bytes, result.status) == (whole.rounds, whole.bytes, "converged")
    assert whole.nmse_db < -20


@pytest.mark.slow
def test_memory_does_not_follow_the_matrices():
    run(CROWD)
    tracemalloc.start()
    result = run(CROWD, signal__n=500, sensors__count=2000, allocation__mean_rate=0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * result.plan.measurements.sum() * 500 / 4
    # With the support known, least squares errs by noise m / (m - k - 1) on each of k entries.
    support = np.count_nonzero(result.signals[0])
    assert result.mse.mean() == pytest.approx(1e-3 * support / 500 * 100 / (99 - support), rel=0.03)
