"""What every decoder must do, on ordinary and on hard inputs."""

from dataclasses import dataclass, field, replace
from unittest.mock import patch

import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

import csnet
from csnet import BernoulliGaussian, InputError
from fusion.decoders.base import Received
from fusion.decoders.table import DECODERS
from fusion.fitting import fit_prior
from sensors.likelihoods import Gaussian
from sensors.measurements import UsersMeasurements

AT_ONCE = [name for name, kind in DECODERS.items() if kind.needs_upload]
every_decoder = pytest.mark.parametrize("name", AT_ONCE)


@dataclass(frozen=True)
class Case:
    matrices: list
    measurements: list
    prior: object  # None: the decoder must do without statistics
    noise: float
    support: object
    options: dict = field(default_factory=dict)


def decode(name, case):
    options = {key: value for key, value in case.options.items() if value is not None}
    decoder = csnet.Scenario(fusion={"decoder": name, "options": options}).fusion.made()
    count, n = len(case.matrices), case.matrices[0].shape[1]
    prior, starts = (
        (case.prior or BernoulliGaussian()).mixture(count, n),
        np.cumsum([0, *map(len, case.matrices)]),
    )
    noise = np.full(count, case.noise) if case.prior else None
    data = UsersMeasurements(
        case.matrices, Gaussian(np.concatenate(case.measurements), starts, noise), prior.edges
    )
    with patch(
        "fusion.decoders.columns.with_statistics", side_effect=AssertionError("nothing is to be learned")
    ):
        return decoder.decode(Received(data, prior, bool(case.prior), support=case.support))


def task_of(matrices, signals, prior, noise=0.0, seed=0):
    rng = np.random.default_rng([seed, 1])
    measurements = [
        a @ x + noise**0.5 * rng.standard_normal(len(a)) for a, x in zip(matrices, signals, strict=True)
    ]
    for array in (*matrices, *measurements):
        array.flags.writeable = False
    return Case(matrices, measurements, prior, noise, signals != 0)


def draw(counts=(200, 200, 200), n=400, sparsity=0.1, noise=0.0, scale=1.0, norms=1.0, seed=0, **options):
    rng = np.random.default_rng(seed)
    signals = scale * rng.standard_normal((len(counts), n)) * (rng.random(n) < sparsity)
    matrices = [rng.standard_normal((m, n)) / m**0.5 * norms for m in counts]
    task = task_of(matrices, signals, BernoulliGaussian(sparsity, scale**2), noise * scale**2, seed)
    return replace(task, options=options), signals


def nmse_db(estimate, signals):
    return 10 * np.log10(np.square(estimate - signals).sum() / np.square(signals).sum() + 1e-30)


@every_decoder
@pytest.mark.parametrize(("noise", "limit"), [(0.0, -55), (1e-4, -24)])
def test_defaults_recover_the_signals(name, noise, limit):
    task, signals = draw(noise=noise)
    decoded = decode(name, task)
    assert decoded.status == "converged"
    assert nmse_db(decoded.signals, signals) < limit


@every_decoder
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_units_do_not_matter(name, scale):
    plain, scaled = (decode(name, draw(noise=1e-4, scale=factor)[0]) for factor in (1, scale))
    assert nmse_db(scaled.signals / scale, plain.signals) < -50
    assert scaled.rounds == pytest.approx(plain.rounds, rel=0.2)


@every_decoder
@pytest.mark.parametrize(("sparsity", "noise"), [(0.0, 0.0), (0.1, 0.0), (0.1, 1e-2)])
def test_zero_measurements_give_zeros(name, sparsity, noise):
    task, _ = draw(sparsity=sparsity, noise=noise)
    decoded = decode(name, replace(task, measurements=np.zeros((3, 200))))
    assert decoded.status == "converged"
    assert not decoded.signals.any()


@every_decoder
def test_a_silent_sensor_does_not_disturb_the_others(name):
    task, signals = draw(counts=(200, 0, 200))
    decoded = decode(name, replace(task, measurements=[*task.measurements[:2], np.zeros(200)]))
    assert not decoded.signals[1:].any()
    assert nmse_db(decoded.signals[0], signals[0]) < -55


@every_decoder
def test_unequal_and_zero_columns(name):
    norms = np.random.default_rng(1).permutation(np.geomspace(0.1, 10, 400))
    norms[::10] = 0
    task, signals = draw(norms=norms)
    decoded = decode(name, task)
    assert signals[:, ::10].any()
    assert not decoded.signals[:, ::10].any()
    assert nmse_db(decoded.signals, signals * (norms > 0)) < -30


@every_decoder
@pytest.mark.parametrize("sparsity", [0.1, 1.0])
def test_more_measurements_than_entries(name, sparsity):
    task, signals = draw(counts=(150, 120), n=60, sparsity=sparsity)
    assert nmse_db(decode(name, task).signals, signals) < -50


