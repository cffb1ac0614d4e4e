"""Whole runs on synthetic signals, in process."""

import numpy as np
import pytest
from cases import run, scenario

import csnet

BLOCKS = [{"share": 0.5, "sparsity": 0.178}, {"share": 0.5, "sparsity": 0.002}]
PLAIN = {"fusion__damping": 1, "fusion__finish": False}


@pytest.mark.parametrize(
    "changes",
    [
        {"allocation__rates": [0.3, 0.2, 0.12], "sensors__noise_variance": [1e-4, 1e-3, 1e-2]},
        {"allocation__rates": [0.25, 0.15], "sensors__noise_variance": 1e-3, "signal__correlation": 0.9},
        {
            "allocation__rates": [0.3, 0.25],
            "sensors__noise_variance": 1e-3,
            "signal__blocks": BLOCKS,
            "sensors__power": [1, 3],
        },
        {"allocation__rates": [0.3, 0.05], "sensors__snr_db": 30, "signal__correlation": -1},
        {"allocation__rates": [0.12, 0.1]},
    ],
)
@pytest.mark.sampled
def test_long_signals_meet_state_evolution(changes):
    result = run(trials=3, signal__n=100_000, **changes)
    assert result.status == "converged"
    assert result.mse == pytest.approx(result.plan.predicted_mse, rel=0.1)


def test_every_round_follows_state_evolution():
    result = run(
        signal__n=200_000, allocation__rates=[0.35, 0.3], sensors__noise_variance=1e-3, fusion__local_steps=1
    )
    predicted = result.plan.predicted_history[: len(result.history)] / 0.1
    assert result.history == pytest.approx(predicted, rel=0.2)


@pytest.mark.slow
def test_the_default_is_stable_where_the_plain_algorithm_is_not():
    base = scenario(trials=100, allocation__rates=[0.26] + [0.13] * 9)
    assert run(base).success_rate >= 0.95
    assert run(base, trials=30, fusion__max_rounds=200, **PLAIN).success_rate < 0.6


@pytest.mark.slow
def test_type_two_saves_updates():
    first, second = (
        run(trials=200, allocation__rates=[0.24, 0.125], fusion__schedule=s) for s in ("type1", "type2")
    )
    assert second.sensor_updates <= 0.75 * first.sensor_updates
    assert second.success_rate >= first.success_rate - 0.03


@pytest.mark.parametrize("power", ["uniform", "minimax"])
def test_soft_thresholding_meets_its_worst_case(power):
    base = scenario(trials=30, signal__n=4000, signal__blocks=BLOCKS, signal__amplitudes="three-point")
    result = run(
        base,
        sensors__noise_variance=1.0,
        allocation__rates=[0.5],
        allocation__column_power=power,
        fusion__decoder="soft-threshold",
    )
    assert result.mse[0] == pytest.approx(
        csnet.theory.minimax_mse([0.178, 0.002], 0.5, result.plan.column_power), rel=0.1
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("decoder", "enough", "too_few"),
    [
        ("individual", [0.24, 0.24], [0.24, 0.18]),
        ("sequential", [0.24, 0.13], [0.19, 0.19]),
        ("joint", [0.19, 0.19], [0.15, 0.15]),
        ("soft-threshold", [0.37, 0.37], [0.31, 0.31]),
        ("group-threshold", [0.31, 0.31], [0.25, 0.25]),
    ],
)
def test_each_decoder_has_the_threshold_of_its_theory(decoder, enough, too_few):
    base = scenario(signal__n=20_000, fusion__decoder=decoder, fusion__max_rounds=200)
    assert [run(base, allocation__rates=rates).success_rate for rates in (enough, too_few)] == [1, 0]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"sensors__count": 20},
        {"fusion__schedule": "type2"},
        {"fusion__learn": True},
        {"signal__correlation": 0.7},
        {"link__loss": 0.2, "link__bits": 10, "link__delay": 1},
    ],
)
@pytest.mark.sampled
def test_placement_changes_nothing(changes):
    base = scenario(trials=2, sensors__count=4, sensors__noise_variance=1e-3, allocation__mean_rate=0.25)
    one, three = (run(base, workers, **changes) for workers in (1, 3))
    assert np.array_equal(one.signals, three.signals)
    assert three.mse == pytest.approx(one.mse, rel=1e-6)
    assert (three.rounds, three.bytes) == (one.rounds, one.bytes)


@pytest.mark.slow
def test_placement_changes_only_the_last_digits_with_lazy_matrices():
    """Their draws follow the estimates, so coarser rounding in them would grow over many rounds."""
    near_cliff = scenario(
        trials=4, signal__n=20_000, sensors__noise_variance=1e-4, allocation__rates=[0.21, 0.13, 0.13, 0.13]
    )
    one, three = (run(near_cliff, workers) for workers in (1, 3))
    assert three.mse == pytest.approx(one.mse, rel=1e-10, abs=0)


def test_policies_see_the_same_signals_and_seeds_differ():
    first, second, third = run(), run(allocation__rates="equal"), run(seed=1)
    assert np.array_equal(first.signals, second.signals)
    assert not np.array_equal(first.signals, third.signals)


@pytest.mark.parametrize(
    "changes",
    [
        {"signal__sparsity": 0},
        {"signal__sparsity": 1},
        {"sensors__count": 1},
        {"allocation__rates": [2, 3]},
        {"signal__correlation": 1, "allocation__rates": [0.5, 0.05]},
        {"signal__blocks": [{"share": 0.5, "sparsity": 0.2}, {"share": 0.5, "sparsity": 0}]},
        *({"sensors__matrix": kind} for kind in ("rademacher", "sparse-binary", "dct", "subsample")),
        {"sensors__shared_matrix": True, "signal__correlation": 0.9},
        {"signal__amplitudes": "uniform", "signal__windows": 2},
    ],
)
@pytest.mark.sampled
def test_noiseless_limits_are_recovered(changes):
    result = run(signal__n=400, allocation__reliability=0.999, **changes)
    assert (result.status, result.success_rate) == ("converged", 1)


