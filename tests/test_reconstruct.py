"""`csnet.reconstruct` with the decoders that run in rounds, on easy and on hard inputs."""

import numpy as np
import pytest
from cases import nmse_db, problem
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import Lasso

import csnet

DECODERS = ["joint", "individual", "sequential", "soft-threshold", "group-threshold"]
KNOWN = {"prior": csnet.BernoulliGaussian(0.1), "noise_variance": 1e-4}
both_ways = pytest.mark.parametrize("settings", [KNOWN, {}], ids=["known", "learned"])


def ill_conditioned(matrices):
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    values = np.geomspace(1, 0.01, matrices.shape[1])
    return left * values * (matrices.shape[2] / (values @ values)) ** 0.5 @ right


@both_ways
def test_joint_is_as_good_as_least_squares_on_the_true_support(settings):
    matrices, measurements, signals = problem()
    bound, support = np.zeros_like(signals), signals[0] != 0
    bound[:, support] = [
        np.linalg.lstsq(a[:, support], y)[0] for a, y in zip(matrices, measurements, strict=True)
    ]
    result = csnet.reconstruct(matrices, measurements, **settings)
    assert result.status == "converged"
    assert nmse_db(result.signals, signals) < nmse_db(bound, signals) + 0.3


def test_learning_is_within_half_a_decibel_and_finds_the_statistics():
    matrices, _, signals = problem(n=4000, m=900, correlation=0.8)
    noise = np.array([1e-4, 1e-3, 3e-3])
    measurements = np.einsum("kmn,kn->km", matrices, signals)
    measurements += np.random.default_rng(1).normal(0, noise[:, None] ** 0.5, measurements.shape)
    told = csnet.reconstruct(
        matrices, measurements, prior=csnet.BernoulliGaussian(0.1, 1, 0.8), noise_variance=noise
    )
    learned = csnet.reconstruct(matrices, measurements)
    assert nmse_db(learned.signals, signals) < nmse_db(told.signals, signals) + 0.5
    assert learned.noise_variance == pytest.approx(noise, rel=0.2)
    assert learned.prior.sparsity[0] == pytest.approx(np.mean(signals[0] != 0), rel=0.03)
    loadings = learned.prior.factors[:, 0, 0]
    covariance = loadings @ loadings.T + np.diag(learned.prior.variances[:, 0, 0])
    assert covariance == pytest.approx(np.cov(signals[:, signals[0] != 0]), abs=0.05)


def test_large_noiseless_problems_go_past_the_16_bit_start():
    matrices, measurements, signals = problem(sensors=2, n=2400, m=1000, noise=0)
    assert nmse_db(csnet.reconstruct(matrices, measurements).signals, signals) < -95


def test_soft_thresholding_ends_at_the_lasso_solution():
    matrices, measurements, _ = problem(
        sensors=1, noise=1e-2, shape=lambda a: a / np.linalg.norm(a, axis=1)[:, None]
    )
    (a,), (y,) = matrices, measurements
    (x,) = csnet.reconstruct(a, y, "soft-threshold", **KNOWN, tolerance=0).signals
    residual, spare = y - a @ x, 1 - np.count_nonzero(x) / len(y)
    threshold = csnet.theory.minimax_threshold(0.1) * np.sqrt(np.mean(residual**2)) / spare
    lasso = Lasso(alpha=threshold * spare / len(y), fit_intercept=False, tol=1e-12, max_iter=10**5).fit(a, y)
    assert x == pytest.approx(lasso.coef_, abs=1e-3)


