"""What fusion makes of a recording with gaps, faulty sensors, or signals that leave the model."""

import numpy as np
import pandas as pd
import pytest
from cases import COEFFICIENTS, network, nmse_db, plan, recording, run
from scipy.signal import lfilter

import csnet
from sensors.gaps import without_gaps


@pytest.mark.parametrize(
    "keys",
    [
        COEFFICIENTS,
        {"link__delay": 1, "allocation__mean_rate": 0.4},
        {"sensors__encoder": "delta", "target_rmse": 0.05},
    ],
)
@pytest.mark.parametrize("span", [slice(2100, 2200), slice(2176, 2304), None])
@pytest.mark.sampled
def test_what_is_missing_is_filled_as_well_as_by_regression_and_marked(keys, span):
    truth, values = network(), network()
    if span:
        values[2, span] = np.nan
    else:
        span, keys = slice(2048, 4096), keys | {"link__failures": [{"sensor": 3, "round": 0}]}
    result, others = run(recording(values, **keys)), np.vstack([np.delete(truth, 2, 0), np.ones(4096)]).T
    regression = others @ np.linalg.lstsq(others[:2048], truth[2, :2048])[0]
    errors = (result.estimates - truth)[2, span]
    assert np.linalg.norm(errors) < 1.5 * np.linalg.norm((regression - truth[2])[span])
    assert result.filled[2, span].all()
    assert result.filled.sum() == len(errors)
    assert np.mean(abs(errors) < 2 * result.std[2, span]) > 0.85
    assert f"filled in: sensor 3, samples {span.start:,} to {span.stop - 1:,}" in repr(result)


def test_unrelated_sensors_are_no_basis_and_what_was_filled_is_written_down(tmp_path):
    values = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(3, 4096)))
    values[0, 3000:3100] = values[1, 2500:2503] = np.nan
    result = csnet.run(recording(values, **COEFFICIENTS), backend="local", out=tmp_path)
    assert np.flatnonzero(np.isnan(np.load(tmp_path / "reconstruction.npy"))).tolist() == list(
        range(3000, 3100)
    )
    assert pd.read_csv(tmp_path / "filled.csv").to_numpy().tolist() == [[2, 2500, 2502]]
    assert np.array_equal(csnet.load(tmp_path).std, result.std, equal_nan=True)


@pytest.mark.parametrize("keys", [COEFFICIENTS, {"sensors__matrix": "gaussian"}, {"link__delay": 1}])
@pytest.mark.sampled
def test_a_stuck_sensor_is_named_and_harms_the_others_no_more_than_its_silence(keys):
    values = network()
    assert run(recording(values, **keys)).notes == []
    values[1, 2944:3072] = values[4, 2990:3060] = np.nan
    silent, values[1] = run(recording(values.copy(), **keys)), network()[1]
    values[1, 3000:3050] = 122.0
    stuck = run(recording(values, **keys))
    errors = [np.square(np.delete(own.estimates - network(), 1, 0)).sum(axis=1) for own in (stuck, silent)]
    assert (errors[0] < 1.2 * errors[1]).all()
    assert stuck.filled[4, 2990:3060].all()
    assert [note.count("sensor 2,") + note.count(";") for note in stuck.notes if "at fault" in note] == [1]


def test_a_gap_amid_strange_values_stays_empty_and_one_that_follows_them_is_filled():
    values = network()
    values[1, 2500:2900] += 30
    values[1, 2700:2730] = values[1, 2900:3000] = np.nan
    result = run(recording(values, **COEFFICIENTS))
    assert np.isnan(result.estimates[1, 2700:2730]).all()
    assert result.filled[1, 2900:3000].all()
    assert (abs(result.estimates - network()) < np.minimum(4 * result.std, 3))[1, 2900:3000].all()


def test_a_recording_with_nothing_to_score_is_refused_but_can_be_fitted():
    values = network()
    values[:, 2048:] = np.nan
    with pytest.raises(csnet.InputError, match="no value after the training part of 2,048 samples"):
        run(recording(values))
    assert csnet.fit(recording(values, **COEFFICIENTS)).plan.predicted_nmse_db < -10
    with pytest.raises(csnet.InputError, match="no value in the training part of 2,048 samples"):
        run(recording(values[:, ::-1]))


