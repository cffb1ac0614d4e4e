"""Users' arrays on which AMP's family fails, however they are stored, and the check of every answer."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from cases import nmse_db, problem, waves
from scipy import fft, signal, sparse
from scipy.optimize import linprog
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import csnet
from csnet.commands import main
from fusion.decoders.table import DECODERS
from scenarios import array_search
from scenarios.script import Script

NAMES = [name for name, kind in DECODERS.items() if not kind.needs_support]
LAGS = (np.arange(0, 256, 2)[:, None] - np.arange(256)) / 3
COHERENT = {
    "blur": np.exp(-(LAGS**2) / 2),
    "ricker": (1 - LAGS**2) * np.exp(-(LAGS**2) / 2),
    "last dct rows": fft.dct(np.eye(256), axis=0, norm="ortho")[-100:],
}


def spikes(n, count, seed=0):
    random, x = np.random.default_rng([seed, 1]), np.zeros(n)
    x[random.permutation(n)[:count]] = random.standard_normal(count)
    return x


def error(matrix, x, *arguments, **settings):
    return nmse_db(csnet.reconstruct(matrix, matrix @ x, *arguments, **settings).signals, x)


@pytest.mark.parametrize("decoder", ["joint", "omp"])
def test_autoregressive_rows(decoder):
    matrix = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal((400, 1000)))
    assert error(matrix, spikes(1000, 20), decoder) < -80


@pytest.mark.parametrize("kind", COHERENT)
@pytest.mark.parametrize("seed", range(2))
def test_coherent_columns(kind, seed):
    matrix, x = COHERENT[kind], spikes(256, 8, seed)
    assert error(matrix, x) < max(error(matrix, x, "lasso"), -40) + 3
    pruned = csnet.reconstruct(matrix, matrix @ x, "cosamp")
    assert nmse_db(pruned.signals, x) < 6


@pytest.mark.parametrize(("m", "n", "count", "offset", "trials"), [(80, 200, 10, 10, 8), (10, 16, 3, 0, 40)])
def test_recovered_wherever_basis_pursuit_is(m, n, count, offset, trials):
    solved = 0
    for seed in range(trials):
        matrix, x = np.random.default_rng(seed).standard_normal((m, n)) + offset, spikes(n, count, seed)
        parts = linprog(np.ones(2 * n), A_eq=np.hstack([matrix, -matrix]), b_eq=matrix @ x).x
        if nmse_db(parts[:n] - parts[n:], x) < -60:
            solved += 1
            assert error(matrix, x) < -60, seed
    assert solved > 0.8 * trials


def vectors_only(matrix):
    def product(entries):
        return lambda vector: np.einsum("ij,j", entries, vector)

    return LinearOperator(matrix.shape, product(matrix), product(matrix.T), dtype=float)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.coo_matrix, aslinearoperator, vectors_only])
def test_storage_changes_nothing(form, monkeypatch):
    norms = np.random.default_rng(0).permutation(np.geomspace(0.1, 10, 400))
    (matrix,), (y,), x = problem(sensors=1, sparsity=0.05, noise=0, shape=lambda a: a * norms)
    assert np.array_equal(*(csnet.reconstruct(a, y).signals for a in (matrix, form(matrix))))
    # As if it were too large to be made an array, or factorised.
    for name in ("csnet.reconstruction.DIRECT_ENTRIES", "sensors.steps.linear.DIRECT_ENTRIES"):
        monkeypatch.setattr(name, 0)
    found = csnet.reconstruct(form(matrix), np.ma.masked_array(y, np.arange(200) == 7), step="vamp")
    assert found.status == "converged"
    assert nmse_db(found.signals, x) < -50


def test_equal_copies_are_one_matrix():
    matrices, measurements, signals = problem(sensors=6, correlation=0.95, shape=lambda a: a[[0] * 6])
    once, copies = (csnet.reconstruct(given, measurements).signals for given in (matrices[0], matrices))
    assert np.array_equal(once, copies)
    assert nmse_db(copies, signals) < -35


def test_measurements_in_columns_and_masked_ones():
    matrices, measurements, _ = problem(shape=lambda a: a[[0, 0, 0]])
    expected = csnet.reconstruct(matrices, measurements).signals
    for given in (matrices, matrices[0]):
        assert np.array_equal(csnet.reconstruct(given, measurements.T).signals, expected)
    measurements[1, :5] = 1e30, np.nan, 1e30, 1e30, 1e30
    masked = np.ma.masked_where(~(measurements < 1e9), measurements)
    kept = ([rows[0], rows[1][5:], rows[2]] for rows in (matrices, measurements))
    assert np.array_equal(csnet.reconstruct(matrices, masked).signals, csnet.reconstruct(*kept).signals)
    with pytest.raises(csnet.InputError, match="sensor 1's measurements are all masked"):
        csnet.reconstruct(matrices[0], np.ma.masked_all(200))


@pytest.mark.parametrize(
    ("adjoint", "cause"),
    [(None, "and its adjoint rmatvec"), (lambda r: np.resize(r, 400), "not the adjoint")],
)
def test_an_operator_takes_a_dot_test(adjoint, cause):
    (matrix,), (y,), _ = problem(sensors=1)
    with pytest.raises(csnet.InputError, match=f"sensor 1's matrix.*{cause}"):
        csnet.reconstruct(LinearOperator(matrix.shape, matrix.dot, adjoint, dtype=float), y)


def test_a_band_prior_with_column_power_gets_vector_amp():
    random, edges = np.random.default_rng(0), np.array([0, 4, 16, 64, 512])
    windows = fft.dct(waves(1, 512 * 20).reshape(20, 512) - 20, norm="ortho")
    variances = np.add.reduceat(np.mean(windows[1:] ** 2, axis=0), edges[:-1]) / np.diff(edges)
    prior = csnet.GaussianMixture(edges, np.ones((4, 1)), variances[None, :, None], np.zeros((1, 4, 1, 0)))
    matrix = random.standard_normal((100, 512)) * np.repeat([8, 4, 2, 0.5], np.diff(edges))
    found = csnet.reconstruct(matrix, matrix @ windows[0], prior=prior, noise_variance=0)
    spread = np.repeat(variances, np.diff(edges))[:, None] * matrix.T
    wiener = spread @ np.linalg.solve(matrix @ spread, matrix @ windows[0])
    assert found.method == "vamp"
    assert nmse_db(found.signals, windows[0]) < nmse_db(wiener, windows[0]) + 0.1


@pytest.mark.parametrize("decoder", NAMES)
@pytest.mark.sampled
def test_no_decoder_explains_more_noise_than_is_stated(decoder):
    matrices, measurements, _ = problem(sensors=1, n=20, m=120, sparsity=0.3, noise=1e-2)
    assert csnet.reconstruct(matrices, measurements, decoder, noise_variance=1e-2).status == "converged"
    assert csnet.reconstruct(matrices, measurements, decoder, noise_variance=1e-6).status != "converged"


@pytest.mark.slow
def test_a_noise_variance_that_is_too_small_is_reported_and_spoils_nothing():
    matrices, measurements, signals = problem(sensors=1, noise=1e-2)
    right, wrong = (csnet.reconstruct(matrices, measurements, noise_variance=level) for level in (1e-2, 1e-5))
    assert (right.status, wrong.status) == ("converged", "unexplained")
    assert nmse_db(wrong.signals, signals) < nmse_db(right.signals, signals) + 1


def test_own_decoders_and_chosen_residuals_are_checked_too():
    matrices, measurements, signals = problem()
    for answer, status in [
        (signals, "converged"),
        (0 * signals, "unexplained"),
        (signals / 2, "unexplained"),
    ]:
        assert csnet.reconstruct(matrices, measurements, lambda data, x=answer: x).status == status
    assert csnet.reconstruct(matrices, measurements, denoiser=lambda pseudo, variance: 0 * pseudo).failed
    assert csnet.reconstruct(matrices, measurements, "omp", nonzeros=2).status == "converged"
    assert csnet.reconstruct(matrices, measurements, "lasso", penalty=1.0).status == "converged"


def test_statistics_of_a_failed_pass_are_not_reused():
    def spy(data):
        assert not data.noise_variance.any()
        assert data.prior.energy[0] * 20 == pytest.approx(y @ y / np.mean(matrix**2) / 120, rel=0.01)
        return np.zeros((1, 20))

    # Pure noise, which is said to be none.
    random = np.random.default_rng(0)
    matrix, y = random.standard_normal((120, 20)), random.standard_normal(120)
    assert csnet.reconstruct(matrix, y, noise_variance=0).failed
    assert csnet.reconstruct(matrix, y, spy, noise_variance=0).failed


@pytest.mark.slow
def test_the_command_names_the_method_and_exits_with_1_without_an_answer(tmp_path, monkeypatch, capsys):
    def command(matrix, y, *options):
        np.savez(tmp_path / "data.npz", A=matrix, y=y)
        monkeypatch.setattr(sys, "argv", ["csnet", "reconstruct", str(tmp_path / "data.npz"), *options])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    blur = COHERENT["blur"]
    code, out, _ = command(blur, blur @ spikes(256, 8))
    assert (code, "by support search" in out) == (0, True)
    noise = np.random.default_rng(0).standard_normal(256)
    code, out, err = command(blur.T, noise, "--noise-variance", "0", "--json", "--out", str(tmp_path / "out"))
    assert (code, json.loads(out)["status"], "no answer" in err) == (1, "unexplained", True)
    assert not list(tmp_path.glob("out/*.npz"))


@pytest.mark.slow
def test_the_search_in_quick_mode(tmp_path):
    array_search.main(Script(tmp_path, quick=True))
    total = pd.read_csv(tmp_path / "array_search.csv").set_index("family").loc["all"]
    assert total["behind"] <= 5 < total["ahead"]  # six of 117 would refute 2%, at p < 0.05
    assert total["falsely_converged"] == 0
    assert total["not_converged"] <= 1
    assert pd.read_csv(tmp_path / "array_problems.csv")["default_db"].median() < -35


def test_the_finishing_solve_takes_no_column_twice():
    assert not array_search.trial(5, 831)["falsely_converged"]
