"""Plans away from the examples, each held against its trials."""

import re

import numpy as np
import pytest
from cases import plan, run
from scipy.stats import binom

import csnet


def mixture(weights, variances, means=0.0, count=2):
    shape = (count, 1, len(weights))
    parts = np.full(shape, variances), np.zeros((*shape, 0)), np.full(shape, means)
    return csnet.GaussianMixture(np.array([0, 1000]), np.array([weights]), *parts)


def holds(result, reliability=0.95):
    """Whether the successes are no fewer than chance allows a plan that keeps its promise."""
    return not result.plan.notes and binom.cdf(result.successes.sum(), result.trials, reliability) > 0.02


@pytest.mark.parametrize(
    ("weights", "variances"),
    [([0.05, 0.05], [1.0, 1.0]), ([0.1, 0.9], [1.0, 0.0]), ([0.0, 0.03, 0.07], [5.0, 1.0, 1.0])],
)
def test_one_prior_gets_one_plan_however_it_is_written(weights, variances):
    noisy = {"sensors__noise_variance": 1e-4, "target_db": -30}
    written, plain = plan(signal__prior=mixture(weights, variances), **noisy), plan(**noisy)
    assert written.measurements.tolist() == plain.measurements.tolist()
    assert written.budget == pytest.approx(0.397, abs=0.005)


@pytest.mark.slow
def test_a_mixture_of_unequal_variances_holds():
    prior = mixture([0.05, 0.05], [0.3, 1.7])
    assert holds(run(trials=200, signal__prior=prior, sensors__noise_variance=1e-4, target_db=-30))


@pytest.mark.slow
def test_sharing_power_never_makes_a_target_dearer():
    shared = run(trials=200, sensors__noise_variance=[1e-5, 1e-3], allocation__power_budget=2)
    assert shared.plan.budget <= plan(sensors__noise_variance=[1e-5, 1e-3]).budget
    assert holds(shared)


@pytest.mark.parametrize(
    "changes",
    [
        {"sensors__noise_variance": 1e-3, "allocation__budget": 0.29},
        {"fusion__max_rounds": 10, "allocation__budget": 0.372},
    ],
)
@pytest.mark.slow
def test_a_plan_that_falls_short_predicts_its_error(changes):
    result = run(trials=40, **changes)
    assert result.nmse_db < -3
    assert result.status != "converged"
    assert result.plan.predicted_nmse_db == pytest.approx(result.nmse_db, abs=1.6)


@pytest.mark.parametrize("mode", ["message-passing", "upload"])
def test_rounds_that_settle_below_the_transition_are_not_called_converged(mode):
    assert run(allocation__rates=[0.12, 0.12], link__mode=mode).status == "unexplained"


@pytest.mark.slow
def test_a_shortfall_is_what_a_plan_without_a_budget_adds():
    blocks = [{"share": 0.5, "sparsity": 0.2}, {"share": 0.5, "sparsity": 0.1}]
    network = {"signal__n": 2400, "signal__blocks": blocks, "sensors__noise_variance": 1e-3}
    short = float(re.search(r"short by ([\d.]+):", plan(allocation__budget=0.4, **network).notes[-1])[1])
    assert short == pytest.approx(plan(**network).budget - 0.4, abs=1e-3)
    assert short == pytest.approx(0.12, abs=0.015)


def test_a_round_limit_is_planned_for_or_named():
    result = run(trials=100, fusion__max_rounds=10)
    assert holds(result)
    assert result.trial_rounds.max() <= 10
    with pytest.raises(csnet.InputError, match=r"in 3 rounds; raise the target or fusion\.max_rounds"):
        plan(fusion__max_rounds=3, sensors__max_rate=0.5)


@pytest.mark.parametrize("rates", ["optimal", "equal"])
@pytest.mark.parametrize(("count", "correlation"), [(8, 0.9), (3, 0.95), (16, 0.0)])
@pytest.mark.sampled
def test_plans_for_a_shared_matrix_hold(count, correlation, rates):
    network = {"sensors__count": count, "signal__correlation": correlation, "allocation__rates": rates}
    assert holds(run(trials=60, signal__n=500, sensors__shared_matrix=True, **network))


