"""The convex decoders meet their optimality conditions."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import linprog
from sklearn.linear_model import ElasticNet
from test_decoders import decode, draw

NORMS = np.geomspace(0.1, 10, 60)
seeds, penalties = st.integers(0, 10**6), st.floats(0.01, 3)


def solved(name, task):
    """Amplitudes of the unit columns, and those columns' correlations with the residual."""
    decoded = decode(name, task)
    assert decoded.status == "converged"
    norms = np.array([np.linalg.norm(a, axis=0) for a in task.matrices])
    pulls = [
        (y - a @ x) @ a for a, y, x in zip(task.matrices, task.measurements, decoded.signals, strict=True)
    ]
    return decoded.signals * norms, np.array(pulls) / norms


@given(seeds, penalties, st.sampled_from([None, 0.0, 0.3]), st.booleans())
def test_lasso_and_elastic_net(seed, penalty, ridge, nonnegative):
    options = {"penalty": penalty, "ridge": ridge, "nonnegative": nonnegative}
    task, _ = draw((30,), 60, 0.15, noise=1e-2, norms=NORMS, seed=seed, **options)
    amplitudes, pulls = solved("lasso" if ridge is None else "elastic-net", task)
    pulls, active = (pulls - (ridge or 0) * amplitudes) / penalty, amplitudes != 0
    np.testing.assert_allclose(pulls[active], np.sign(amplitudes[active]), atol=0.01)
    assert (pulls if nonnegative else abs(pulls)).max() < 1.01
    assert not nonnegative or amplitudes.min() >= 0


@pytest.mark.parametrize("nonnegative", [False, True])
def test_elastic_net_agrees_with_scikit_learn(nonnegative):
    task, _ = draw((30,), 60, 0.15, noise=1e-2, norms=NORMS, penalty=0.2, ridge=0.1, nonnegative=nonnegative)
    unit = task.matrices[0] / np.linalg.norm(task.matrices[0], axis=0)
    library = ElasticNet(0.3 / 30, l1_ratio=2 / 3, fit_intercept=False, positive=nonnegative, tol=1e-12)
    expected = library.fit(unit, task.measurements[0]).coef_
    np.testing.assert_allclose(solved("elastic-net", task)[0][0], expected, atol=2e-3)


@given(seeds, penalties)
def test_group_lasso(seed, penalty):
    task, _ = draw((10, 20, 30), 60, 0.15, noise=1e-2, norms=NORMS, seed=seed, penalty=penalty)
    amplitudes, pulls = solved("group-lasso", task)
    sizes = np.linalg.norm(amplitudes, axis=0)
    active = sizes > 0
    np.testing.assert_allclose(pulls[:, active] / penalty, amplitudes[:, active] / sizes[active], atol=0.01)
    assert np.linalg.norm(pulls, axis=0).max() < 1.01 * penalty


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sparsity", [0.1, 0.5])
def test_basis_pursuit_agrees_with_linear_programming(seed, sparsity):
    task, _ = draw((30,), 60, sparsity, norms=NORMS, seed=seed)
    amplitudes, _ = solved("basis-pursuit", task)
    unit, y = task.matrices[0] / np.linalg.norm(task.matrices[0], axis=0), task.measurements[0]
    best = linprog(np.ones(120), A_eq=np.hstack([unit, -unit]), b_eq=y)
    assert abs(amplitudes).sum() == pytest.approx(best.fun, rel=1e-3)
    assert np.linalg.norm(y - unit @ amplitudes[0]) < 1e-4 * np.linalg.norm(y)


@pytest.mark.parametrize("seed", range(5))
def test_basis_pursuit_with_noise_meets_its_dual_bound(seed):
    task, _ = draw((30,), 60, 0.15, noise=1e-2, norms=NORMS, seed=seed)
    amplitudes, pulls = solved("basis-pursuit", task)
    unit, y = task.matrices[0] / np.linalg.norm(task.matrices[0], axis=0), task.measurements[0]
    residual = y - unit @ amplitudes[0]
    assert residual @ residual == pytest.approx(30 * 1e-2, rel=0.01)
    bound = (y @ residual - 0.3**0.5 * np.linalg.norm(residual)) / abs(pulls).max()
    assert abs(amplitudes).sum() == pytest.approx(bound, rel=0.01)


def test_basis_pursuit_with_little_noise_and_too_few_measurements():
    task, _ = draw((100,), 300, 0.5, noise=1e-8)
    amplitudes, pulls = solved("basis-pursuit", task)
    unit = task.matrices[0] / np.linalg.norm(task.matrices[0], axis=0)
    assert np.square(task.measurements[0] - unit @ amplitudes[0]).sum() == pytest.approx(1e-6, rel=0.01)
    active = amplitudes != 0
    np.testing.assert_allclose(pulls[active] / abs(pulls).max(), np.sign(amplitudes[active]), atol=0.01)
