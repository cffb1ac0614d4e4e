"""The pieces of a round, each against dense linear algebra."""

from statistics import NormalDist

import numpy as np
import pytest
import pywt
from hypothesis import given, strategies as st
from scipy import stats
from scipy.special import softmax

from sensors.bases import named_basis
from sensors.messages import Evidence
from sensors.operators import generator
from sensors.operators.base import Operator
from sensors.operators.ensemble import KINDS, Ensemble
from sensors.operators.lazy import LazyGaussian
from sensors.operators.stored import Stored
from sensors.operators.users import taken_in
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import evidence, layout_of, pool, posterior
from sensors.streams import Streams

seeds = st.integers(0, 2**32)


@given(seeds, st.integers(1, 4), st.integers(1, 3), st.integers(0, 2))
def test_summed_evidence_gives_the_exact_posterior(seed, sensors, components, rank):
    random, edges = np.random.default_rng(seed), np.array([0, 2, 5])
    weights = random.dirichlet(np.ones(components + 1), 2)[:, :-1].copy()
    own, factors = random.random((sensors, 2, components)), random.normal(size=(sensors, 2, components, rank))
    groups, z, precision = (
        VarianceGroups.of_bands(edges),
        random.normal(size=(sensors, 5)),
        0.2 + 5 * random.random((sensors, 2)),
    )
    centres = random.normal(size=own.shape) * random.integers(2)
    layout = layout_of(GaussianMixture(edges, weights, own, factors, centres), groups)
    total = Evidence(*(part.sum(axis=0) for part in evidence(layout, z, precision, np.arange(sensors))[:3]))
    mean, variance = posterior(layout, z, precision, pool(total, weights, groups), np.arange(sensors))

    for i, band in enumerate([0, 0, 1, 1, 1]):
        noise = np.diag(1 / precision[:, band])
        priors = [
            np.diag(own[:, band, c]) + factors[:, band, c] @ factors[:, band, c].T for c in range(components)
        ]
        priors.append(0 * noise)
        middles = [*centres[:, band].T, np.zeros(sensors)]
        likelihoods = [
            stats.multivariate_normal(middle, prior + noise).logpdf(z[:, i])
            for middle, prior in zip(middles, priors, strict=True)
        ]
        chance = softmax(np.log([*weights[band], 1 - weights[band].sum()]) + likelihoods)
        filters = [prior @ np.linalg.inv(prior + noise) for prior in priors]
        means = np.array(
            [middle + gain @ (z[:, i] - middle) for middle, gain in zip(middles, filters, strict=True)]
        )
        assert mean[:, i] == pytest.approx(chance @ means, abs=1e-10)
        variance[:, band] -= (
            chance @ (means**2 + [np.diag(gain @ noise) for gain in filters]) - mean[:, i] ** 2
        )
    assert variance == pytest.approx(0, abs=1e-10)


@given(seeds, st.lists(st.integers(1, 20), min_size=1, max_size=4), st.integers(1, 40))
def test_one_pass_gives_both_products(seed, counts, n):
    random, starts = np.random.default_rng(seed), np.cumsum([0, *counts])
    matrix, x = random.standard_normal((starts[-1], n), np.float32), random.normal(size=(len(counts), n))
    before = random.normal(size=starts[-1])
    stored, back, active = Stored(matrix, starts), np.zeros_like(x), np.arange(0, len(counts), 2)
    residual, back[active] = stored.fused(x[active], before.copy(), active)
    plain = Operator.fused(stored, x[active], before, active)
    assert plain[0] == pytest.approx(residual)
    assert plain[1] == pytest.approx(back[active])
    for k in range(len(counts)):
        rows = slice(starts[k], starts[k + 1])
        expected = before[rows] - matrix[rows] @ x[k] * (k in active)
        assert residual[rows] == pytest.approx(expected)
        assert back[k] == pytest.approx(expected @ matrix[rows] * (k in active))


