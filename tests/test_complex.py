"""Complex signals, variances by position, and the detection of active positions."""

import numpy as np
import pytest
from cases import plan, run, scenario
from hypothesis import given, strategies as st
from scipy import sparse, stats
from scipy.sparse.linalg import aslinearoperator

import csnet
from csnet.theory.detection import detection_errors
from sensors.operators.products import Products
from sensors.priors.sampling import SampledMmse

NETWORK = {
    "signal": {"n": 600, "complex": True},
    "sensors": {"noise_variance": 1e-3},
    "allocation": {"rates": [0.3, 0.2]},
}


def circular(random, *shape):
    return (random.standard_normal(shape) + 1j * random.standard_normal(shape)) / 2**0.5


def decibels(estimates, signals):
    return 10 * np.log10((abs(estimates - signals) ** 2).sum() / (abs(signals) ** 2).sum() + 1e-30)


@pytest.mark.parametrize("seed", range(3))
def test_reconstruct_is_as_good_as_knowing_the_support(seed):
    random = np.random.default_rng(seed)
    support, matrix = random.random(1500) < 0.05, circular(random, 130, 1500) / 130**0.5
    signals = circular(random, 6, 1500) * support
    measurements, known, chosen = (
        signals @ matrix.T + 0.03 * circular(random, 6, 130),
        0 * signals,
        matrix[:, support],
    )
    gram = chosen.conj().T @ chosen + 0.03**2 * np.eye(support.sum())
    known[:, support] = np.linalg.solve(gram, chosen.conj().T @ measurements.T).T
    found = csnet.reconstruct(matrix, measurements)
    assert decibels(found.signals, signals) < decibels(known, signals) + 0.5 < -20
    assert found.noise_variance.mean() == pytest.approx(0.03**2, rel=0.3)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
@pytest.mark.parametrize("form", [np.asarray, np.real, sparse.csr_array, aslinearoperator])
def test_rows_of_a_fourier_matrix_in_any_form(form, scale):
    random = np.random.default_rng(1)
    rows = np.fft.fft(np.eye(128))[random.permutation(128)[:60]] * circular(random, 128)
    matrix, signals = form(rows), scale * circular(random, 2, 128) * (random.random(128) < 0.1)
    found = csnet.reconstruct(matrix, [matrix @ x for x in signals])
    assert found.status == "converged"
    assert decibels(found.signals, signals) < -60


def test_what_complex_values_cannot_go_with_is_refused():
    matrix = circular(np.random.default_rng(0), 20, 40)
    for keys in ({"decoder": "omp"}, {"thresholds": 0}, {"prior": csnet.BernoulliGaussian(correlation=0.5)}):
        with pytest.raises(csnet.InputError, match="complex values cannot go with"):
            csnet.reconstruct(matrix, matrix[:, :2].T, **keys)
    upload = {"link__mode": "upload", "link__bits": 8}
    for keys in (
        {"fusion__decoder": "lasso"},
        {"signal__correlation": 0.5},
        {"sensors__matrix": "dct"},
        upload,
    ):
        with pytest.raises(csnet.InputError, match=r"cannot go with signal\.complex"):
            scenario(NETWORK, **keys)
    with pytest.raises(csnet.InputError, match=r"signal\.complex"):
        csnet.fit(NETWORK)


@given(st.lists(st.integers(0, 2), min_size=3, max_size=6), st.integers(0, 99))
def test_shared_products_are_those_of_each_sensors_matrix(which, seed):
    random, which = np.random.default_rng(seed), np.array(which)
    matrices, scale = [circular(random, m, 7) for m in (3, 5, 3)], random.random((len(which), 7))
    operator, x = Products(matrices, which, scale), circular(random, len(which), 7)
    each = [matrices[index] * own for index, own in zip(which, scale, strict=True)]
    products = np.concatenate([matrix @ own for matrix, own in zip(each, x, strict=True)])
    assert np.allclose(operator.forward(x), products)
    residual, correlation = operator.fused(x, 3 * products, np.arange(len(which)))
    assert np.allclose(residual, 2 * products, atol=1e-5)
    sums = [matrix.conj().T @ matrix @ own for matrix, own in zip(each, 2 * x, strict=True)]
    assert np.allclose([correlation, operator.adjoint(2 * products)], sums, atol=1e-4)


def test_a_simulation_follows_theory():
    result = run(NETWORK, trials=30)
    assert result.nmse_db == pytest.approx(result.plan.predicted_nmse_db, abs=0.5)
    assert np.mean(result.signals.imag**2) == pytest.approx(np.mean(result.signals.real**2), rel=0.4)


def test_a_complex_sensor_is_planned_as_two_real_ones():
    asymptotic = plan(signal__complex=True, sensors__count=1, allocation__finite_size=False)
    assert asymptotic.budget == pytest.approx(csnet.theory.threshold(0.1, 2)[0], abs=0.003)