def test_group_thresholding_ends_at_a_group_lasso_solution():
    matrices, measurements, _ = problem(noise=1e-2, shape=lambda a: a / np.linalg.norm(a, axis=1)[:, None])
    x = csnet.reconstruct(matrices, measurements, "group-threshold", **KNOWN, tolerance=0).signals
    residuals = measurements - np.einsum("kmn,kn->km", matrices, x)
    # The penalty is on the signals in units of each sensor's own noise, which is 1 / (1 - b) of its residual.
    scale = np.linalg.norm(residuals, axis=1, keepdims=True) / 200**0.5
    gradient, used = np.einsum("kmn,km->kn", matrices, residuals) / scale, x.any(axis=0)
    norms = np.linalg.norm(gradient, axis=0)
    assert norms[used] == pytest.approx(csnet.theory.minimax_threshold(0.1, 3), rel=1e-3)
    assert norms[~used].max() <= norms[used].max()
    ratios = x[:, used] / gradient[:, used]
    assert (ratios > 0).all()
    assert np.median(ratios / ratios[0], axis=1)[:, None] * ratios[0] == pytest.approx(
        ratios, rel=0.02, abs=1e-3
    )


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_units_do_not_matter(decoder, scale):
    matrices, measurements, signals = problem()
    plain, scaled = (csnet.reconstruct(matrices, measurements * factor, decoder) for factor in (1, scale))
    assert nmse_db(plain.signals, signals) < -24
    assert nmse_db(scaled.signals / scale, signals) == pytest.approx(
        nmse_db(plain.signals, signals), abs=0.01
    )
    assert abs(scaled.rounds - plain.rounds) <= 1


@both_ways
@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("shape", [None, ill_conditioned])
def test_zero_measurements_give_zeros(decoder, settings, shape):
    result = csnet.reconstruct(problem(shape=shape)[0], np.zeros((3, 200)), decoder, **settings)
    assert result.status == "converged"
    assert not result.signals.any()


@pytest.mark.parametrize(
    ("changes", "reached"),
    [
        ({"sensors": 1}, -30),
        ({"m": 600}, -35),
        ({"sparsity": 1}, -2),
        ({"sparsity": 1, "m": 600}, -30),
        ({"n": 1, "m": 3, "sparsity": 1}, -20),
    ],
)
@pytest.mark.parametrize("learn", [False, True])
def test_natural_limits(changes, reached, learn):
    matrices, measurements, signals = problem(**changes)
    prior = None if learn else csnet.BernoulliGaussian(changes.get("sparsity", 0.1))
    assert nmse_db(csnet.reconstruct(matrices, measurements, prior=prior).signals, signals) < reached


@pytest.mark.parametrize("prior", [None, csnet.BernoulliGaussian(0.1)])
def test_the_natural_limit_of_one_measurement(prior):
    """It says next to nothing of the signal, but the answer must agree with it, and invent little."""
    matrices, measurements, signals = problem(m=1)
    found = csnet.reconstruct(matrices, measurements, prior=prior, noise_variance=1e-4)
    assert np.einsum("kmn,kn->km", matrices, found.signals) == pytest.approx(measurements, rel=0.05)
    assert nmse_db(found.signals, signals) < 0.2


def test_a_prior_of_sparsity_zero_gives_zeros():
    assert abs(csnet.reconstruct(*problem()[:2], prior=csnet.BernoulliGaussian(0)).signals).max() < 1e-30


@both_ways
@pytest.mark.parametrize("decoder", DECODERS)
def test_unequal_and_zero_columns(decoder, settings):
    norms = np.append(0, np.random.default_rng(0).permutation(np.geomspace(0.1, 10, 399)))
    matrices, measurements, signals = problem(shape=lambda a: a * norms)
    result = csnet.reconstruct(matrices, measurements, decoder, **settings)
    assert not result.signals[:, 0].any()
    assert nmse_db(result.signals * norms, signals * norms) < -30


@both_ways
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shape", [ill_conditioned, lambda a: (a > 0) * 1], ids=["condition 100", "zeros and ones"]
)
@pytest.mark.sampled
def test_matrices_that_break_amp_are_recovered(shape, seed, settings):
    matrices, measurements, signals = problem(seed, shape=shape)
    result = csnet.reconstruct(matrices, measurements, **settings)
    assert result.status == "converged"
    assert nmse_db(result.signals, signals) < -30
    forced = csnet.reconstruct(matrices, measurements, **settings, step="amp")
    assert forced.status == "diverged"
    assert np.isfinite(forced.signals).all()