@pytest.mark.parametrize(("weights", "means"), [([0.05], [1.0]), ([0.004, 0.004], [-1.4, 1.4])])
@pytest.mark.sampled
def test_plans_for_a_shared_matrix_hold_with_means(weights, means):
    network = {"signal__prior": mixture(weights, 0.2, means, 8), "sensors__count": 8}
    assert holds(run(trials=40, sensors__shared_matrix=True, sensors__noise_variance=3e-5, **network))


@pytest.mark.slow
def test_a_quiet_follower_finds_what_its_noisy_lead_cannot_see():
    assert holds(run(trials=300, signal__sparsity=0.007, sensors__noise_variance=[1e-3, 1e-6]))


@pytest.mark.slow
def test_the_least_noisy_of_equal_sensors_leads():
    network = {"signal__n": 200, "signal__sparsity": 0.01, "sensors__noise_variance": [0.02, 1e-3, 4e-6]}
    result = run(trials=200, sensors__shared_matrix=True, allocation__rates="equal", **network)
    assert result.plan.lead == 2
    assert holds(result)


@pytest.mark.slow
def test_few_noisy_non_zeros_get_a_default_target_that_is_useful_and_holds(tmp_path):
    result = run(trials=400, signal__n=200, signal__sparsity=0.02, sensors__noise_variance=0.05)
    assert holds(result)
    assert (result.plan.target < 0.55).all()
    assert result.nmse_db < -7
    result.save(tmp_path / "run")
    assert csnet.load(tmp_path / "run").success_rate == result.success_rate


@pytest.mark.parametrize(
    "changes",
    [
        {"signal__sparsity": 0.002},
        {"signal__sparsity": 0.005, "sensors__count": 8, "sensors__shared_matrix": True},
        {"signal__sparsity": 0.005, "sensors__count": 1},
        {"signal__sparsity": 0.003, "sensors__noise_variance": 1e-6, "target_db": -20},
        {"signal__sparsity": 0.01, "sensors__noise_variance": 1e-3, "target_rmse": 0.007},
    ],
)
@pytest.mark.sampled
def test_small_supports_hold(changes):
    assert holds(run(trials=400, **changes))


@pytest.mark.slow
def test_many_noisy_sensors_are_not_padded():
    kinds = [("a", 5, 1e-5, 4), ("b", 10, 1e-4, 2), ("c", 15, 1e-3, 1)]
    classes = [dict(zip(("name", "count", "noise_variance", "cost"), kind, strict=True)) for kind in kinds]
    result = run(trials=60, sensors__classes=classes, target_db=-25)
    assert result.plan.budget <= 1.03 * 9.61  # which is known to hold
    assert holds(result)


def test_the_statistics_of_a_source_are_learned_unless_a_prior_is_given():
    def source(random, count, n):
        return 10 * random.standard_normal((count, n)) * (random.random(n) < 0.1)

    learned = run(trials=3, signal__source=source, allocation__mean_rate=0.4)
    assert learned.nmse_db < -60
    assert learned.prior.energy == pytest.approx([10, 10], rel=0.4)
    noisy = plan(signal__source=source, sensors__snr_db=20, allocation__rates=[0.5, 0.5])
    assert noisy.noise_variance == pytest.approx([10 / 0.5 / 100] * 2, rel=0.1)
    stated = run(signal__source=source, signal__prior=csnet.BernoulliGaussian(0.1, 100))
    assert stated.prior.energy == pytest.approx([10, 10])


@pytest.mark.slow
def test_correlated_blocks_on_few_measurements():
    blocks = [{"share": 0.75, "sparsity": 0.01}, {"share": 0.25, "sparsity": 0.35}]
    signal = {"n": 640, "blocks": blocks, "correlation": 0.99}
    assert holds(run({"signal": signal, "sensors": {"count": 4, "noise_variance": 1e-3}, "trials": 30}))


@pytest.mark.parametrize(("matrix", "noise"), [("dct", 0.0), ("sparse-binary", 1e-4)])
@pytest.mark.slow
def test_fast_matrices_get_through_the_long_slow_part_of_a_recovery(matrix, noise):
    keys = {"sensors__matrix": matrix, "sensors__noise_variance": noise, "link__mode": "upload"}
    assert run(trials=3, signal__n=8000, **keys).success_rate == 1
