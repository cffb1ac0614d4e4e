"""A belief about the support that carries over from window to window."""

import numpy as np
import pytest
from cases import plan, run, scenario
from scipy.special import expit, logit
from scipy.stats import binom

import csnet
from csnet.theory.hints import Hint
from fusion.tracking import Track


def test_the_next_prior_is_that_of_the_drift():
    belief, sparsity = np.array([0.0, 0.3, 1.0]), np.full(3, 0.1)
    expected = belief * 0.95 + (1 - belief) * 0.1 * 0.05 / 0.9
    assert np.allclose(expit(logit(0.1) + Track(0.05, 0.05).after(belief, sparsity).log_odds), expected)


def test_a_hint_is_what_simulated_marks_show():
    draws, prior = np.random.default_rng(0).random((3, 10**6)), csnet.BernoulliGaussian(0.1).mixture(1, 10)
    before = draws[0] < 0.1
    marked = np.where(before, draws[1] > 0.2, draws[1] < 0.01)
    now = np.where(before, draws[2] > 0.3, draws[2] < 0.3 / 9)
    cases = Hint.after(np.array([[0.2], [0.01]]), 0.3, prior.sparsity).cases(prior)
    for (share, case), where in zip(cases, (marked, ~marked), strict=True):
        assert (share[0], case.sparsity[0]) == pytest.approx((where.mean(), now[where].mean()), rel=0.02)


@pytest.mark.slow
def test_the_plan_is_far_cheaper_and_holds(tmp_path):
    result = run("tracking", trials=20)
    made = result.plan
    assert made.budget == pytest.approx((made.rates.sum() + 9 * made.later_rates.sum()) / 10)
    assert made.budget <= 0.8 * plan("tracking", fusion__track=False).budget
    assert binom.cdf(result.successes.sum(), 20, 0.95) > 0.02
    assert np.median(10 * np.log10(result.trial_nmse)) == pytest.approx(made.predicted_nmse_db, abs=0.5)
    assert np.median(result.totals.measurements.sum(axis=1)) == pytest.approx(made.budget * 10 * made.n)
    made.save(tmp_path)
    assert np.array_equal(csnet.load(tmp_path).later.measurements, made.later.measurements)


@pytest.mark.parametrize("keys", [{}, {"link__mode": "upload"}, {"allocation__budget": 0.29}])
@pytest.mark.slow
def test_the_network_recovers_from_a_drift_greater_than_stated(keys):
    result = run("tracking", trials=2, signal__drift=0.4, fusion__track=0.02, **keys)
    assert (result.window_nmse[:, 1] > 0.01).all()
    assert (result.window_nmse[:, 2:] < 10**-2.5).all()
    assert "2 of 18 later windows started afresh" in result.notes[0]


@pytest.mark.slow
def test_a_budget_is_the_mean_over_the_windows():
    made = plan("tracking", allocation__budget=0.33)
    assert 0.329 < made.budget <= 0.33
    assert made.rates.sum() > 0.388 > 0.33 > made.later_rates.sum()


@pytest.mark.parametrize(
    "keys",
    [
        {"signal__windows": 1, "signal__drift": 0},
        {"fusion__decoder": "omp"},
        {"allocation__rates": "adaptive"},
    ],
)
def test_what_tracking_cannot_go_with_is_refused(keys):
    with pytest.raises(csnet.InputError, match=r"fusion\.track"):
        scenario("tracking", **keys)


@pytest.mark.slow
def test_a_default_target_that_the_first_window_just_reaches_is_not_refused():
    parts = np.full((2, 1, 2), [0.054, 3.14]), np.zeros((2, 1, 2, 0)), np.full((2, 1, 2), [0.987, 1.478])
    prior = csnet.GaussianMixture(np.array([0, 209]), np.array([[0.0081, 0.0016]]), *parts)
    signal = {"n": 209, "prior": prior, "windows": 5, "drift": 0.27}
    sensors = {"count": 2, "noise_variance": 2.93e-4, "cost": [1.05, 3.7], "shared_matrix": True}
    found = plan({"signal": signal, "sensors": sensors}, fusion__track=True, allocation__rates="corner")
    assert 0 < found.later.budget <= found.rates @ found.cost + 1e-9