@pytest.mark.parametrize("wrong", [(0.3, 1), (0.033, 1), (0.1, 100), (0.1, 0.01)])
@pytest.mark.sampled
def test_learning_mends_a_wrong_prior(wrong):
    matrices, measurements, signals = problem()
    prior, right = csnet.BernoulliGaussian(*wrong), csnet.reconstruct(matrices, measurements, **KNOWN)
    assert np.isfinite(csnet.reconstruct(matrices, measurements, prior=prior).signals).all()
    mended = csnet.reconstruct(matrices, measurements, prior=prior, learn=True)
    assert nmse_db(mended.signals, signals) < nmse_db(right.signals, signals) + 0.2


def frozen(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "form", [frozen, np.asfortranarray, lambda a: a.astype(np.int64), np.float32, np.ndarray.tolist]
)
def test_the_form_of_an_array_does_not_matter(form):
    matrices, measurements, _ = problem(shape=lambda a: np.rint(100 * a))
    measurements = np.rint(measurements)
    given = form(matrices), form(measurements)
    assert csnet.reconstruct(*given).signals == pytest.approx(
        csnet.reconstruct(matrices, measurements).signals
    )
    assert np.array_equal(given[0], matrices)
    assert np.array_equal(given[1], measurements)


@pytest.mark.parametrize("form", [aslinearoperator, sparse.csr_array])
@pytest.mark.parametrize("m", [200, 1100])
@pytest.mark.sampled
def test_operators_and_sparse_matrices(form, m):
    matrices, measurements, signals = problem(
        sensors=2, n=2 * m, m=m, shape=lambda a: a * (abs(a) > 2 / m**0.5) * 2
    )
    assert nmse_db(csnet.reconstruct([form(a) for a in matrices], measurements).signals, signals) < -35


def test_one_matrix_for_all_sensors_and_sensors_of_unequal_size():
    matrices, measurements, signals = problem(correlation=0.99, shape=lambda a: a[[0, 0, 0]])
    assert nmse_db(csnet.reconstruct(matrices[0], measurements).signals, signals) < -35
    matrices, measurements, signals = problem(noise=0)
    ragged = [[rows[k][:m] for k, m in enumerate((200, 70, 90))] for rows in (matrices, measurements)]
    assert nmse_db(csnet.reconstruct(*ragged).signals, signals) < -80


@pytest.mark.parametrize("decoder", ["joint", "omp"])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("part", [0, 1])
def test_bad_values_are_refused_naming_the_sensor(decoder, value, cause, part):
    arrays = [list(array) for array in problem()[:2]]
    arrays[part][1] = arrays[part][1].astype(type(value))
    arrays[part][1].flat[5] = value
    with pytest.raises(csnet.InputError, match=f"sensor 2.*{cause}"):
        csnet.reconstruct(*arrays, decoder)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda a, y: ((a[:2], y), {}), "2 matrices but 3"),
        (lambda a, y: ((a, y[:, 1:]), {}), "sensor 1's matrix has shape"),
        (lambda a, y: (([], []), {}), "expected a list"),
        (lambda a, y: ((a, y), {"noise_variance": -1}), "noise_variance"),
        (lambda a, y: ((a, y), {"decoder": "magic"}), "should be one of joint"),
        (lambda a, y: ((a, y), {"dampin": 1}), "did you mean damping"),
        (lambda a, y: ((a, y), {"penalty": 1}), "joint does not use penalty"),
        (lambda a, y: ((a, y), {"prior": 0.1}), "BernoulliGaussian"),
    ],
)
def test_mistakes_are_named(spoil, cause):
    arguments, settings = spoil(*problem()[:2])
    with pytest.raises(csnet.InputError, match=cause):
        csnet.reconstruct(*arguments, **settings)


@both_ways
def test_stopping_as_the_changes_halve_spares_rounds_and_costs_no_accuracy(settings):
    matrices, measurements, signals = problem(n=2000, m=800)
    usual, strict = (csnet.reconstruct(matrices, measurements, **settings, tolerance=t) for t in (1e-3, 1e-6))
    assert nmse_db(usual.signals, signals) < nmse_db(strict.signals, signals) + 0.1 < -35
    assert usual.rounds < strict.rounds
