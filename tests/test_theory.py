import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import integrate, stats

import csnet
from csnet import theory
from csnet.theory.evolution import evolve
from sensors.denoisers.minimax import nearly_worst_amplitude
from sensors.priors.sampling import SampledMmse
from sensors.priors.uniform import UniformMmse

# Rates, then MSEs, from Zhao's thesis: its formula for Tables 5.1 and 5.2, and its simulations for Tables 5.3
# and 5.4, whose formula columns are wrong. Table 5.2 misprints 0.1302 as 0.134.
TWO_SENSORS = {
    0.1: """51 51 93 93, 78 55 87 91, 105 55 78 91, 149 53 61 88, 192 51 35 84, 74 74 87 87, 102 70 79 87,
        148 66 61 85, 192 62 34 81, 97 97 79 79, 146 93 60 77, 194 86 29 71""",
    0.5: """130 130 433 433, 264 130 358 432, 383 129 285 430, 502 128 205 428, 600 127 130.2 424,
        244 244 368 368, 376 241 288 367, 496 238 207 363, 604 237 124 356""",
}
THREE_SENSORS = {
    0.1: """41 41 41 94 95 95, 68 45 45 89 93 93, 95 45 45 81 92 92, 139 43 43 64 91 91, 64 64 64 89 89 89,
        92 60 60 81 89 89, 138 56 56 64 88 88, 87 87 87 81 81 81, 136 83 83 62 78 78""",
    0.5: """100 100 100 449 448 449, 234 100 100 375 449 447, 353 99 99 304 447 447, 472 98 98 225 446 445,
        570 97 97 154 443 443, 214 214 214 383 385 384, 346 211 211 305 383 383, 466 208 208 226 381 381,
        574 207 207 146 376 375""",
}


@pytest.mark.parametrize("sparsity", [0.1, 0.5])
@pytest.mark.parametrize(("tables", "slack"), [(TWO_SENSORS, 0.001), (THREE_SENSORS, 0.0015)])
def test_published_tables(sparsity, tables, slack):
    for row in tables[sparsity].split(","):
        rates, errors = np.split(np.array(row.split(), dtype=float) / 1000, 2)
        assert theory.state_evolution(rates, sparsity=sparsity).mse == pytest.approx(errors, abs=slack)


def test_reference_values():
    assert theory.mmse([0.05, 0.7]) == pytest.approx([0.00987502, 0.05958108], rel=1e-6)
    assert theory.mmse([0.05, 0.7], correlation=0.9) == pytest.approx([0.0096542, 0.0228808], rel=1e-5)
    unequal = theory.state_evolution([0.3, 0.2, 0.12], [1e-4, 1e-3, 1e-2])
    assert unequal.mse == pytest.approx([1.5341e-5, 2.0529e-4, 4.8988e-3], rel=1e-4)
    correlated = theory.state_evolution([0.25, 0.15], 1e-3, correlation=0.9)
    assert correlated.mse == pytest.approx([2.150e-4, 4.703e-4], rel=3e-4)


@given(st.floats(0.02, 0.9), st.floats(0.02, 3), st.floats(0.02, 3), st.floats(-0.95, 0.95))
def test_integral_matches_a_grid_over_the_pseudo_data(sparsity, first, second, correlation):
    axis = np.linspace(-14, 14, 501)
    z = np.stack(np.meshgrid(axis, axis), axis=-1)
    signal, noise = np.array([[1, correlation], [correlation, 1]]), np.diag([first, second])
    active = sparsity * stats.multivariate_normal(cov=signal + noise).pdf(z)
    total = active + (1 - sparsity) * stats.multivariate_normal(cov=noise).pdf(z) + 1e-300
    mean = z @ np.linalg.solve(signal + noise, signal)
    explained = ((active**2 / total)[..., None] * mean**2).sum(axis=(0, 1)) * (axis[1] - axis[0]) ** 2
    assert theory.mmse([first, second], sparsity, correlation) == pytest.approx(
        sparsity - explained, rel=1e-4
    )


def test_sampling_agrees_with_the_integral():
    prior, copies = csnet.BernoulliGaussian(0.2, correlation=0.6).mixture(2, 10), np.array([1.0, 3.0])
    precision = np.array([[8.0], [1.5]])
    sampled, integrated = SampledMmse(prior, copies)(precision), prior.mmse(copies)(precision)
    assert sampled.sum(axis=0) == pytest.approx(integrated.sum(axis=0), rel=0.05)
    assert sampled == pytest.approx(integrated, rel=0.1)


@pytest.mark.parametrize(("mean", "variance", "noise"), [(1, 0, 0.1), (2, 0.3, 0.5), (-1, 1, 0.05)])
def test_a_prior_with_a_mean_matches_quadrature(mean, variance, noise):
    z = np.linspace(-12, 12, 20001)
    active = 0.2 * stats.norm(mean, (variance + noise) ** 0.5).pdf(z)
    first = active * (mean + variance / (variance + noise) * (z - mean))
    explained = integrate.trapezoid(first**2 / (active + 0.8 * stats.norm(0, noise**0.5).pdf(z) + 1e-300), z)
    mmse = csnet.BernoulliGaussian(0.2, variance, mean=mean).mixture(1, 10).mmse(np.ones(1))
    assert mmse(np.array([[1 / noise]])).sum() == pytest.approx(
        0.2 * (variance + mean**2) - explained, rel=0.03
    )


