"""Chosen coefficients, and the defaults, targets and baselines for a recording."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from cases import COEFFICIENTS, network, plan, recording, run, waves
from hypothesis import given, strategies as st
from scipy.signal import lfilter

import csnet
from fusion.recordings import coefficients
from fusion.recordings.profiling import fit_profile


def small_profile(seed, sensors=3, n=8):
    samples = network(sensors, 100 * n, seed)
    windows = samples.reshape(sensors, -1, n).swapaxes(0, 1)
    profile = fit_profile([""] * sensors, samples, windows - windows.mean(axis=2, keepdims=True), 100)
    assert profile.anchors.tolist() == list(range(1, n))
    sizes = np.sqrt(profile.variances[:, 1:].T)
    return profile, profile.correlations.swapaxes(0, 1) * sizes[:, None] * sizes[..., None]


@given(st.integers(0, 999))
def test_conditioning_is_the_textbook_formula(seed):
    (profile, covariances), random = small_profile(seed), np.random.default_rng(seed)
    values, noise = random.normal(size=(3, 8)), np.where(random.random((3, 8)) < 0.5, np.inf, 0.01)
    mean, variance, _ = coefficients.conditioned(profile, values, noise)
    for i, covariance in enumerate(covariances, start=1):
        sent = np.isfinite(noise[:, i])
        gain = covariance[:, sent] @ np.linalg.inv(covariance[sent][:, sent] + 0.01 * np.eye(sent.sum()))
        assert mean[:, i] == pytest.approx(gain @ values[sent, i])
        assert variance[:, i] == pytest.approx(np.diag(covariance - gain @ covariance[sent]))


@pytest.mark.parametrize("seed", range(3))
def test_the_choice_is_near_the_best_of_all(seed):
    profile = small_profile(seed, sensors=2)[0]

    def error(chosen):
        return coefficients.conditioned(profile, 0.0 * chosen, np.where(chosen, 0, np.inf))[1].sum()

    rows = [np.isin(np.arange(8), pair) for pair in combinations(range(1, 8), 2)]
    chosen = coefficients.chosen(profile, np.ones(2), np.zeros(2), np.array([2, 2]))
    assert chosen.sum(axis=1).tolist() == [2, 2]
    assert not chosen.all(axis=0).any()  # they take turns
    assert error(chosen) < 1.05 * min(error(np.array([first, second])) for first in rows for second in rows)


def test_a_file_alone_gets_a_budget_an_upload_and_the_best_matrix_and_is_told_so():
    result = run(recording())
    assert (result.scenario.uploads, result.plan.matrix, result.plan.rates.mean().round(2)) == (
        True,
        "coefficients",
        0.2,
    )
    for words in ("mean_rate = 0.2 was taken", "The matrix is coefficients", "transform coding on the node"):
        assert words in repr(result)
    assert result.nmse_db == pytest.approx(result.plan.predicted_nmse_db, abs=1)
    assert result.nmse_db < run(recording(sensors__matrix="gaussian")).nmse_db - 1
    exact, coarser = (run(recording(link__bits=bits)) for bits in (32, int(result.plan.bits.min()) - 2))
    assert result.nmse_db < exact.nmse_db + 0.2 < coarser.nmse_db
    assert 0.88 < np.mean(abs(result.estimates - result.signals)[:, 2048:] < 2 * result.std[:, 2048:]) < 0.99
    coder = run(recording(sensors__encoder="transform", target_rmse=(1.04 * result.rmse).tolist()))
    assert result.transform_bytes == pytest.approx(coder.bytes, rel=0.1)


@pytest.mark.parametrize(
    ("changes", "uploads"),
    [
        ({"link__delay": 1}, False),
        ({"link__mode": "message-passing"}, False),
        ({"fusion__decoder": "omp"}, True),
    ],
)
@pytest.mark.sampled
def test_other_keys_narrow_the_default(changes, uploads):
    result = run(recording(waves(), **changes))
    assert (result.scenario.uploads, result.plan.matrix == "coefficients") == (uploads, False)


def test_random_projections_are_the_default_where_they_do_best():
    """Each window has a few strong tones, at frequencies of its own."""
    random, times = np.random.default_rng(0), np.arange(128) + 0.5
    tones = np.cos(np.pi / 128 * random.integers(1, 128, (32, 4, 1)) * times)
    values = np.einsum("kwj,wjt->kwt", random.normal(size=(3, 32, 4)), tones).reshape(3, -1)
    result = run(recording(values, allocation__mean_rate=0.3))
    assert result.plan.matrix == "gaussian"
    assert result.nmse_db < run(recording(values, allocation__mean_rate=0.3, **COEFFICIENTS)).nmse_db - 5


@pytest.mark.parametrize("matrix", ["coefficients", "gaussian"])
def test_spectral_lines_are_kept(matrix):
    random = np.random.default_rng(0)
    hum = lfilter([0.01], [1, -2 * 0.999 * np.cos(2.2), 0.999**2], random.normal(size=(2, 8192)))
    values = hum + 0.003 * random.normal(size=hum.shape)
    assert (
        run(recording(values, signal__window=256, allocation__mean_rate=0.15, sensors__matrix=matrix)).nmse_db
        < -15
    )


def test_more_sensors_than_a_block_holds():
    values = np.vstack([network(50, 1024, seed) for seed in (1, 2)])[np.arange(100).reshape(2, 50).T.ravel()]
    result = run(recording(values, allocation__mean_rate=0.1, **COEFFICIENTS))
    assert len(set(result.profile.blocks[::2])) == len(set(result.profile.blocks[1::2])) == 1
    assert result.nmse_db < result.spline_nmse_db - 8


@pytest.mark.parametrize("matrix", [None, "gaussian"])
@pytest.mark.sampled
def test_a_walk_after_a_rest_in_its_own_units_starves_no_sensor(data, matrix):
    values = np.load(data / "recordings" / "imu_walk.npy")[:, :8192]
    result = run(signal__file=values, allocation__mean_rate=0.2, sensors__matrix=matrix)
    assert (result.status, result.plan.measurements.min() >= 25) == ("converged", True)
    assert result.nmse_db < result.spline_nmse_db + 1
    assert any("left the model" in note for note in result.notes)


@pytest.mark.slow
def test_reliability_is_the_share_of_windows_on_target():
    values, targets = network(length=32768), [0.1, 0.1, 0.1, 0.06, 0.06, 0.2]
    usual, sure = (
        run(recording(values, target_rmse=targets, allocation__reliability=share, **COEFFICIENTS))
        for share in (0.5, 0.99)
    )
    assert 0.5 < usual.windows_on_target < 0.95 < 0.98 < sure.windows_on_target
    assert usual.plan.budget < sure.plan.budget
    assert (sure.rmse / targets).max() > 0.55  # that of chi-squared with a few degrees of freedom


@pytest.mark.slow
def test_the_greatest_error_is_reported_and_can_be_a_target():
    values = network()
    calm = run(recording(values, target_max_error=0.5, **COEFFICIENTS))
    assert calm.max_error.tolist() == abs(calm.estimates - values).max(axis=1).tolist()
    assert calm.windows_on_target > 0.9
    values[0, 3000:3003] += 10
    burst = run(recording(values, target_max_error=0.5, **COEFFICIENTS))
    assert not burst.on_target[0, 0]
    assert f"greatest error is {burst.max_error[0]:.3g}, at sensor 1" in repr(burst)


@pytest.mark.parametrize("matrix", [None, "gaussian"])
@pytest.mark.sampled
def test_a_saved_prior_is_matched_by_name_and_gives_the_same_plan(matrix, tmp_path):
    frame = pd.DataFrame(network(4, 1536).T * [1, 2, 4, 8], columns=list("abcd"))
    base = recording(frame, target_rmse=0.8, sensors__matrix=matrix)
    first = csnet.run(base, backend="local", out=tmp_path).plan
    again = plan(base, signal__prior=tmp_path / "prior.npz", signal__file=frame[list("cadb")])
    assert again.measurements.tolist() == first.measurements[[2, 0, 3, 1]].tolist()
    with pytest.raises(csnet.InputError, match="no sensor is called 'x'"):
        plan(base, signal__prior=tmp_path / "prior.npz", signal__file=frame.rename(columns={"a": "x"}))


def test_the_baseline_runs_over_the_stream_and_may_be_straight_lines():
    values = np.sin(np.arange(2048) / 20)[None] * [[1], [2]]
    short, long = (run(recording(values, signal__window=n, allocation__mean_rate=0.125)) for n in (32, 256))
    assert short.each("spline_error") == pytest.approx(long.each("spline_error"))
    steps, times = np.sign(values), np.rint(np.linspace(1024, 2047, 128))
    line = np.interp(np.arange(1024, 2048), times, steps[0, times.astype(int)])
    result = run(recording(steps, allocation__mean_rate=0.125))
    assert result.each("spline_error")[0] == pytest.approx(np.square(line - steps[0, 1024:]).sum())


def test_decoders_are_compared_on_the_same_matrices():
    table = csnet.compare(
        recording(waves(), trials=1), decoders=["joint", "individual"], backend="local"
    ).table
    assert table["mean_nmse_db"][0] == pytest.approx(
        run(recording(waves(), sensors__matrix="gaussian")).nmse_db
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"allocation__rates": "adaptive"},
        {"signal__window": 8},
        {"signal__file": network()[:, :100], "signal__window": None},
        {"target_rmse": 1e-6},
        {"fusion__decoder": "omp"},
    ],
)
@pytest.mark.sampled
def test_odd_requests_are_served_with_deviations_and_no_false_alarm(changes):
    result = run(recording(network(4, 1024), **changes))
    assert (result.nmse_db < -1, result.notes) == (True, [])
    assert (
        np.mean((abs(result.estimates - result.signals) < 2 * result.std + 1e-8)[:, result.training :]) > 0.8
    )


@pytest.mark.parametrize("matrix", ["gaussian", "staggered"])
@pytest.mark.parametrize("hiss", [0, 1])
@pytest.mark.sampled
def test_the_deviation_follows_a_signal_that_is_smoother_or_rougher_than_in_training(matrix, hiss):
    random = np.random.default_rng(0)
    values = lfilter([0.02], [1, -1.9, 0.905], random.normal(size=(2, 4096)))
    values += np.repeat([0.15, 0.03 + 0.5 * hiss], 2048) * random.normal(size=values.shape)
    result = run(recording(values, allocation__rates=[0.4] * 2, sensors__matrix=matrix))
    ratio = result.rmse / np.sqrt(np.square(result.std[:, 2048:]).mean(axis=1))
    assert ratio == pytest.approx(1, abs=0.25 if hiss or matrix == "gaussian" else 0.6)


def test_pauses_between_loud_stretches_do_not_pass_for_sparsity():
    values = 20 + (network() - 20) * np.where(np.arange(4096) % 1024 < 384, 1, 0.01)
    result = run(recording(values, sensors__matrix="gaussian", allocation__mean_rate=0.45))
    assert result.nmse_db == pytest.approx(result.plan.predicted_nmse_db, abs=4)


def test_a_window_far_quieter_than_training_is_explained():
    values = network(length=2048)
    values[2, 1280:1536] = 20 + 1e-3 * (values[2, 1280:1536] - 20)
    result = run(recording(values), sensors__matrix="gaussian", allocation__mean_rate=0.1)
    assert (result.status, result.nmse_db < -5) == ("converged", True)


def test_cells_that_share_a_recording_give_what_each_would_alone():
    base = recording(network(length=2048), trials=1, **COEFFICIENTS)
    for key, values in (("allocation.mean_rate", [0.1, 0.3]), ("signal.window", [64, 128])):
        swept = csnet.sweep(base, {key: values}, backend="local").trials["nmse_db"]
        assert swept.tolist() == pytest.approx([run(base, **{key: value}).nmse_db for value in values])


@pytest.mark.parametrize("mode", ["upload", "message-passing"])
def test_random_samples_of_a_smooth_signal_do_better_than_straight_lines_between_such(mode):
    random, every = np.random.default_rng(0), np.arange(128)
    values = lfilter([1], [1, -1.9, 0.901], random.normal(size=(2, 4096)))
    result = run(
        recording(values, sensors__matrix="subsample", allocation__rates=[0.2, 0.2], link__mode=mode)
    )
    lines = []
    for window in np.tile(values[:, 2048:].reshape(-1, 128), (10, 1)):
        times = np.sort(random.choice(128, result.plan.measurements[0], replace=False))
        lines.append(np.interp(every, times, window[times]) - window)
    assert result.mse.mean() < np.square(lines).mean()


@pytest.mark.parametrize("loudness", [1, 30])
def test_two_bits_for_each_coefficient_give_a_fair_answer_that_knows_its_error(loudness):
    values = lfilter([1], [1, -1.8, 0.81], np.random.default_rng(0).normal(size=(4, 4096)))
    values[0, 2048:] *= loudness
    result = run(recording(values, allocation__rates=[0.3] * 4, link__bits=2, **COEFFICIENTS))
    assert result.nmse_db < -6
    assert result.rmse == pytest.approx(np.sqrt(np.square(result.std[:, 2048:]).mean(axis=1)), rel=0.5)


def test_under_a_budget_in_bytes_the_baseline_has_no_more_bytes():
    """White noise of uniform density: b bits leave 4^-b of it."""
    values = np.random.default_rng(0).uniform(-1, 1, (2, 4096))
    for budget in (140, 170, 300):
        result = run(recording(values, allocation__bytes=budget, **COEFFICIENTS))
        bits = (result.plan.bytes // 2 - 11) // 16  # for each of 128 samples, beside the header and the mean
        assert result.spline_nmse_db == pytest.approx(-6.02 * bits, abs=0.5)
        assert "in as many bytes" in repr(result)


def test_a_sensor_at_rest_in_training_keeps_bits_for_its_signal():
    random = np.random.default_rng(0)
    values = lfilter([1], [1, -1.9, 0.905], random.normal(size=(3, 4096)))
    values[0, :2048] = random.normal(size=2048)
    result = run(recording(values, allocation__bytes=90, **COEFFICIENTS))
    assert result.rmse[0] < 0.2 * values[0, 2048:].reshape(-1, 128).std(axis=1).mean()
