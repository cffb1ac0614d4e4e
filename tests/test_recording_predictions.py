"""What is predicted of a recording, and the deviations that come with it, against the measured error."""

import numpy as np
import pytest
from cases import COEFFICIENTS, network, recording, run
from scipy.signal import lfilter

import csnet


def derived_leads():
    """Six mixtures of two smooth sources."""
    random = np.random.default_rng(0)
    sources = lfilter([1], [1, -1.2, 0.4], random.normal(size=(2, 4096)))
    return random.normal(size=(6, 2)) @ sources + 1e-3 * random.normal(size=(6, 4096))


def deviation(result):
    return np.sqrt(np.square(result.std[:, result.training :]).mean())


@pytest.mark.parametrize(
    "changes",
    [
        {"sensors__matrix": "sparse-binary", "link__bits": 32},
        {
            "sensors__matrix": np.eye(64).repeat(2, axis=1)[np.random.default_rng(0).permutation(64)],
            "sensors__max_rate": 0.5,
        },
        {"sensors__matrix": "staggered", "link__loss": 0.1, "link__confirmed": False},
    ],
)
@pytest.mark.sampled
def test_matrices_that_are_not_gaussian(changes):
    result = run(recording(allocation__mean_rate=0.4, **changes))
    assert result.nmse_db < -1
    assert result.mse.mean() == pytest.approx(result.plan.predicted_mse.mean(), rel=0.4)
    assert deviation(result) == pytest.approx(result.mse.mean() ** 0.5, rel=0.3)
    assert not any("assumes" in note for note in result.plan.notes)


def test_one_bit_of_each_chosen_coefficient():
    result = run(recording(allocation__mean_rate=0.4, link__bits=1, **COEFFICIENTS))
    assert result.nmse_db == pytest.approx(result.plan.predicted_nmse_db, abs=2)
    assert deviation(result) == pytest.approx(result.mse.mean() ** 0.5, rel=0.3)


@pytest.mark.slow
def test_random_samples_of_derived_leads_are_predicted_and_their_deviation_errs_on_the_wide_side(tmp_path):
    """The error lies at the times that too few sensors sample, of which the rounds know nothing."""
    values = derived_leads()
    model = csnet.fit(recording(values[:, :2048], sensors__matrix="subsample", allocation__mean_rate=0.4))
    model.save(tmp_path / "model.npz")
    decoded = csnet.load(tmp_path / "model.npz").decode(model.encode(values[:, 2048:]))
    errors = np.square(decoded.signals - values[:, 2048:]).mean(axis=1)
    assert errors.mean() == pytest.approx(model.plan.predicted_mse.mean(), rel=0.4)
    assert np.sqrt(np.square(decoded.std).mean(axis=1) / errors) == pytest.approx(1.4, abs=0.7)


def test_another_decoder_s_error_is_not_blamed_on_the_signals():
    changes = {"sensors__matrix": "staggered", "sensors__snr_db": 20, "allocation__mean_rate": 0.5}
    result = run(recording(network(2, 2048), fusion__decoder="omp", **changes))
    assert result.nmse_db > result.plan.predicted_nmse_db + 9
    assert any("the joint decoder and independent Gaussian matrices" in note for note in result.plan.notes)
    assert result.notes == []


def test_a_saved_prior_serves_another_matrix_with_no_training_part(tmp_path):
    run(base := recording(network(2, 1024), **COEFFICIENTS)).save(tmp_path)
    result = run(base, signal__prior=tmp_path / "prior.npz", sensors__matrix="staggered", target_db=-15)
    assert "There was too little training data to check this budget on." in result.plan.notes
    assert result.nmse_db == pytest.approx(result.plan.predicted_nmse_db, abs=2)