@pytest.mark.parametrize("keys", [{"sensors__matrix": "gaussian"}, {"sensors__encoder": "transform"}])
def test_where_all_sensors_were_constant_in_training_the_prediction_is_generic(keys):
    values = network()
    values[:, :2048] = 20
    result = run(recording(values, **keys))
    assert result.nmse_db < -10
    assert result.plan.predicted_nmse_db == pytest.approx(result.nmse_db, abs=3)
    assert any("for a generic one" in note for note in result.plan.notes)


@pytest.mark.parametrize("keys", [{"allocation__mean_rate": 0.2}, {"target_db": -15}])
@pytest.mark.sampled
def test_a_glitch_in_training_is_named_and_draws_no_budget(keys):
    values, keys = network(), COEFFICIENTS | keys
    values[2, 700] += 60
    result, clean = run(recording(values, **keys)), run(recording(**keys))
    assert "Taken for a glitch, and left out of training: sensor 3, sample 700." in result.plan.notes
    assert result.plan.budget == pytest.approx(clean.plan.budget, rel=0.05)
    assert result.plan.measurements[2] <= clean.plan.measurements[2] + 2
    assert result.estimates[2, 700] == values[2, 700]


def test_steps_and_spikes_that_recur_are_no_glitches():
    values = network()
    values[1, 700:] += 60
    values[2, 100::700] += 60
    assert not any("glitch" in note for note in plan(recording(values, **COEFFICIENTS)).notes)


@pytest.mark.parametrize("keys", [COEFFICIENTS, {"sensors__matrix": "gaussian"}])
@pytest.mark.parametrize("sensors", [slice(None), 0])
@pytest.mark.sampled
def test_an_outage_in_training_is_not_taken_for_silence(keys, sensors):
    values = network()
    values[sensors, 200:1600] = np.nan
    result = run(recording(values, **keys))
    assert result.mse == pytest.approx(result.plan.predicted_mse, rel=0.45)


@pytest.mark.slow
def test_a_target_costs_little_more_where_half_of_training_is_missing():
    values = network(length=8192)
    whole = plan(recording(values.copy(), target_rmse=0.05, **COEFFICIENTS))
    values[:, :2100] = np.nan
    assert plan(recording(values, target_rmse=0.05, **COEFFICIENTS)).budget < 1.3 * whole.budget


@pytest.mark.parametrize("keys", [COEFFICIENTS, {"sensors__matrix": "gaussian"}])
@pytest.mark.sampled
def test_gaps_that_all_sensors_share_cost_them_no_joint_accuracy(keys):
    values = network(length=16_384)
    whole = run(recording(values.copy(), allocation__mean_rate=0.3, **keys))
    values[:, np.arange(16_384) % 500 >= 200] = np.nan
    gapped = run(recording(values, allocation__mean_rate=0.3, **keys))
    assert gapped.mse.sum() == pytest.approx(whole.mse.sum(), rel=0.4)


def test_a_coder_keeps_to_its_bytes_after_an_outage_in_training():
    values = network()
    values[:, 200:1600] = np.nan
    result = run(recording(values, sensors__encoder="transform", allocation__bytes=300))
    assert result.bytes / result.windows == pytest.approx(300, rel=0.15)


