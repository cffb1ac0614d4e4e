import numpy as np
import pandas as pd
import pytest
from cases import plan, run, scenario, waves
from PIL import Image
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter
from sklearn.decomposition import FactorAnalysis

import csnet
from fusion.fitting import fit_prior

LEADS = ["i", "ii", "v1", "v2", "v3", "v4", "v5", "v6", "vx", "vy", "vz"]


def recording(values=None, **changes):
    base = scenario(
        signal__file=waves() if values is None else values, signal__window=128, allocation__mean_rate=0.2
    )
    return scenario(base, **changes)


@pytest.mark.parametrize("rate", [0.1, pytest.param(0.2, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("name", "columns"), [("ecg_ptb_s0010.csv", LEADS), ("intel_lab_temperature.csv", None)]
)
@pytest.mark.sampled
def test_public_recordings_beat_the_spline_and_separate_decoding(data, name, columns, rate):
    base = scenario(
        signal__file=data / name, signal__columns=columns, sensors__snr_db=40, allocation__mean_rate=rate
    )
    result = run(base)
    assert result.status == "converged"
    assert result.nmse_db < result.spline_nmse_db - 2
    assert result.nmse_db == pytest.approx(result.plan.predicted_nmse_db, abs=3)
    for basis in ("dct", "db4"):
        alone = run(
            base,
            fusion__decoder="omp",
            signal__basis=basis,
            allocation__column_power="uniform",
            allocation__rates="equal",
        )
        assert result.nmse_db < alone.nmse_db - 9


def test_the_photograph_with_its_prior_learned_from_the_measurements():
    result = run("photo")
    assert result.psnr_db >= 30
    assert result.psnr_db == pytest.approx(
        10 * np.log10(255**2 / np.square(result.estimates - result.signals).mean())
    )
    assert "learned from the measurements" in result.plan.notes[0]


def test_scores_leave_out_means_training_and_gaps_and_take_in_the_tail():
    values = waves(length=1100)
    values[1, 700:710] = np.nan
    result = run(recording(values))
    error = np.square(result.estimates - values)[:, 550:]
    assert result.mse == pytest.approx(np.nanmean(error, axis=1))
    assert result.each("samples").tolist() == [550, 540, 550, 550]
    assert np.isfinite(result.estimates).all()
    assert (error[:, -5:] > 0).all()
    assert np.array_equal(result.estimates[:, :550], values[:, :550])
    assert any("10 values are missing" in note for note in result.plan.notes)
    assert run(recording(values + 1000)).nmse_db == pytest.approx(result.nmse_db, abs=1e-3)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
@pytest.mark.parametrize("prior", ["fitted", "learned"])
@pytest.mark.sampled
def test_units_do_not_matter(scale, prior):
    plain, scaled = (
        run(recording(waves() * factor, signal__prior=prior, sensors__snr_db=30)) for factor in (1, scale)
    )
    assert scaled.nmse_db == pytest.approx(plain.nmse_db, abs=0.05)


def test_the_plan_never_looks_past_the_training_part():
    values = waves()
    values[:, 512:] *= 50
    first, second = plan(recording()), plan(recording(values))
    assert first.predicted_mse.tolist() == second.predicted_mse.tolist()


def test_the_spline_is_scipys_and_its_wins_are_said_plainly():
    values = np.sin(np.arange(512) ** 2 / 9000 + np.arange(2)[:, None])
    result = run(recording(values, signal__train=0.75, allocation__rates="equal", allocation__mean_rate=0.5))
    times = np.rint(np.linspace(0, 127, 64)).astype(int)
    spline = CubicSpline(times, values[:, 384 + times], axis=1)(np.arange(128))
    assert result.each("spline_error") == pytest.approx(np.square(spline - values[:, 384:]).sum(axis=1))
    assert "plain subsampling wins" in repr(result)


def test_a_constant_sensor_and_a_copied_one():
    values = waves()
    values[0], values[1] = 7.0, values[2]
    result = run(recording(values))
    assert result.estimates[0] == pytest.approx(7.0)
    assert result.nmse_db <= result.plan.predicted_nmse_db


@pytest.mark.parametrize(("sensors", "count"), [(3, 2000), (12, 2000), (300, 200)])
def test_a_fitted_covariance_is_as_good_as_scikit_learns_factor_analysis(sensors, count):
    random, rank = np.random.default_rng(0), min(sensors - 1, 4)
    loadings, own = random.normal(size=(sensors, rank)) / 2.0 ** np.arange(rank), 0.1 + random.random(sensors)
    truth = loadings @ loadings.T + np.diag(own)
    samples = random.multivariate_normal(np.zeros(sensors), truth, count)
    prior = fit_prior(samples.T[None], np.array([0, count]), components=1)
    factors = prior.factors[:, 0, 0]
    ours = factors @ factors.T + np.diag(prior.variances[:, 0, 0])

    def divergence(covariance):
        ratio = np.linalg.solve(covariance, truth)
        return np.trace(ratio) - sensors - np.linalg.slogdet(ratio)[1]

    assert divergence(ours) < 1.1 * divergence(FactorAnalysis(rank).fit(samples).get_covariance()) + 0.01


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "matrix"), [(0, "gaussian"), (1, "coefficients"), (2, "coefficients")])
def test_a_plan_for_a_target_is_predicted_to_meet_it(seed, matrix):
    random = np.random.default_rng(seed)
    sources = lfilter([1], [1, -1.9, 0.905], random.normal(size=(3, 4096)))
    values = random.normal(size=(60, 3)) @ sources + 0.2 * random.normal(size=(60, 4096))
    keys = {"allocation__mean_rate": None, "target_rmse": 2, "sensors__matrix": matrix}
    planned = plan(recording(values, signal__window=512, **keys))
    assert not any("short" in note for note in planned.notes)
    assert planned.predicted_mse.max() <= 2**2


