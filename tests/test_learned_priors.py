"""Recordings whose prior is learned from each window's measurements."""

import numpy as np
import pytest
from cases import network, plan, recording, run
from scipy.signal import lfilter


@pytest.mark.slow
def test_a_prior_learned_from_few_measurements_claims_no_deviation():
    short, long = (
        run(recording(network(2, 4096), signal__prior="learned", signal__window=n)) for n in (256, 4096)
    )
    assert np.isnan(short.std).all()
    assert any("for a generic one" in note for note in short.plan.notes)
    assert np.sqrt(np.square(long.std).mean()) == pytest.approx(np.sqrt(long.mse.mean()), rel=0.3)


@pytest.mark.parametrize("matrix", ["gaussian", "subsample"])
@pytest.mark.sampled
def test_a_prior_is_learned_of_a_vibration_that_is_nothing_like_a_smooth_signal(matrix):
    noise = np.random.default_rng(0).normal(size=(2, 2048))
    values = lfilter([1], [1, -1.96 * np.cos(1.5), 0.98**2], noise)
    changes = {"signal__window": 512, "sensors__matrix": matrix, "allocation__rates": [0.4, 0.4]}
    result = run(recording(values, signal__prior="learned", **changes))
    assert (result.status, result.nmse_db < -5) == ("converged", True)


@pytest.mark.parametrize("first, rest", [(0.9, 0), (0, 0.9)])
@pytest.mark.sampled
def test_the_prediction_from_learned_priors_is_of_all_windows(first, rest):
    """Of one window that is smooth and two that are less so, or the other way round."""
    random = np.random.default_rng(0)
    windows = [
        lfilter([1], np.poly([0.98, pole]), random.normal(size=(2, 1024))) for pole in (first, rest, rest)
    ]
    values = np.hstack([window / window.std() for window in windows])
    result = run(recording(values, signal__prior="learned", signal__window=1024, allocation__mean_rate=0.4))
    assert result.plan.predicted_nmse_db == pytest.approx(result.nmse_db, abs=2)


def test_a_generic_prediction_is_in_the_recording_s_units():
    plans = [plan(recording(unit * network(2, 1024), signal__prior="learned")) for unit in (1, 1e-6)]
    assert plans[1].predicted_mse * 1e12 == pytest.approx(plans[0].predicted_mse, rel=1e-3)
    assert plans[0].energy == pytest.approx(network(2, 1024).reshape(-1, 128).var(axis=1).mean())
