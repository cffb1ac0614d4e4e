import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.linear_model import orthogonal_mp

import csnet
from fusion.dictionaries.coding import least_squares, pursue, unit_rows
from fusion.dictionaries.newton import curved_hessian, tangent, turn
from fusion.dictionaries.objective import Objective, Point
from fusion.dictionaries.patterns import Pattern
from fusion.dictionaries.updates import ksvd, mod
from scenarios.dictionary_updates import trial

seeds = st.integers(0, 2**32 - 1)


def problem(seed):
    """Samples, coherent atoms, and a mask with from none to four atoms a sample."""
    random = np.random.default_rng(seed)
    mask = random.random((40, 9)).argsort(axis=1) < random.integers(0, 5, (40, 1))
    return random.standard_normal((40, 6)), unit_rows(random.standard_normal((9, 6)) + 0.7), mask


@given(seeds)
def test_pursuit_matches_scikit_learn(seed):
    samples, atoms, _ = problem(seed)
    expected = orthogonal_mp(atoms.T, samples.T, n_nonzero_coefs=4).T
    np.testing.assert_allclose(pursue(samples, atoms, 4).codes(), expected, atol=1e-8)


def test_pursuit_stops_at_the_tolerance():
    samples = np.array([[3.0, 2, 1], [0.5, 0, 0], [0, 0, 0]])
    assert pursue(samples, np.eye(3), 3, tolerance=1.5).codes().tolist() == [[3, 2, 0], [0, 0, 0], [0, 0, 0]]


@given(seeds)
def test_condition_number_is_the_largest_over_the_samples(seed):
    _, atoms, mask = problem(seed)
    expected = max(np.linalg.cond(atoms[used]) for used in mask if used.any())
    assert Pattern.from_mask(mask).condition(atoms) == pytest.approx(expected)


def test_a_repeated_atom_gives_finite_codes_and_a_huge_condition_number():
    atoms, pattern = np.eye(3)[[0, 0, 1]], Pattern.from_mask(np.array([[1, 1, 1], [1, 0, 1]], bool))
    coding = least_squares(np.ones((2, 3)), atoms, pattern)
    np.testing.assert_allclose(coding.residuals, [[0, 0, 1]] * 2)
    assert 1e6 < pattern.condition(atoms) < np.inf


@given(seeds, st.sampled_from([0.0, 0.1]), st.sampled_from([0.0, 0.7]))
def test_cost_and_derivatives(seed, ridge, smoothing):
    samples, atoms, mask = problem(seed)
    objective = Objective(samples, Pattern.from_mask(mask), ridge, smoothing)
    point, cost = Point(objective, atoms), 0.0
    assert bool(point.fading) == bool(smoothing)
    for sample, used in zip(samples, mask, strict=True):
        stacked = np.vstack([atoms[used].T, np.sqrt(ridge) * np.eye(used.sum())])
        padded = np.r_[sample, np.zeros(used.sum())]
        least = np.linalg.svd(atoms[used], compute_uv=False).min(initial=1)
        t = np.clip((least - smoothing / 200) / (smoothing * 199 / 200), 0, 1) if smoothing else 1
        error = np.square(padded - stacked @ np.linalg.lstsq(stacked, padded)[0]).sum()
        cost += error * (6 * t**5 - 15 * t**4 + 10 * t**3)
    assert point.cost == pytest.approx(cost)

    direction, h = tangent(atoms, np.random.default_rng([seed, 1]).standard_normal(atoms.shape)), 1e-6
    ahead, behind = (Point(objective, atoms + step * direction) for step in (h, -h))
    assert np.vdot(point.gradient, direction) == pytest.approx((ahead.cost - behind.cost) / (2 * h), rel=1e-5)
    change = (ahead.gradient - behind.gradient) / (2 * h)
    np.testing.assert_allclose(point.hessian(direction), change, atol=1e-6 * np.abs(change).max())

    ahead, behind = (Point(objective, turn(atoms, step * direction)) for step in (1e-4, -1e-4))
    bend = (ahead.cost - 2 * point.cost + behind.cost) / 1e-8
    assert np.vdot(direction, curved_hessian(point, direction)) == pytest.approx(bend, rel=1e-3)


def test_mod_is_least_squares():
    samples, atoms, _ = problem(0)
    coding = pursue(samples, atoms, 3)
    np.testing.assert_allclose(mod(coding), unit_rows(np.linalg.lstsq(coding.codes(), samples)[0]), atol=1e-8)


def test_ksvd_takes_the_leading_singular_vectors_in_turn():
    _, atoms, mask = problem(0)
    random = np.random.default_rng(1)
    samples = (mask * random.standard_normal(mask.shape)) @ (
        atoms + 0.05 * random.standard_normal(atoms.shape)
    )
    coding = least_squares(samples, atoms, Pattern.from_mask(mask))
    codes, expected = coding.codes(), atoms.copy()
    for index, users in enumerate(mask.T):
        codes[:, index] = 0
        left, values, right = np.linalg.svd((samples - codes @ expected)[users])
        expected[index], codes[users, index] = right[0], left[:, 0] * values[0]
    np.testing.assert_allclose(np.abs((ksvd(coding) * expected).sum(axis=1)), 1, atol=1e-8)


def singular_example(method, epsilon):
    samples = [[1, 0, 0, 0], [0, 1, 0, 0], [0.7, 0.7, -0.1, -0.1], [0, 0, 1, 1]]
    side = np.sqrt(1 - epsilon**2)
    start = [[1, 0, 0, 0], [0, 1, 0, 0], [side, side, epsilon, epsilon]]
    return csnet.learn_dictionary(samples, 3, 3, method, [*np.eye(3), np.ones(3)], start=start)


@pytest.mark.parametrize("method", ["mod", "ksvd"])
def test_mod_and_ksvd_stall_near_the_singular_dictionary(method):
    learned = singular_example(method, 0.3)
    assert learned.errors[-1] > 1e-3
    assert learned.conditions[-1] > 100


@pytest.mark.parametrize("epsilon", [0.05, 0.1, 0.3, 0.5, 0.9])
def test_smoothed_simco_passes_the_singular_dictionary(epsilon):
    atom = singular_example("smoothed-simco", epsilon).dictionary[2]
    assert atom[2] * np.sign(atom[0]) * np.sqrt(2) == pytest.approx(-0.14142, abs=1e-5)


@pytest.mark.parametrize("method", ["regularized-simco", "smoothed-simco"])
@pytest.mark.slow
def test_simco_fits_66_samples_on_a_known_pattern(method):
    assert sum(trial(method, 66, 0.0, seed, 1000).errors[-1] <= 1e-6 for seed in range(10)) >= 9