def test_a_target_in_the_files_units_is_checked_and_met():
    result = run(recording(waves(length=4096), allocation__mean_rate=None, target_rmse=0.08))
    assert any("held-out" in note for note in result.plan.notes)
    assert 0.05 < result.rmse.max() < 0.085
    assert result.nmse_db < -15  # the windows' means alone give 0 dB
    assert result.plan.rates.max() < 0.5


@pytest.mark.parametrize("matrix", ["rademacher", "sparse-binary", "dct", "subsample", "staggered"])
@pytest.mark.sampled
def test_operators_that_nodes_use(matrix):
    result = run(recording(sensors__matrix=matrix))
    assert result.status == "converged"
    # Random times leave long gaps, which regular ones do not.
    assert result.nmse_db < result.spline_nmse_db + (3 if matrix == "subsample" else 0)
    taken = result.each("measurements") if matrix in ("subsample", "staggered") else 512
    assert result.each("sensing_joules") == pytest.approx(512 * 3e-5 + taken * 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("matrix", ["dct", "sparse-binary"])
def test_long_windows_with_fast_operators_converge_to_the_error_of_gaussian_ones(matrix):
    long = recording(waves(2, 8192), signal__window=4096, signal__basis="db4", allocation__mean_rate=0.3)
    result = run(long, sensors__matrix=matrix)
    assert result.status == "converged"
    assert result.nmse_db < run(long).nmse_db + 1


def test_results_come_back_in_the_inputs_form_and_the_prior_reloads(tmp_path):
    frame = pd.DataFrame(waves().T, columns=list("abcd"))
    frame.insert(0, "time", np.arange(1024) * 0.5)
    frame.to_csv(tmp_path / "in.csv", index=False)
    first = csnet.run(recording(tmp_path / "in.csv"), backend="local", out=tmp_path / "out")
    written = pd.read_csv(tmp_path / "out" / "reconstruction.csv")
    assert written["time"].tolist() == frame["time"].tolist()
    assert pytest.approx(first.estimates) == written[list("abcd")].to_numpy().T
    assert list(run(recording(frame)).reconstruction.columns) == list(frame.columns)
    again = run(recording(frame, signal__prior=tmp_path / "out" / "prior.npz", signal__train=0.5))
    assert again.mse == pytest.approx(first.mse, rel=1e-6)


@pytest.mark.parametrize("atoms", [16, 100])
@pytest.mark.sampled
def test_a_learned_basis_and_a_saved_one(atoms, tmp_path):
    base = recording(signal__window=64, allocation__mean_rate=0.25, allocation__rates="equal")
    learned = run(base, signal__basis="learned", signal__atoms=atoms)
    assert learned.plan.measurements.tolist() == [16] * 4
    assert (learned.status, learned.nmse_db < -7) == ("converged", True)
    others = waves(300, 64, seed=1)
    csnet.learn_dictionary(others - others.mean(axis=1, keepdims=True), atoms, 4).save(tmp_path / "d.npz")
    assert run(base, signal__basis=tmp_path / "d.npz").nmse_db < -8


@pytest.mark.slow
def test_mixtures_are_separated_after_reconstruction(tmp_path):
    time = np.arange(4096)
    sources = np.array([np.sin(time / 9), np.tanh(3 * np.sin(time / 37))])
    mixed = recording(sources, signal__mixed=True, sensors__count=3, allocation__mean_rate=0.4)
    result = csnet.run(mixed, backend="local", out=tmp_path)
    assert result.separation["sir"].min() > 20
    assert np.load(tmp_path / "reconstruction.npy") == pytest.approx(sources, abs=0.2)
    assert csnet.load(tmp_path).separation["mixing_error"] == result.separation["mixing_error"]


@pytest.mark.parametrize("shape", [(48, 64), (45, 51)])
@pytest.mark.slow
def test_several_pictures_share_a_support(tmp_path, shape):
    rows, columns = np.indices(shape)
    for name, grey in (("a.png", 200), ("b.png", 90)):
        Image.fromarray((grey * ((rows - 20) ** 2 + (columns - 25) ** 2 < 200)).astype(np.uint8)).save(
            tmp_path / name
        )
    pictures = scenario(signal__file=[tmp_path / "a.png", tmp_path / "b.png"], allocation__mean_rate=0.4)
    result = csnet.run(pictures, backend="local", out=tmp_path / "out")
    assert result.psnr_db > 25
    assert Image.open(tmp_path / "out" / "reconstruction-2.png").size == shape[::-1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sensors__matrix": "staggered", "signal__basis": "db4"}, "subsampling misses the wavelets"),
        ({"sensors__matrix": "subsample", "allocation__column_power": "minimax"}, "must be uniform"),
        ({"signal__window": 2000}, "do not fit"),
        ({"signal__basis": "bior2.2"}, "orthogonal wavelet"),
        ({"sensors__count": 3}, "has 4 sensors"),
        ({"allocation__rates": "corner"}, "needs a sparse signal"),
        ({"signal__file": "absent.csv"}, "absent.csv"),
    ],
)
def test_mistakes_are_named(changes, cause):
    with pytest.raises(csnet.InputError, match=cause):
        run(recording(**changes))


