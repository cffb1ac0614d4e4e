"""Spatially coupled matrices: their linear step, their state evolution and their plans."""

import numpy as np
import pytest
from cases import nmse_db, plan, run, scenario
from hypothesis import given, strategies as st
from scipy.stats import binom

import csnet
from csnet.theory.coupling import block_mmse, evolve_coupled
from sensors.operators.coupled import Coupling
from sensors.steps.linear import Diagonal


@given(st.integers(2, 6), st.integers(1, 3), st.integers(90, 150), st.integers(0, 99))
def test_the_linear_step_is_the_dense_one(blocks, reach, n, seed):
    design, random = Coupling(blocks, reach, 0.1, 1.7), np.random.default_rng(seed)
    m, edges = design.most_measurements(n), design.edges(n)
    operator, variance = design.matrix(m, n, np.uint64(seed)), random.uniform(0.1, 3, blocks)
    matrix, y, mean = operator @ np.eye(n), random.standard_normal(m), random.standard_normal(n)
    assert np.square(matrix).sum() == pytest.approx(n)
    inverse = np.linalg.inv(matrix * np.repeat(variance, np.diff(edges)) @ matrix.T + 0.1 * np.eye(m))
    fit = Diagonal(operator, edges).solve(y, mean, variance, 0.1)
    assert np.allclose(fit.correlation, matrix.T @ inverse @ (y - matrix @ mean))
    assert np.allclose(
        fit.gain, np.add.reduceat(np.diag(matrix.T @ inverse @ matrix), edges[:-1]) / np.diff(edges)
    )


@pytest.mark.parametrize("copies", [[2.0], [1.0, 1.0]])
def test_one_block_has_the_threshold_of_gaussian_matrices(copies):
    copies, rate = np.array(copies), csnet.theory.threshold(0.1, 2)[0]
    prior = csnet.BernoulliGaussian(0.1).mixture(len(copies), 1000)
    mmse, ones = block_mmse(prior, copies, 1, False), np.ones(len(copies))
    below, above = (
        evolve_coupled(mmse, Coupling(), prior.energy, share * rate * ones, 0 * ones, copies, 3000, 1e-6).mse
        for share in (0.99, 1.01)
    )
    assert above.max() == 0 < 0.01 < below.min()


@pytest.mark.slow
def test_recovery_below_the_corner_point():
    result = run("coupled", trials=10, allocation__budget=0.275)
    assert result.plan.budget <= 0.275 < csnet.theory.threshold(0.1, 2, "corner").sum()
    assert result.successes.sum() >= 9


@pytest.mark.slow
def test_a_plan_with_noise_holds():
    keys = {"signal__n": 12_000, "sensors__noise_variance": [1e-5, 4e-5], "target_db": -25}
    result = run("coupled", trials=12, **keys)
    assert result.plan.budget < 0.9 * plan("coupled", sensors__matrix=None, **keys).budget
    assert binom.cdf(result.successes.sum(), 12, 0.95) > 0.02
    assert np.median(10 * np.log10(result.trial_nmse)) == pytest.approx(result.plan.predicted_nmse_db, abs=1)


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"signal__n": 1000}, "too short"),
        ({"signal__n": 4000, "sensors__noise_variance": 1e-2, "target_db": -17.0}, "at any length"),
        ({"signal__n": 8000, "allocation__budget": 0.5}, "not needed"),
    ],
)
@pytest.mark.slow
def test_the_plan_says_when_coupling_does_not_pay(keys, why):
    result = run("coupled", **keys)
    assert result.plan.coupling.blocks == 1
    assert why in result.plan.notes[0]
    assert result.success_rate == 1


def test_a_saved_model_decodes_without_some_of_its_packets(tmp_path):
    keys = {"signal__n": 8001, "allocation__budget": 0.3, "link__radio": "802.15.4"}
    csnet.fit(scenario("coupled", **keys)).save(tmp_path / "model.npz")
    model, random = csnet.load(tmp_path / "model.npz"), np.random.default_rng(0)
    signals = random.standard_normal((2, 8001)) * (random.random(8001) < 0.1)
    assert model.plan.coupling.blocks > 1
    assert nmse_db(model.decode(model.encode(signals)[1:]).signals, signals) < -40


@pytest.mark.parametrize(
    "keys", [{"signal__complex": True}, {"sensors__shared_matrix": True}, {"allocation__rates": "corner"}]
)
def test_what_coupling_cannot_go_with_is_refused(keys):
    with pytest.raises(csnet.InputError, match="cannot go with"):
        scenario("coupled", **keys)