def bursting(gains):
    """Five sensors see two sources. In every eighth window both are loud, and in others a third shows."""
    random = np.random.default_rng(2)
    sources = lfilter([1], [1, -0.7], random.normal(size=(3, 4096)))
    loud, mixing = np.arange(4096) // 128 % 8 == 3, random.uniform(0.5, 1.5, (5, 2)) * [1, -1]
    sources[:2, loud] *= 3.5
    sources[2, :2048] = sources[2, loud] = sources[2, np.arange(4096) // 128 % 2 == 1] = 0
    return mixing @ sources[:2] + np.outer(gains, sources[2]) + 1e-3 * random.normal(size=(5, 4096)), loud


@pytest.mark.parametrize("mode", ["upload", "message-passing"])
@pytest.mark.sampled
def test_a_burst_that_sensors_share_is_decoded_jointly(mode):
    values, loud = bursting(np.zeros(5))
    result = run(recording(values, sensors__matrix="gaussian", allocation__rates=[0.7] * 5, link__mode=mode))
    assert nmse_db(result.estimates[:, loud][:, -256:], values[:, loud][:, -256:]) < -40


@pytest.mark.parametrize("mode", ["upload", "message-passing"])
@pytest.mark.sampled
def test_a_burst_of_one_sensor_leaves_the_others_their_joint_accuracy(mode):
    values, _ = bursting([7, 0, 0, 0, 0])
    result = run(recording(values, sensors__matrix="gaussian", allocation__rates=[0.7] * 5, link__mode=mode))
    assert nmse_db(result.estimates[1:, 2048:], values[1:, 2048:]) < -30


@pytest.mark.parametrize("gain", [-1, 0])
@pytest.mark.sampled
def test_with_a_lead_reversed_or_off_joint_decoding_still_beats_each_sensor_alone(gain):
    values, _ = bursting(np.zeros(5))
    values[0, 2048:] *= gain
    base = recording(values, sensors__matrix="gaussian", allocation__rates=[0.7] * 5)
    joint, alone = (run(base, fusion__decoder=name) for name in ("joint", "individual"))
    assert joint.nmse_db < alone.nmse_db
    assert joint.mse[1:].sum() < alone.mse[1:].sum() / 2


def test_a_model_says_when_it_is_left_and_is_refitted_from_what_it_decoded(tmp_path):
    model, louder = csnet.fit(recording(**COEFFICIENTS)), 20 + 8 * (network(seed=1) - 20)
    assert model.decode(model.encode(network())).notes == []
    decoded = model.decode(model.encode(louder))
    assert "left the model" in decoded.notes[0]
    again = csnet.fit(recording(decoded, **COEFFICIENTS))
    later = again.decode(again.encode(louder))
    assert later.notes == []
    assert 0.8 < again.plan.predicted_mse.sum() / np.square(later.signals - louder).mean(axis=1).sum() < 2.5


@pytest.mark.parametrize("share", [0.05, 0.4])
def test_gaps_that_are_scattered_over_training_too(share):
    truth = network(12)
    gaps = np.random.default_rng(0).random(truth.shape) < share
    gaps[3, 100:900] = gaps[5, 500:1500] = True
    result = run(recording(np.where(gaps, np.nan, truth), **COEFFICIENTS))
    assert np.array_equal(result.filled[:, 2048:], gaps[:, 2048:])
    assert (result.estimates - truth)[result.filled].std() < 0.3  # twice a sensor's own part


def test_without_the_packet_that_tells_of_a_gap_no_straight_line_passes_for_the_signal():
    model, values = csnet.fit(recording(**COEFFICIENTS)), network()[:, :256]
    values[2, 20:100] = np.nan
    decoded = model.decode([packet for packet in model.encode(values) if packet.payload[0] >> 4 != 3])
    assert np.argwhere(decoded.filled).tolist() == [[2, t] for t in range(128)]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda x: x + 2 * np.sin(2.5 * np.arange(1024)), "left the model"),
        (lambda x: x + 15, "left the model"),
        (lambda x: np.vstack([x[:5], np.full(1024, 20.0)]), "at fault: sensor 6, samples 0 to 1,023."),
    ],
)
def test_a_new_tone_a_new_level_and_a_frozen_sensor_are_told(change, note):
    model = csnet.fit(recording(**COEFFICIENTS))
    assert note in model.decode(model.encode(change(network()[:, :1024]))).notes[0]


def test_gaps_of_twin_sensors_that_overlap_are_filled_as_well_as_by_straight_lines():
    random = np.random.default_rng(0)
    shared, *own = lfilter([1], [1, -0.999], random.normal(size=(4, 4096)))
    truth = np.array([shared + 0.01 * own[0], shared + 0.01 * own[1], own[2]])
    values = truth.copy()
    for first in range(2100, 4000, 200):
        values[0, first : first + 4] = values[1, first + 2 : first + 6] = np.nan
    result = run(recording(values, allocation__rates=[0.9] * 3, **COEFFICIENTS))
    gaps = np.isnan(values)
    errors, lines = (result.estimates - truth)[gaps], (without_gaps(values) - truth)[gaps]
    assert np.square(errors).mean() < np.square(lines).mean()
    assert np.mean(abs(errors) < 2 * result.std[gaps]) > 0.85