def least_squares_on_the_strongest(data):
    answers = np.zeros((2, data.n), complex)
    for answer, matrix, y in zip(answers, data.dense(), data.measurements, strict=True):
        columns = []
        for _ in range(len(y) // 3):
            columns.append(abs(matrix.conj().T @ (y - matrix @ answer)).argmax())
            answer[columns] = np.linalg.lstsq(matrix[:, columns], y)[0]
    return answers


def shrink(pseudo, variance):
    return pseudo * np.maximum(1 - 1.2 * variance[:, None] ** 0.5 / abs(pseudo), 0)


@pytest.mark.parametrize(
    "keys",
    [
        {"link__mode": "upload", "link__radio": "802.15.4"},
        {"link__bits": "auto", "link__loss": 0.2},
        {"fusion__step": "vamp", "sensors__shared_matrix": True, "sensors__power": [1, 3]},
        {"fusion__learn": True, "sensors__matrix": "rademacher"},
        {"sensors__matrix": circular(np.random.default_rng(0), 100, 150)},
        *(
            {"fusion__decoder": name}
            for name in ("individual", "soft-threshold", "group-threshold", "oracle")
        ),
        {"fusion__decoder": least_squares_on_the_strongest},
        {"fusion__denoiser": shrink},
    ],
)
def test_other_links_and_decoders(keys):
    assert run(NETWORK, signal__n=150, allocation__rates=[0.6, 0.6], **keys).nmse_db < -18


@pytest.mark.parametrize("freedom", [1, 2, 12])
@pytest.mark.parametrize("snr", [3.0, 1e6])
def test_detection_errors_are_those_of_chi_squared_values(freedom, snr):
    thresholds, prior = np.array([0.1, 0.5, 0.999]), csnet.BernoulliGaussian(0.1).mixture(1, 10)
    level = 2 * np.log(thresholds / (1 - thresholds) * 9) + freedom * np.log1p(snr)
    exact = stats.chi2.cdf(level / snr, freedom), stats.chi2.sf(level * (1 + snr) / snr, freedom)
    found = detection_errors(prior, np.array([float(freedom)]), np.array([[snr]]), thresholds)
    assert np.allclose(found[:, 0], exact, rtol=0.25 / (1 + freedom), atol=0)


def test_sampled_detection_errors_agree_for_unequal_sensors(monkeypatch):
    monkeypatch.setattr("sensors.priors.sampling.FINE", 300_000)
    prior, copies = csnet.BernoulliGaussian(0.2).mixture(2, 10), np.array([1.0, 2.0])
    setting = np.array([[20.0], [3.0]]), np.array([0.3, 0.5])
    sampled = SampledMmse(prior, copies).detection_errors(*setting)
    assert np.allclose(sampled, detection_errors(prior, copies, *setting), rtol=0.25 / (1 + copies.sum()))


def test_variances_by_position_decode_as_a_band_for_each_position_does():
    random = np.random.default_rng(0)
    variances, matrices = 10 ** random.uniform(-2, 1, (11, 80)), circular(random, 11, 30, 80) / 30**0.5
    signals = circular(random, 11, 80) * variances**0.5 * (random.random(80) < 0.2)
    measurements = np.einsum("kmn,kn->km", matrices, signals) + 0.1 * circular(random, 11, 30)
    prior = csnet.BernoulliGaussian(0.2, variances).mixture(11, 80)
    assert np.allclose(prior.by_position().variances[..., 0], variances)
    fast, plain = (
        csnet.reconstruct(matrices, measurements, prior=one, noise_variance=0.01, step="amp", max_rounds=6)
        for one in (prior, prior.by_position())
    )
    assert decibels(fast.signals, plain.signals) < -60 < decibels(fast.signals, signals) < -10


@pytest.mark.slow
def test_activity_detection_meets_its_prediction_and_is_saved_whole(tmp_path):
    result = run("activity-detection", trials=100)
    assert result.missed_detection == pytest.approx(result.plan.predicted_missed_detection, rel=0.25)
    assert result.false_alarm == pytest.approx(result.plan.predicted_false_alarm, rel=0.4)
    assert result.nmse_db == pytest.approx(result.plan.predicted_nmse_db, abs=0.5)
    result.save(tmp_path)
    assert "Missed detection" in repr(result) == repr(loaded := csnet.load(tmp_path))
    assert np.array_equal(loaded.prior.gains, result.prior.gains)
    assert [line.get_label() for line in csnet.plots.detection(loaded).lines][::2] == [
        "predicted",
        "measured",
    ]


@pytest.mark.slow
def test_variances_from_a_file_in_a_sweep(tmp_path):
    np.save(tmp_path / "gains.npy", np.random.default_rng(0).exponential(size=(2, 100)))
    network = scenario(NETWORK, signal__n=100, signal__variance=tmp_path / "gains.npy", trials=30)
    table = csnet.sweep(network, {"sensors.noise_variance": [0.01, 0.3]}, backend="local").table
    assert table["missed_detection"][1] > 2 * table["missed_detection"][0] > 0
    with pytest.raises(csnet.InputError, match="2 rows of 99"):
        plan(network, signal__n=99)
