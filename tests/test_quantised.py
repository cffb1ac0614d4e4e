"""The quantiser as the likelihood, and plans in bytes."""

import numpy as np
import pytest
from cases import network, nmse_db, plan, problem, recording, run, scenario, waves
from hypothesis import given, strategies as st
from scipy import integrate, stats
from test_commands import csnet_command  # noqa: F401
from test_promises import holds

import csnet
from csnet.theory.quantisers import GRID, Quantisers, best_step
from sensors.quantiser import truncated

FOUR = scenario(signal__n=2000, sensors__count=4, link__mode="upload")
NOISY = scenario(sensors__noise_variance=[1e-5, 1e-2], link__mode="upload")
MATRICES, MEASUREMENTS, SIGNALS = problem(sensors=4, n=400, m=400, noise=0)


def directions(signals):
    return signals / np.linalg.norm(signals, axis=1, keepdims=True)


@given(st.floats(-30, 30), st.floats(-4, 2))
def test_a_truncated_normal_against_quadrature(low, log_width):
    high = low + 10**log_width
    near = np.clip(0, low, high)
    span = max(low - near, -12), min(high - near, 12)
    mass, first, second = (
        integrate.quad(lambda t, j=j: t**j * np.exp(-t * (near + t / 2)), *span, epsabs=0)[0]
        for j in range(3)
    )
    mean, variance = truncated(low, high)
    assert mean == pytest.approx(near + first / mass, abs=0.01 if abs(near) > 25 else 1e-6)
    assert variance == pytest.approx(
        second / mass - (first / mass) ** 2, rel=0.5 if abs(near) > 25 else 1e-3, abs=1e-8
    )


def test_the_steps_are_maxs():
    assert list(map(best_step, (1, 2, 3, 4))) == pytest.approx([1.596, 0.9957, 0.586, 0.3352], abs=1e-3)


@pytest.mark.parametrize(("bits", "place"), [(1, 2), (2, 8), (4, 5), (10, 3), (10, 16)])
def test_what_a_quantiser_adds_is_the_inverse_of_the_scores_variance(bits, place):
    random, (steps, tables) = np.random.default_rng(0), Quantisers.of(np.array([bits * 1.0]), np.array([500]))
    step, variance, half = steps[0] ** 0.5, steps[0] * np.exp(GRID[place]), 2 ** (bits - 1)
    mean = random.normal(0, (1 - variance) ** 0.5, 200_000)
    code = np.clip(np.floor(random.normal(mean, variance**0.5) / step), -half, half - 1)
    low, high = np.where(code > -half, code * step, -99), np.where(code < half - 1, (code + 1) * step, 99)
    low, high = (low - mean) / variance**0.5, (high - mean) / variance**0.5
    score = (stats.norm.pdf(low) - stats.norm.pdf(high)) / (stats.norm.cdf(high) - stats.norm.cdf(low))
    assert variance + steps[0] * np.exp(tables[0, place]) == pytest.approx(
        variance / np.mean(score**2), rel=0.03
    )


@pytest.mark.parametrize(
    ("bits", "rate", "level"), [(1, 1, -14), (2, 0.5, -16), (4, 0.25, -21), (12, 0.2, -64)]
)
@pytest.mark.sampled
def test_few_bits_meet_their_prediction(bits, rate, level):
    result = run(FOUR, trials=5, link__bits=bits, allocation__rates=[rate] * 4)
    assert result.status == "converged"
    assert result.nmse_db < level
    assert result.nmse_db == pytest.approx(result.plan.predicted_nmse_db, abs=1)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_signs_carry_the_scale_of_their_window(scale):
    model = csnet.fit(scenario(signal__n=400, link__bits=1, allocation__rates=[1] * 4))
    assert nmse_db(model.decode(model.encode(scale * SIGNALS)).signals, scale * SIGNALS) < -14


def test_a_recording_in_one_bit():
    keys = {"signal__file": waves(length=512), "signal__window": 64, "allocation__mean_rate": 0.8}
    assert run(link__mode="upload", link__bits=1, **keys).nmse_db < -7.5


@pytest.mark.parametrize("rate", [1, 0.9])
@pytest.mark.sampled
def test_sixteen_bits_cost_a_recording_little_even_at_full_rate(rate):
    fine, exact = (
        run(
            recording(
                network(2, 1024), allocation__rates=[rate] * 2, sensors__matrix="gaussian", link__bits=bits
            )
        )
        for bits in (16, 32)
    )
    assert fine.nmse_db < max(exact.nmse_db + 0.3, -45)


@pytest.mark.slow
def test_a_target_is_planned_in_few_bytes_and_holds():
    result = run(FOUR, trials=40, link__bits="auto", target_db=-20)
    assert result.bytes == result.plan.bytes <= 1200
    assert holds(result)
    assert result.plan.bytes <= min(plan(FOUR, link__bits=bits, target_db=-20).bytes for bits in range(3, 9))