@every_decoder
@pytest.mark.parametrize("n", [1, 50])
@pytest.mark.parametrize("sparsity", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_one_measurement(name, n, sparsity, noise):
    task, signals = draw(counts=(1, 1), n=n, sparsity=sparsity, noise=noise)
    decoded = decode(name, task)
    left = [
        abs(y - a @ x)[0] for a, y, x in zip(task.matrices, task.measurements, decoded.signals, strict=True)
    ]
    size = np.abs(task.measurements).ravel()
    assert (left <= size * (1 + 1e-9)).all()
    # Some decoders take non-zeros that are out of reach for noise. They must then own up to the residual.
    must_fit = n == 1 or not sparsity or name in ("basis-pursuit", "oracle", "cosamp", "subspace-pursuit")
    if must_fit or decoded.status == "converged":
        assert decoded.status == "converged"
        assert (left <= 0.04 * size + 7 * noise**0.5).all()
    if n == 1 and not noise:
        assert decoded.signals == pytest.approx(signals, rel=0.03)


@every_decoder
@pytest.mark.parametrize("kind", ["zeros and ones", "condition 100", "equal columns"])
def test_awkward_matrices(name, kind):
    rng = np.random.default_rng(0)
    signals = rng.standard_normal((1, 200)) * (rng.random(200) < 0.05)
    matrix = rng.standard_normal((100, 200))
    if kind == "zeros and ones":
        matrix = (matrix > 0) * 1.0
    elif kind == "condition 100":
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        matrix = left * np.geomspace(1, 0.01, 100) @ right
    else:
        matrix[:, 100:] = matrix[:, :100]
    decoded = decode(name, task_of([matrix], signals, BernoulliGaussian(0.05)))
    error = decoded.signals - signals
    if kind == "equal columns":  # only the sum of two twins can be known
        error = np.tile(error[:, :100] + error[:, 100:], 2)
    assert nmse_db(signals + error, signals) < -30
    assert decoded.status == "converged"


@every_decoder
def test_a_fitted_prior_with_no_zero_component(name):
    rng = np.random.default_rng(0)
    sizes = rng.standard_t(3, (20, 1, 256)) / (1 + np.arange(256) / 4) ** 1.5
    windows = sizes * (1 + 0.3 * rng.standard_normal((20, 3, 256)))
    prior = fit_prior(windows[1:], np.array([0, 8, 32, 96, 256]))
    task = task_of(list(rng.standard_normal((3, 100, 256)) / 10), windows[0], prior)
    assert nmse_db(decode(name, task).signals, windows[0]) < -12


def test_omp_agrees_with_scikit_learn():
    task, _ = draw(counts=(100,), noise=1e-2, norms=np.geomspace(0.1, 10, 400), nonzeros=30)
    norms = np.linalg.norm(task.matrices[0], axis=0)
    expected = orthogonal_mp(task.matrices[0] / norms, task.measurements[0], n_nonzero_coefs=30) / norms
    decoded = decode("omp", replace(task, prior=None))
    np.testing.assert_allclose(decoded.signals[0], expected, atol=1e-9)


def test_somp_recovers_what_no_sensor_can_alone():
    task, signals = draw(counts=[70] * 12)
    assert nmse_db(decode("somp", task).signals, signals) < -100
    assert nmse_db(decode("omp", task).signals, signals) > -10


@pytest.mark.parametrize("name", ["omp", "somp", "cosamp", "subspace-pursuit"])
def test_nonzeros(name):
    task, _ = draw(noise=1e-2, nonzeros=17)
    signals = decode(name, replace(task, prior=None)).signals
    assert np.count_nonzero(signals, axis=1).tolist() == [17] * 3
    for counts, n in [((200,), 400), ((400,), 200)]:
        with pytest.raises(InputError, match="nonzeros = 201 is more than"):
            decode(name, draw(counts, n, nonzeros=201)[0])


@pytest.mark.parametrize("correlation", [0.0, 0.8, 1.0])
def test_oracle_is_the_gaussian_posterior_mean(correlation):
    task, signals = draw(counts=(5, 20, 30), n=40, sparsity=0.3)
    signals[0, np.flatnonzero(signals[0])[:2]] = 0
    task = task_of(task.matrices, signals, BernoulliGaussian(0.3, [1, 4, 9], correlation), noise=0.1)
    across = (correlation + (1 - correlation) * np.eye(3)) * np.outer([1, 2, 3], [1, 2, 3])
    covariance = np.kron(across, np.eye(40)) * np.outer(task.support, task.support)
    whole = np.vstack([np.kron(np.eye(3)[k], a) for k, a in enumerate(task.matrices)])
    dual = np.linalg.solve(whole @ covariance @ whole.T + 0.1 * np.eye(55), np.concatenate(task.measurements))
    np.testing.assert_allclose(decode("oracle", task).signals.ravel(), covariance @ whole.T @ dual, atol=1e-8)


def test_refusals():
    task, _ = draw(n=20)
    with pytest.raises(InputError, match="simulations only"):
        decode("oracle", replace(task, support=None))
    with pytest.raises(InputError, match=r"should be one of joint.*not 'laso'"):
        decode("laso", task)
    with pytest.raises(InputError, match="omp does not use penalty; it takes nonzeros"):
        decode("omp", replace(task, options={"penalty": 1}))
    with pytest.raises(InputError, match="one number, or 20"):
        decode("adaptive-pursuit", replace(task, options={"probabilities": [0.1, 0.2]}))


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": 0},
        {"penalty": float("nan")},
        {"penalty": "1"},
        {"ridge": -1},
        {"nonzeros": 2.5},
        {"nonzeros": True},
        {"nonnegative": "no"},
        {"probabilities": "beleif"},
        {"probabilities": [0.5, 1.5]},
        {"probabilities": 0.5, "penalty": 1},
        {"sigma": 1, "ridge": 0},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        csnet.Scenario(
            fusion={"decoder": "omp" if "nonzeros" in options else "adaptive-pursuit", "options": options}
        )


@pytest.mark.parametrize("name", [name for name in AT_ONCE if name != "oracle"])
def test_reconstruct_learns_what_the_defaults_need(name):
    task, signals = draw(noise=1e-4)
    assert nmse_db(csnet.reconstruct(task.matrices, task.measurements, decoder=name).signals, signals) < -24
