"""The straight line across a gap, and taking its error out of the measurements."""

from unittest.mock import patch

import numpy as np
import pytest
from cases import network, recording, run
from hypothesis import given, strategies as st
from scipy.fft import dct

from sensors.bases import Cosines
from sensors.gaps import unbridge, without_gaps
from sensors.likelihoods import Gaussian
from sensors.measurements import Measurements
from sensors.operators.ensemble import Ensemble
from sensors.priors.mixture import GaussianMixture
from sensors.streams import Streams


@given(st.integers(0, 999), st.booleans())
def test_what_is_taken_out_is_the_textbook_conditional_mean(seed, selects):
    random, n, m = np.random.default_rng(seed), 24, 12
    gaps, edges, power = random.permutation(n)[None] < 4, np.arange(n + 1), np.ones((1, n))
    chosen = np.append(False, random.permutation(n - 1) < m)[None] if selects else None
    ensemble = Ensemble("coefficients" if selects else "gaussian", (n,), Cosines((n,)), chosen=chosen)
    operator = ensemble.draw(Streams(seed), np.arange(1), np.array([m]), power, edges, float)
    variances, y = np.append(0, random.lognormal(0, 2, n - 1)), random.normal(size=m)
    prior = GaussianMixture(edges, np.ones((n, 1)), variances[None, :, None], np.zeros((1, n, 1, 0)))
    data = Measurements(ensemble, operator, Gaussian(y, operator.starts, np.array([0.01])), edges, power)
    with patch.multiple("sensors.gaps", SLIGHT=0, UNKNOWN=1):
        levels = unbridge(data, prior, gaps)

    atoms = dct(np.eye(n), norm="ortho")
    errors = without_gaps(np.where(gaps, np.nan, atoms.T)).T - atoms
    added = operator.matrix(0) @ atoms.T @ (errors - errors.mean(axis=0))
    seen = operator.matrix(0) + added
    mean = variances * (seen.T @ np.linalg.solve(seen * variances @ seen.T + 0.01 * np.eye(m), y))
    assert y - data.likelihood.values == pytest.approx(added @ mean, abs=1e-4)
    assert levels == pytest.approx((errors @ mean).mean(), abs=1e-4)


@pytest.mark.parametrize(
    "keys",
    [
        {"sensors__matrix": "coefficients"},
        {"sensors__matrix": "gaussian"},
        {"sensors__matrix": "gaussian", "link__mode": "message-passing"},
    ],
)
@pytest.mark.sampled
def test_short_gaps_in_a_hum_cost_the_other_samples_little(keys):
    values = network(2, 2048) + 3 * np.sin(2 * np.pi / 4 * np.arange(2048) + 1)
    gaps = (np.random.default_rng(0).random(values.shape) < 0.03) & (np.arange(2048) >= 1024)
    clean, gapped = (
        run(recording(own, allocation__mean_rate=0.5, **keys))
        for own in (values, np.where(gaps, np.nan, values))
    )
    assert clean.nmse_db < -20
    assert gapped.nmse_db < clean.nmse_db + 3