@pytest.mark.slow
def test_a_budget_in_bytes_is_spent_where_bits_count():
    chosen = plan(NOISY, allocation__bytes=700)
    assert 690 <= chosen.bytes <= 700
    assert chosen.bits[0] > chosen.bits[1]
    for bits in (4, 12):
        assert (
            chosen.predicted_nmse_db < plan(NOISY, allocation__bytes=700, link__bits=bits).predicted_nmse_db
        )


def test_given_rates_get_the_fewest_bits_that_cost_nothing():
    exact, chosen = (
        run(NOISY, trials=3, allocation__rates=[0.3, 0.4], link__bits=bits) for bits in (None, "auto")
    )
    assert chosen.plan.predicted_mse == pytest.approx(exact.plan.predicted_mse, rel=0.04)
    assert chosen.nmse_db == pytest.approx(exact.nmse_db, abs=0.7)
    assert chosen.plan.bits[1] + 3 < chosen.plan.bits[0] < 14


def test_a_policy_can_choose_the_bits():
    def four_and_nine(problem):
        return csnet.Allocation([0.4, 0.3], bits=[4, 9])

    result = run(allocation__rates=four_and_nine, allocation__bytes=600)
    assert (result.plan.bits.tolist(), result.bytes) == ([4, 9], 8 + 200 + 8 + 338)
    assert result.mse[0] > 100 * result.mse[1] > 0
    with pytest.raises(csnet.InputError, match="cost 554, over the budget of 500 bytes"):
        plan(allocation__rates=four_and_nine, allocation__bytes=500)
    with pytest.raises(csnet.InputError, match="only for uploads"):
        plan(allocation__rates=four_and_nine)


def test_an_adaptive_policy_keeps_to_its_bytes():
    result = run(signal__windows=3, allocation__rates="adaptive", allocation__bytes=600, link__bits=8)
    assert 1750 <= result.bytes <= 1800
    assert result.nmse_db < -35


@pytest.mark.parametrize(
    "told", [{}, {"step": "vamp"}, {"prior": csnet.BernoulliGaussian(0.1), "noise_variance": 0}]
)
def test_reconstruct_takes_signs_and_cells(told):
    signs = csnet.reconstruct(MATRICES, np.sign(MEASUREMENTS), thresholds=0, **told)
    assert signs.status == "converged"
    assert nmse_db(directions(signs.signals), directions(SIGNALS)) < -14
    cells = csnet.reconstruct(
        MATRICES, np.floor(MEASUREMENTS / 0.3) * 0.3 + 0.01, thresholds=[-0.3, 0, 0.3], **told
    )
    assert nmse_db(cells.signals, SIGNALS) < -21


def test_noisy_signs_from_the_command(csnet_command):  # noqa: F811
    np.savez(
        "signs.npz", A=MATRICES[:, 1:], y=np.sign(np.random.default_rng(0).normal(MEASUREMENTS[:, 1:], 0.1))
    )
    assert csnet_command("reconstruct", "signs.npz", "--thresholds", "0", "--out", "found")[0] == 0
    assert nmse_db(directions(np.load("found/signals.npz")["signals"]), directions(SIGNALS)) < -10
    for thresholds, cause in (("1,0", "rising"), ("5", "one cell")):
        code, _, error = csnet_command("reconstruct", "signs.npz", "--thresholds", thresholds)
        assert (code, cause in error) == (2, True)


@pytest.mark.parametrize("thresholds", [1e-6, 0.02, [-5, 0, 5]])
def test_a_threshold_near_zero_is_as_good_as_zero(thresholds):
    for told in ({}, {"prior": csnet.BernoulliGaussian(0.1), "noise_variance": 0}):
        found = csnet.reconstruct(MATRICES, MEASUREMENTS, thresholds=thresholds, **told)
        assert nmse_db(directions(found.signals), directions(SIGNALS)) < -12


def test_listed_rates_and_compared_policies_keep_to_the_bytes():
    assert plan(allocation__rates=[0.5, 0.5], allocation__bytes=600).bytes == 516
    network = scenario(trials=1, signal__n=300, allocation__bytes=200, link__bits=8)
    assert (
        csnet.compare(network, ["optimal", "equal"], backend="local").trials["bytes"].between(190, 200).all()
    )


def test_a_window_that_is_lost_whole_is_predicted():
    lossy = plan(link__confirmed=False, link__loss=0.2, link__bits=8, allocation__rates=[0.5] * 3)
    assert lossy.predicted_nmse_db == pytest.approx(10 * np.log10(0.2), abs=0.05)