def test_the_finishing_solve_takes_no_solution_on_dependent_columns():
    """Each run of a sparse binary matrix's rows adds up to the same vector, so its rank is below m."""
    result = run(trials=60, signal__n=400, allocation__rates=[0.34, 0.16], sensors__matrix="sparse-binary")
    assert result.success_rate >= 0.97


def test_one_measurement_and_a_block_of_zero_power():
    single = run(trials=20, allocation__rates=[0.001, 0.001])
    assert single.estimates.any(axis=1).all()
    assert abs(single.nmse_db) < 0.05  # it explains a thousandth of the energy at best
    result = run(signal__blocks=BLOCKS[::-1], allocation__rates=[0.5, 0.5], allocation__column_power=[0, 1])
    assert not result.estimates[:, :500].any()
    assert result.mse == pytest.approx(np.square(result.signals[:, :500]).sum(axis=1) / 1000, rel=0.01)


def test_the_support_drifts_and_private_non_zeros_are_private():
    base = scenario(signal__n=50_000, signal__windows=3, allocation__rates=[0.01, 0.01], fusion__max_rounds=1)
    support = run(base, signal__drift=0.3).signals[0].reshape(3, -1) != 0
    assert support.mean(axis=1) == pytest.approx(0.1, rel=0.05)
    assert (support[1:] & support[:-1]).sum(axis=1) / support[:-1].sum(axis=1) == pytest.approx(0.7, abs=0.02)
    first, second = run(base, signal__private_sparsity=0.02).signals != 0
    assert (first & ~second).mean() == pytest.approx(0.9 * 0.02, rel=0.1)


def test_an_adaptive_policy_starts_afresh_and_sees_no_truth():
    class Growing:
        steps = 0

        def __call__(self, problem):
            return csnet.Allocation([0.3, 0.2])

        def update(self, observation):
            assert observation.support.sum() == pytest.approx(100, abs=35)
            assert (observation.batteries < 20_000).all()
            self.steps += 1
            return csnet.Allocation([0.3, 0.2 + 0.01 * self.steps])

    policy = Growing()
    result = run(trials=2, signal__windows=3, allocation__rates=policy)
    assert result.totals["measurements"].tolist() == [[900, 630]] * 2
    assert policy.steps == 0


@pytest.mark.slow
def test_the_bundled_adaptive_policy_makes_up_for_a_wrong_model():
    assert run("adaptive").nmse_db < run("adaptive", allocation__rates="optimal").nmse_db - 3


def test_the_adaptive_policy_does_not_go_back_to_rates_that_missed():
    class Watched(csnet.policies.Adaptive):
        def update(self, observation):
            seen.append((observation.rates, observation.expected_nmse > self.problem.target))
            return super().update(observation)

    seen = []
    run("adaptive", allocation__rates=Watched())
    rates, missed = map(np.array, zip(*seen, strict=True))
    assert missed.any()
    assert (rates[1:] > 1.1 * np.maximum.accumulate(rates * missed)[:-1]).all()


def test_own_priors_sources_and_matrices_plug_in():
    def spikes(random, count, n):
        return np.eye(count, n) * 5

    def signs(m, n, random):
        return random.choice([-1.0, 1.0], (m, n))

    own = {
        "signal__prior": csnet.BernoulliGaussian(0.05, 25),
        "signal__source": spikes,
        "sensors__matrix": signs,
    }
    result = run(signal__n=100, allocation__rates=[0.5, 0.5], **own)
    assert result.estimates == pytest.approx(5 * np.eye(2, 100), abs=1e-4)
    assert (
        run(
            signal__n=100,
            sensors__matrix=signs(60, 100, np.random.default_rng(0)),
            allocation__rates=[0.6, 0.5],
        ).nmse_db
        < -60
    )


@pytest.mark.parametrize("decoder", ["omp", "somp", "lasso", "oracle", "adaptive-pursuit"])
def test_decoders_without_rounds_run_in_upload_mode(decoder):
    result = run(
        signal__n=300, sensors__noise_variance=1e-4, allocation__rates=[0.5, 0.5], fusion__decoder=decoder
    )
    assert result.nmse_db < -20
    assert result.each("messages").tolist() == [1, 1]


def test_a_large_network_reaches_the_known_support_bound_and_keeps_few_signals():
    result = run(
        sensors__count=200,
        sensors__noise_variance=1e-4,
        allocation__mean_rate=0.15,
        allocation__rates="equal",
    )
    support = np.count_nonzero(result.signals[0])
    assert result.mse.mean() == pytest.approx(1e-4 * support / 1000 * 150 / (150 - support - 1), rel=0.1)
    assert len(result.signals) == 2
    assert len(repr(result).splitlines()) < 20


def test_what_cannot_fit_is_refused_with_the_estimate():
    with pytest.raises(csnet.InputError, match=r"needs about [\d,.]+ GB"):
        csnet.run(scenario(signal__n=10**6, sensors__count=5000))


@pytest.mark.slow
def test_a_solved_lead_hands_on_the_exact_support():
    def dense(random, count, n):
        return random.normal(size=(count, n)) * (np.arange(n) < 0.7 * n)

    base = scenario(trials=10, signal__n=400, signal__sparsity=0.7, signal__source=dense)
    assert run(base, allocation__rates=[0.93, 0.71]).success_rate == 1
