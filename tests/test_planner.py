import numpy as np
import pytest
from cases import plan, run, scenario
from hypothesis import given, settings, strategies as st

import csnet

BLOCKS = [{"share": 0.5, "sparsity": 0.178}, {"share": 0.5, "sparsity": 0.002}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "count", "sparsity"), [(1000, 2, 0.1), (500, 2, 0.3), (500, 4, 0.05), (500, 16, 0.1)]
)
def test_plans_hold_in_practice(n, count, sparsity):
    assert run(trials=400, signal__n=n, signal__sparsity=sparsity, sensors__count=count).success_rate >= 0.92


def test_plans_are_not_padded():
    assert plan().measurements.sum() <= 385
    assert plan(allocation__rates="equal").measurements.sum() == pytest.approx(420, abs=15)


@pytest.mark.slow
def test_margins_shrink_with_n_towards_the_asymptotic_plan():
    budgets = [plan(signal__n=n, allocation__rates="corner").budget for n in (500, 5000, 100_000)]
    asymptotic = plan(signal__n=100_000, allocation__rates="corner", allocation__finite_size=False)
    assert asymptotic.rates == pytest.approx([0.1982, 0.1], abs=1e-3)
    assert budgets[0] > budgets[1] > budgets[2] > asymptotic.budget
    assert (
        plan(allocation__reliability=0.999).budget > plan().budget > plan(allocation__reliability=0.5).budget
    )


@pytest.mark.slow
def test_with_noise_the_best_split_beats_both_classics():
    asymptotic = scenario("noisy", allocation__budget=0.32, allocation__finite_size=False)
    policies = ["equal", "corner", [0.193, 0.127], "optimal"]
    *known, best = (plan(asymptotic, allocation__rates=policy).predicted_nmse_db for policy in policies)
    assert known == pytest.approx([-3.9, -13.2, -34.4], abs=0.1)
    assert best <= known[-1]
    medians = csnet.compare(scenario("noisy", trials=5), ["optimal", "equal"], backend="local").table[
        "median_nmse_db"
    ]
    assert medians[0] < medians[1] - 20


def test_the_search_matches_brute_force():
    problems = []

    def spy(problem):
        problems.append(problem)
        return csnet.policies.optimal(problem)

    made = plan(
        sensors__noise_variance=[1e-4, 3e-3],
        sensors__cost=[1, 2],
        allocation__budget=0.55,
        allocation__finite_size=False,
        allocation__rates=spy,
    )
    every = [
        problems[0].predict(csnet.Allocation([(550 - 2 * m) / 1000, m / 1000])).nmse_db for m in range(1, 275)
    ]
    assert made.predicted_nmse_db <= min(every) + 0.01


@pytest.mark.slow
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["mean", "worst"]))
def test_optimal_is_within_its_limits_and_never_predicted_worse(seed, objective):
    random = np.random.default_rng(seed)
    count = int(random.integers(2, 5))
    sensors = {"noise_variance": 10 ** random.uniform(-5, -2, count), "cost": random.uniform(1, 2, count)}
    sensors |= {"min_rate": random.uniform(0, 0.1, count), "max_rate": random.uniform(0.2, 0.6, count)}
    base = {"signal": {"n": int(random.choice([1000, 20_000]))}, "sensors": sensors}
    base["allocation"] = {"mean_rate": random.uniform(0.13, 0.25), "objective": objective}
    best, *rivals = (plan(base, allocation__rates=name) for name in ("optimal", "equal", "corner"))
    summed = np.mean if objective == "mean" else np.max
    assert summed(best.predicted_mse) <= min(summed(rival.predicted_mse) for rival in rivals) * (1 + 1e-9)
    assert best.budget <= base["allocation"]["mean_rate"] * sensors["cost"].sum() + 1e-9
    assert (sensors["min_rate"] <= best.rates).all()
    assert (best.rates <= sensors["max_rate"]).all()


@pytest.mark.parametrize("policy", ["optimal", "corner"])
def test_the_lead_is_the_cheapest_and_the_first_on_a_tie(policy):
    assert plan(sensors__cost=[3, 1, 2], allocation__rates=policy).lead == 1
    assert plan(sensors__count=3, allocation__rates=policy).lead == 0


def test_classes_are_planned_like_lists():
    classes = [{"name": "a", "count": 1, "cost": 2.0}, {"name": "b", "count": 3, "noise_variance": 1e-3}]
    by_class = plan(sensors__classes=classes, sensors__noise_variance=1e-4)
    by_list = plan(sensors__cost=[2, 1, 1, 1], sensors__noise_variance=[1e-4, 1e-3, 1e-3, 1e-3])
    assert by_class.measurements.tolist() == by_list.measurements.tolist()
    assert by_class.classes == ["a", "b", "b", "b"]


