from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import nnls
from test_decoders import decode, draw, nmse_db

from fusion.decoders.stepwise import Search
from fusion.decoders.systems import System
from scenarios.poster_table import PUBLISHED, trials


class Tiny:
    """A problem small enough to solve afresh for every support."""

    def __init__(self, seed, nonnegative):
        rng = np.random.default_rng(seed)
        matrix, y = rng.standard_normal((7, 10)) * rng.uniform(0.1, 10, 10), rng.standard_normal(7)
        ridges, self.costs = rng.uniform(0.001, 0.3, 10), np.maximum(rng.uniform(-0.1, 0.6, 10), 0)
        self.stacked = np.vstack([matrix / np.linalg.norm(matrix, axis=0), np.diag(ridges**0.5)])
        self.target, self.nonnegative = np.append(y, np.zeros(10)), nonnegative
        self.search = Search(System(0, matrix, y), ridges, self.costs, nonnegative)
        self.search.begin(rng.permutation(10)[: rng.integers(7)])

    def brute_force(self, support):
        support, amplitudes = sorted(support), np.zeros(10)
        if support:
            solve = nnls if self.nonnegative else np.linalg.lstsq
            amplitudes[support] = solve(self.stacked[:, support], self.target)[0]
        return np.square(self.target - self.stacked @ amplitudes).sum() + self.costs[
            support
        ].sum(), amplitudes


@given(st.integers(0, 10**6), st.booleans())
def test_every_step_against_brute_force(seed, nonnegative):
    tiny = Tiny(seed, nonnegative)
    search, promised = tiny.search, np.inf
    for _ in range(100):
        chosen, changes = set(search.chosen), search.changes()
        cost, amplitudes = tiny.brute_force(chosen)
        assert cost <= promised + 1e-10
        np.testing.assert_allclose(search.amplitudes, amplitudes, atol=1e-9)
        upper, columns = (
            np.triu(search.factor.upper[: len(chosen), : len(chosen)]),
            tiny.stacked[:, search.chosen],
        )
        np.testing.assert_allclose(upper.T @ upper, columns.T @ columns, atol=1e-12)

        true = np.array([tiny.brute_force(chosen ^ {i})[0] - cost for i in range(10)])
        squares, pulls = (
            np.square(tiny.stacked).sum(axis=0),
            (tiny.target - tiny.stacked @ amplitudes) @ tiny.stacked,
        )
        insertions = tiny.costs - (np.maximum(pulls, 0) if nonnegative else pulls) ** 2 / squares
        published = np.where(
            np.isin(range(10), search.chosen), squares * amplitudes**2 - tiny.costs, insertions
        )
        assert (true <= published + 1e-10).all()
        allowed = np.isfinite(changes)
        assert allowed.all() or len(chosen) == len(search.factor.chosen)
        np.testing.assert_allclose(changes[allowed], (published if nonnegative else true)[allowed], atol=1e-9)

        if not search.step():
            assert changes.min() > -1e-10
            return
        assert changes.min() < 0
        promised = cost + changes.min()
    pytest.fail("the search did not end")


def test_sigma_gives_the_published_cost():
    task, _ = draw(noise=1e-3, sigma=0.018, ridge=2e-4, probabilities=0.47)
    task = replace(task, prior=None)
    direct = replace(task, options={"penalty": 8.296e-4, "ridge": 2e-4})
    np.testing.assert_allclose(
        decode("adaptive-pursuit", task).signals, decode("adaptive-pursuit", direct).signals, atol=1e-9
    )


def test_probabilities_of_zero_and_one_are_obeyed():
    probabilities = np.repeat([0, 1, 0.1], [50, 50, 300])
    task, signals = draw(noise=1e-3, probabilities=probabilities)
    estimates = decode("adaptive-pursuit", task).signals
    assert signals[:, :50].any()
    assert not estimates[:, :50].any()
    assert estimates[:, 50:100].all()


@pytest.mark.slow
def test_the_belief_lets_a_sensor_do_with_fewer_measurements():
    task, signals = draw(counts=[70] * 8, noise=1e-4)
    informed = replace(task, options={"probabilities": "belief"})
    assert nmse_db(decode("adaptive-pursuit", informed).signals, signals) < -25
    assert nmse_db(decode("adaptive-pursuit", task).signals, signals) > -10


@pytest.mark.slow
def test_the_posters_setting():
    signed = trials(300, {"published": PUBLISHED}, nonnegative=False)
    assert signed["mse"].median() <= 8.5e-5
    assert signed["support_match"].median() >= 96.5
    assert signed["cost"].median() <= 0.10
    assert signed["mse"].max() < 5e-4


@pytest.mark.slow
def test_the_posters_nonnegative_setting():
    assert trials(300, {"published": PUBLISHED}, nonnegative=True)["support_match"].mean() >= 98.5


@given(st.integers(0, 10**6), st.integers(1, 60), st.sampled_from([0.0, 1e-4, 1.0]), st.floats(0, 1))
def test_nonnegative_estimates_whatever_the_signal(seed, m, noise, sparsity):
    task, _ = draw((m,), 40, sparsity, noise, seed=seed, nonnegative=True)
    decoded = decode("adaptive-pursuit", task)
    y = task.measurements[0]
    left = np.mean((y - task.matrices[0] @ decoded.signals[0]) ** 2)
    # Negative entries leave a residual, which the status must own up to.
    assert decoded.status in (["converged"] if left <= 4 * noise else ["converged", "unexplained"])
    assert decoded.status == "unexplained" or left <= 50 * noise + 1e-3 * np.mean(y**2)
    assert decoded.signals.min() >= 0
    assert np.linalg.norm(y - task.matrices[0] @ decoded.signals[0]) <= np.linalg.norm(y) * (1 + 1e-9)