def test_uniform_amplitudes_match_quadrature():
    x, z = np.linspace(-(3**0.5), 3**0.5, 2001)[:, None], np.linspace(-5, 5, 2001)
    joint = 0.1 * stats.norm(x, 0.3).pdf(z) / 12**0.5
    first, zeroth = (integrate.trapezoid(joint * x**power, x[:, 0], axis=0) for power in (1, 0))
    expected = 0.1 - integrate.trapezoid(first**2 / (zeroth + 0.9 * stats.norm(0, 0.3).pdf(z)), z)
    assert UniformMmse(0.1, np.ones(1))(np.array([[1 / 0.09]])).sum() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("sparsity", "sensors", "correlation", "equal", "lead"),
    [
        (0.1, 1, 0, 0.2076, 0.2076), (0.1, 2, 0, 0.1692, 0.1982), (0.1, 3, 0, 0.1479, 0.1886),
        (0.1, 4, 0, 0.1339, 0.1786), (0.1, 6, 0, 0.1161, 0.1567), (0.1, 8, 0, 0.1051, 0.1289),
        (0.1, 10, 0, 0.1, 0.1), (0.1, 2, 0.5, 0.1642, 0.1936), (0.1, 2, 0.9, 0.1404, 0.1654),
        (0.3, 1, 0, 0.4802, 0.4802), (0.3, 2, 0, 0.4106, 0.4565),
    ],
)  # fmt: skip
@pytest.mark.sampled
def test_thresholds(sparsity, sensors, correlation, equal, lead):
    assert theory.threshold(sparsity, sensors, "equal", correlation) == pytest.approx(
        [equal] * sensors, abs=1e-3
    )
    corner = theory.threshold(sparsity, sensors, "corner", correlation)
    assert corner == pytest.approx([lead] + [sparsity] * (sensors - 1), abs=1e-3)


@pytest.mark.slow
def test_decodings_are_in_order_and_the_region_joins_them():
    order = ["information", "corner", "sequential", "equal", "individual"]
    totals = [theory.threshold(0.1, 2, decoding).sum() for decoding in order]
    assert totals == sorted(totals)
    edge = theory.rate_region(0.1, points=3)
    assert edge[[0, 2, 4]] == pytest.approx(
        np.array([[0.1982, 0.1], [0.1692, 0.1692], [0.1, 0.1982]]), abs=1e-3
    )


@given(st.floats(0.3, 0.999), st.floats(-6, -1))
def test_leaps_reach_the_closed_form_of_a_gaussian_signal_in_few_steps(rate, log_noise):
    prior, noise, one = csnet.BernoulliGaussian(1.0).mixture(1, 100), 10**log_noise, np.ones(1)
    arguments = prior.mmse(one), prior, rate * one, np.ones((1, 1)), noise * one, one
    found = evolve(*arguments, tolerance=1e-9, plain=1)
    variance = np.roots([1, 1 - noise - 1 / rate, -noise]).max()  # v = noise + v / (1 + v) / rate
    assert found.mse[0] == pytest.approx(variance / (1 + variance), rel=1e-3)
    assert len(found.history) < max(30, len(evolve(*arguments, tolerance=1e-9).history) / 5)


def test_minimax_values():
    for sparsity, risk, threshold in [
        (0.01, 0.061244, 1.9451),
        (0.1, 0.328794, 1.1402),
        (0.5, 0.8313, 0.4363),
    ]:
        assert theory.minimax_risk(sparsity) == pytest.approx(risk, rel=1e-3)
        assert theory.minimax_threshold(sparsity) == pytest.approx(threshold, rel=1e-3)
    grouped = [theory.minimax_risk(0.1, sensors) for sensors in (2, 4, 16, 100_000)]
    assert grouped == pytest.approx([0.27861, 0.24482, 0.20928, 0.19], rel=1e-3)
    for ratio, uniform, best in [(100, 0.48384, 0.32592), (5, 0.65960, 0.61454)]:
        blocks = 0.18 * np.array([ratio, 1]) / (ratio + 1)
        assert theory.minimax_mse(blocks, 0.5) == pytest.approx(uniform, rel=1e-3)
        assert theory.minimax_mse(blocks, 0.5, theory.minimax_power(blocks)) == pytest.approx(best, rel=1e-3)
    assert theory.minimax_power(0.18 * np.array([100, 1]) / 101) == pytest.approx(
        [1.69607, 0.30393], rel=1e-3
    )


def test_contour_power_makes_the_relative_error_least():
    blocks = np.array([0.2, 0.01])
    relative, first = np.array([theory.minimax_risk(e) / e for e in blocks]), np.linspace(0.01, 1.99, 1981)
    best = first[(relative[0] / first + relative[1] / (2 - first)).argmin()]
    assert theory.contour_power(blocks) == pytest.approx([best, 2 - best], abs=1e-3)


def test_three_point_signals_are_nearly_the_worst():
    size, threshold, z = nearly_worst_amplitude(0.1), theory.minimax_threshold(0.1), np.linspace(-9, 9, 20001)

    def risk(x):
        error = np.sign(x + z) * np.maximum(abs(x + z) - threshold, 0) - x
        return integrate.trapezoid(error**2 * stats.norm.pdf(z), z)

    assert 0.9 * risk(0) + 0.1 * risk(size) == pytest.approx(0.98 * theory.minimax_risk(0.1), rel=1e-4)