@pytest.mark.slow
def test_shared_power_goes_to_the_noisy_sensor():
    base = scenario(sensors__noise_variance=[1e-4, 1e-2], allocation__budget=0.6)
    shared = plan(base, allocation__power_budget=2)
    assert shared.power.sum() == pytest.approx(2)
    assert shared.power[1] > 4 * shared.power[0]
    assert shared.predicted_nmse_db < plan(base).predicted_nmse_db - 1


def test_optimal_column_power_beats_the_rules():
    base = scenario(
        signal__n=4000, signal__blocks=BLOCKS, sensors__noise_variance=1e-3, allocation__rates=[0.3, 0.3]
    )
    plans = {
        rule: plan(base, allocation__column_power=rule)
        for rule in ("optimal", "minimax", "uniform", "contour")
    }
    errors = [made.predicted_nmse_db for made in plans.values()]
    assert errors == sorted(errors)
    assert plans["minimax"].column_power == pytest.approx(csnet.theory.minimax_power([0.178, 0.002]))


def test_snr_follows_the_rate():
    made = plan(sensors__snr_db=20, allocation__rates=[0.4, 0.2])
    assert made.noise_variance == pytest.approx([0.1 / 0.4 / 100, 0.1 / 0.2 / 100])


def test_a_short_plan_says_by_how_much_and_what_would_do():
    short = plan(allocation__rates="equal", allocation__budget=0.3)
    enough = plan(allocation__rates="equal").budget
    assert short.predicted_mse == pytest.approx(csnet.theory.state_evolution([0.15, 0.15]).mse)
    assert f"short by {enough - 0.3:.3g}" in short.notes[0]
    assert f"least budget of {enough:.4g}" in short.notes[0]


def test_a_plan_on_the_cliff_says_so():
    assert "near the cliff" in plan(allocation__rates=[0.2, 0.12]).notes[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"allocation__rates": "corner", "allocation__budget": 0.15},
            r"too little for the corner .*the least is 0\.2",
        ),
        ({"sensors__min_rate": 0.3, "allocation__budget": 0.5}, "the least is 0.6"),
        ({"sensors__noise_variance": 1e-4, "target_db": -50}, "noise floor of -40.0 dB"),
        ({"sensors__max_rate": 0.15}, "greatest rate of 0.15"),
    ],
)
def test_what_cannot_be_met_says_what_would_do(changes, cause):
    with pytest.raises(csnet.InputError, match=cause):
        plan(**changes)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (csnet.Allocation([0.3, 0.3]), "over the budget"),
        (csnet.Allocation([0.1] * 3), "each of the 2 sensors"),
        (csnet.Allocation([0.38, 0.1]), "outside its limits"),
        (csnet.Allocation([0.2, -0.1]), "outside its limits"),
        (csnet.Allocation([0.2, np.nan]), "NaN"),
        (csnet.Allocation([0.2, 0.2], power=[2, 1]), "powers add up to 3"),
        (csnet.Allocation([0.2, 0.2], column_power=[1, 2]), "column_power"),
        ([0.2, 0.2], "should give a csnet.Allocation"),
    ],
)
def test_a_policy_is_held_to_the_constraints(answer, cause):
    with pytest.raises(csnet.InputError, match=cause):
        plan(allocation__rates=lambda problem: answer, allocation__budget=0.5, sensors__max_rate=0.35)


@pytest.mark.parametrize(
    "changes", [{"link__loss": 0.1}, {"fusion__decoder": "omp"}, {"signal__private_sparsity": 0.01}]
)
def test_a_prediction_that_assumes_too_much_is_labelled(changes):
    assert any("prediction assumes" in note for note in plan(**changes).notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"signal__correlation": 0.99},
        {"sensors__noise_variance": [0, 1e-3], "allocation__budget": 0.6},
        {"sensors__noise_variance": [1e-4, 1e-3, 1e-2]},
        {"signal__sparsity": 0.01, "sensors__noise_variance": 1e-3},
        {"signal__n": 300, "signal__windows": 5, "signal__drift": 0.1},
    ],
)
def test_plans_hold_with_correlation_noise_and_windows(changes):
    assert run(trials=200, **changes).success_rate >= 0.92


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.slow
def test_noiseless_blocks_are_all_recovered_under_the_optimal_column_power(count):
    blocks = [{"share": 0.5, "sparsity": 0.2}, {"share": 0.5, "sparsity": 0.03}]
    base = scenario(trials=200, signal__blocks=blocks, sensors__count=count, allocation__rates="equal")
    result = run(base)
    assert result.success_rate >= 0.92
    assert result.plan.budget < plan(base, allocation__column_power="minimax").budget


def test_a_block_that_hides_below_rounding_is_not_called_exact():
    made = plan(signal__blocks=BLOCKS, allocation__rates=[0.3, 0.3], allocation__column_power=[1, 1e-14])
    assert made.predicted_nmse_db > -30