@pytest.mark.parametrize(("exact", "tolerance"), [(True, 1e-6), (False, 3e-4)])
def test_large_matrices_in_pieces_and_in_16_bits(exact, tolerance):
    random = np.random.default_rng(0)
    matrix, x, y = random.normal(size=(1501, 3000)), random.normal(size=(1, 3000)), random.normal(size=1501)
    _, back = taken_in([matrix], exact)[0].fused(x, y.copy(), np.arange(1))
    expected = (y - matrix @ x[0]) @ matrix
    assert np.linalg.norm(back[0] - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(("entry", "scale"), [(1e3, 1.0), (1e7, 1.0), (1.0, 1e-20), (1.0, 1e20)])
def test_16_bits_give_way_where_they_cannot_hold_the_entries(entry, scale):
    random = np.random.default_rng(0)
    matrix, x = random.normal(size=(1400, 3000)) * scale, random.normal(size=(1, 3000))
    matrix[1, 1] *= entry
    operator, power, _ = taken_in([matrix], exact=False)
    residual, _ = operator.fused(x, np.zeros(1400), np.arange(1))
    assert np.linalg.norm(residual + matrix @ x[0]) < 3e-4 * np.linalg.norm(residual)
    assert power[0] == pytest.approx(np.square(matrix).sum(axis=0), rel=1e-4, abs=0)


def test_the_memory_of_a_16_bit_copy_serves_again_only_once_it_is_done_with():
    random = np.random.default_rng(0)
    matrices, x = random.normal(size=(3, 1400, 3000)), random.normal(size=(1, 3000))
    taken_in([matrices[0]], exact=False)
    operators = [taken_in([matrix], exact=False)[0] for matrix in matrices[1:]]
    for operator, matrix in zip(operators, matrices[1:], strict=True):
        residual, _ = operator.fused(x, np.zeros(1400), np.arange(1))
        assert np.linalg.norm(residual + matrix @ x[0]) < 3e-4 * np.linalg.norm(matrix @ x[0])


@given(seeds, st.integers(1, 30), st.integers(1, 30), st.integers(1, 12))
def test_a_lazy_matrix_is_one_matrix_for_life(seed, m, n, rounds):
    random = np.random.default_rng(seed)
    lazy, asked = LazyGaussian(m, random.random(n), 8, np.uint64(seed)), []
    for _ in range(rounds):
        x, y, back = random.normal(size=(1, n)), random.normal(size=m), np.empty((1, n))
        residual = y.copy()
        lazy.fused(x[0], residual, back[0])
        asked.append((x[0], y, residual, back[0]))
    matrix = lazy.completed().entries
    for x, y, residual, back in asked:
        assert residual == pytest.approx(y - matrix @ x, abs=1e-4)
        assert back == pytest.approx(residual @ matrix, abs=1e-4)


@given(seeds, st.floats(0.05, 0.8))
def test_a_lazy_matrix_stays_accurate_as_its_questions_converge(seed, rate):
    random = np.random.default_rng(seed)
    lazy, limit = LazyGaussian(300, np.ones(500), 70, np.uint64(seed)), random.normal(size=500)
    questions = limit + rate ** np.arange(70)[:, None] * random.normal(size=(70, 500))
    answers = np.array([lazy.matvec(x) for x in questions])
    assert lazy.stored is None
    expected = questions @ lazy.completed().entries.T
    assert np.all(np.linalg.norm(answers - expected, axis=1) < 1e-6 * np.linalg.norm(expected, axis=1))


def test_a_lazy_matrix_is_gaussian_even_under_adaptive_questions():
    entries, norms, random = [], [], np.random.default_rng(0)
    for key in range(400):
        lazy, x = LazyGaussian(12, np.ones(20), 6, generator.key_of(0, key)), np.ones(20)
        for _ in range(4):  # the power method
            x = lazy.rmatvec(lazy.matvec(x / np.linalg.norm(x)))
        entries.append(lazy.completed().entries * 12**0.5)
        norms.append(np.linalg.norm(entries[-1], 2))
    dense = np.linalg.norm(random.normal(size=(2000, 12, 20)), 2, axis=(1, 2))
    assert stats.ks_2samp(norms, dense).pvalue > 1e-3
    assert stats.kstest(np.ravel(entries), "norm").pvalue > 1e-3


@pytest.mark.parametrize("name", ["dct", "db4", "haar"])
@pytest.mark.parametrize("shape", [(64,), (32, 48)])
def test_bases_are_orthonormal(name, shape):
    basis, samples = named_basis(name, shape), np.random.default_rng(0).normal(size=(3, *shape))
    coefficients = basis.analyse(samples)
    assert basis.edges[-1] == samples[0].size
    assert np.linalg.norm(coefficients) == pytest.approx(np.linalg.norm(samples))
    assert basis.synthesise(coefficients) == pytest.approx(samples)


@pytest.mark.parametrize("kind", KINDS)
def test_operators_pass_the_dot_test_and_have_the_power_asked(kind):
    basis, random = named_basis("dct", (128,)), np.random.default_rng(0)
    power = np.full((2, len(basis.edges) - 1), 3.0)
    ensemble = Ensemble(kind, (128,), basis)
    operator = ensemble.draw(Streams(0), np.arange(2), np.array([40, 50]), power, basis.edges)
    x, y = random.normal(size=(2, 128)), random.normal(size=90)
    assert operator.forward(x) @ y == pytest.approx((x * operator.adjoint(y)).sum())
    assert sum(np.square(operator.matrix(k)).sum() for k in range(2)) / 256 == pytest.approx(3, rel=0.05)


def test_the_generator_is_splitmix64_and_its_entries_are_normal():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert generator.words(np.uint64(1234567), 0, 3).tolist() == published
    entries = np.empty((300, 1001))
    generator.fill(generator.key_of(0, 1, 2), generator.levels("gaussian"), np.ones(1001), entries)
    assert stats.kstest(entries.ravel(), "norm").pvalue > 1e-3
    edges = np.sqrt(1001) + np.array([1, -1]) * np.sqrt(300)  # of the Marchenko-Pastur law
    assert np.linalg.svd(entries, compute_uv=False)[[0, -1]] == pytest.approx(edges, rel=0.03)


def test_no_gaussian_level_is_near_enough_to_a_tie_for_libraries_to_differ():
    exact = 4096 * np.array([NormalDist().inv_cdf((u + 0.5) / 65536) for u in range(65536)])
    assert np.array_equal(np.rint(exact), generator.levels("gaussian"))
    assert np.abs(exact % 1 - 0.5).min() > 1e-6


@pytest.mark.parametrize("shape", [(64,), (32, 48)])
def test_wavelets_are_pywavelets(shape):
    basis, samples = named_basis("db2", shape), np.random.default_rng(0).normal(size=shape)
    expected = pywt.ravel_coeffs(pywt.wavedecn(samples, "db2", "periodization", basis.levels))[0]
    assert basis.analyse(samples[None])[0] == pytest.approx(expected)