@pytest.mark.parametrize(
    ("decoder", "most_db"),
    [("lasso", -8), ("cosamp", -7), ("adaptive-pursuit", -12), ("soft-threshold", -9), ("individual", -16)],
)
@pytest.mark.sampled
def test_other_decoders_cope_with_the_default_column_power(decoder, most_db):
    assert run(recording(fusion__decoder=decoder)).nmse_db < most_db


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_soft_thresholding_of_exact_measurements_is_about_the_lasso(seed):
    ours, lasso = (
        run(recording(waves(seed=seed), fusion__decoder=name, link__bits=32))
        for name in ("soft-threshold", "lasso")
    )
    assert ours.nmse_db < min(lasso.nmse_db + 1.5, -1)


def test_learning_survives_eight_bit_messages():
    exact, coarse = (run(recording(signal__train=0, link__bits=bits)) for bits in (None, 8))
    assert coarse.status == "converged"
    assert coarse.nmse_db < exact.nmse_db + 0.5


def test_sensors_that_are_silent_in_one_half_are_named(tmp_path):
    values = waves()
    values[0, :512], values[1, 512:] = 3.3, np.nan
    result = csnet.run(recording(values), backend="local", out=tmp_path)
    assert result.mse[0] < 3 * result.mse[2:].mean()
    assert np.isnan(result.mse[1])
    assert {
        "Constant or missing in training, so taken to be like the others: 1.",
        "Not scored, for lack of values: 2.",
    } < set(result.plan.notes)


def test_a_constant_recording_is_exact():
    result = run(recording(np.full((2, 1024), 3.3)))
    assert result.mse.tolist() == [0, 0]
    assert "spline" not in repr(result)
