"""Transform coding and send on change."""

import manual_coder
import numpy as np
import pandas as pd
import pytest
from cases import network, recording, run, scenario, waves
from hypothesis import given, strategies as st
from scipy.fft import idct

import csnet
from fusion.recordings.profiling import lattice
from sensors.coders import symbols

CODERS = ["transform", "delta"]
VALUES = waves(3, 1100).round(3)


def coded(encoder, values=VALUES, **changes):
    return scenario(signal__file=values, signal__window=128, sensors__encoder=encoder, **changes)


@given(
    st.integers(0, 999), st.integers(8, 300), st.integers(-3, 13), st.integers(-3, 6), st.integers(-99, 99)
)
def test_any_numbers_come_back_and_a_beginning_gives_a_beginning(seed, n, size, usual, code):
    random = np.random.default_rng(seed)
    values = np.clip(random.standard_cauchy(n) * 10.0**size, -(2**46), 2**46).astype(np.int64)
    message = symbols.written((code, seed % 60), values, sizes := random.random(n) * 10.0**usual + 1e-9, 8)
    facts, back, known = symbols.read(message, True, sizes, 8)
    assert (facts.tolist(), back.tolist(), known) == ([code, seed % 60], values.tolist(), n)
    _, back, known = symbols.read(message[: len(message) // 2], False, sizes, 8)
    assert back[:known].tolist() == values[:known].tolist()


def test_the_code_is_near_the_entropy_of_a_geometric_source():
    values = np.random.default_rng(0).geometric(0.2, 20_000) - 1
    entropy = -(0.2 * np.log2(0.2) + 0.8 * np.log2(0.8)) / 0.2 + 0.8  # with the signs
    assert 8 * len(symbols.written((0, 0), values, np.ones(20_000), 8)) / 20_000 == pytest.approx(
        entropy, rel=0.03
    )


@pytest.mark.parametrize("encoder", CODERS)
@pytest.mark.parametrize(
    ("position", "gaps", "payload"), [(0, (), 244), (128 * 300, (), 20), (5, [(9, 90)], 20)]
)
def test_packets_written_from_the_manual_alone_decode(encoder, position, gaps, payload, tmp_path):
    model = csnet.fit(coded(encoder, target_rmse=0.05, link__radio={"like": "ble", "payload": payload}))
    model.save(tmp_path / "m.npz")
    q = (np.random.default_rng(0).standard_cauchy(128) * 30 / np.arange(1, 129)).astype(int).tolist()
    payloads = manual_coder.packets(tmp_path / "m.npz", 1, position, 41, 3, q, gaps)
    decoded = model.decode([("2", own) for own in payloads[::-1]], start=position)
    step, kept = 0.001 * 2 ** (41 / 8), ~np.isin(np.arange(128), [t for gap in gaps for t in range(*gap)])
    expected = model.offsets[1] + step * (idct(q, norm="ortho") if encoder == "transform" else np.cumsum(q))
    assert decoded.signals[1, kept] == pytest.approx(expected[kept])
    assert decoded.std[1, kept] == pytest.approx(0.6 * step * 2**-1.5)
    assert np.isnan(decoded.signals[1, ~kept]).all()
    assert max(map(len, payloads)) <= payload


@pytest.mark.parametrize("encoder", CODERS)
@given(seed=st.integers(0, 999), jump=st.floats(-4, 5), gaps=st.booleans())
def test_limits_hold_in_every_window_whatever_comes(encoder, models, seed, jump, gaps):
    random = np.random.default_rng(seed)
    values = waves(3, 300, seed) + 10**jump * random.standard_cauchy((3, 300)) * (random.random(300) < 0.1)
    values[random.random(values.shape) < 0.05 * gaps] = np.nan
    errors = models[encoder].decode(models[encoder].encode(values)).signals - values
    assert np.array_equal(np.isnan(errors), np.isnan(values))
    assert np.nanmax(np.abs(errors)) <= 0.3
    for first, stop in ((0, 128), (128, 256), (256, 300)):
        assert (np.nanmean(np.square(errors[:, first:stop]), axis=1) <= np.square([0.01, 0.1, 0.2])).all()


@pytest.fixture(scope="module")
def models():
    return {
        name: csnet.fit(coded(name, target_rmse=[0.01, 0.1, 0.2], target_max_error=0.3)) for name in CODERS
    }


@pytest.mark.parametrize("encoder", CODERS)
@pytest.mark.parametrize("keys", [{"target_db": -18}, {"target_rmse": 0.05}, {"allocation__bytes": 90}])
@pytest.mark.sampled
def test_a_saved_model_sends_what_the_run_does_and_wastes_no_error(encoder, keys, tmp_path):
    result = run(own := coded(encoder, signal__train=0.5, **keys))
    csnet.fit(own).save(tmp_path / "m.npz")
    packets = (model := csnet.load(tmp_path / "m.npz")).encode(VALUES[:, 550:])
    assert sum(len(packet.payload) for packet in packets) == result.bytes
    assert np.array_equal(model.decode(packets).signals, result.estimates[:, 550:])
    if "allocation__bytes" in keys:
        assert result.bytes / result.windows == pytest.approx(90, rel=0.15)
    else:
        assert result.windows_on_target == result.success_rate == 1
        assert result.totals.excess(result.plan).min() > 0.6
    assert np.sqrt(np.mean(np.square(result.std[:, 550:]))) == pytest.approx(result.rmse.mean(), rel=0.25)


@pytest.mark.parametrize(("step", "kind"), [(0.01, float), (1 / 16, float), (0.0098, np.float32), (3, float)])
def test_lossless_coding_is_at_the_real_resolution(step, kind):
    levels = np.rint(np.random.default_rng(0).normal(0, 2, (2, 1024)).cumsum(axis=1))
    values = (step * levels + 17.3).astype(kind).astype(float)
    assert lattice(values[0], values[0, 0])[0] == pytest.approx(step, rel=1e-4)
    result = run(coded("delta", values, target_max_error=0))
    assert np.array_equal(np.rint((result.estimates - 17.3) / step), levels)
    assert result.success_rate == 1
    assert 8 * result.bytes / 1024 < 3.1 + 0.7  # the changes' entropy, and framing


def test_targets_by_name_and_noise_that_the_node_cannot_see():
    frame, targets = pd.DataFrame(VALUES.T, columns=["A", "b c", "7"]), {"7": 0.2, "a": 0.04, "B c": 0.1}
    result = run(coded("transform", frame, target_rmse=targets, sensors__noise_variance=4e-4))
    assert result.rmse == pytest.approx([0.04, 0.1, 0.2], rel=0.2)
    assert result.success_rate == 1


@pytest.mark.parametrize("encoder", CODERS)
def test_a_window_that_is_cut_short_gives_what_it_can_and_bad_packets_are_named(encoder):
    model = csnet.fit(coded(encoder, target_rmse=0.01, link__radio={"like": "ble", "payload": 20}))
    packets = [packet for packet in model.encode(VALUES[:, :128]) if packet.sensor == "1"]
    decoded = model.decode([*packets[:2], packets[2]._replace(payload=packets[2].payload[:-1]), *packets[3:]])
    assert ["truncated" in decoded.notes[0], "some of its packets" in decoded.notes[1]] == [True, True]
    known = ~np.isnan(errors := decoded.signals[0] - VALUES[0, :128])
    assert known.sum() > 20
    assert np.mean(np.abs(errors[known]) < 2 * decoded.std[0, known]) > 0.8
    assert errors[known].std() < 0.3 * VALUES[0, :128].std()


def test_the_intel_temperatures_reach_a_fifth_of_a_degree_in_5000_bytes(data):
    result = run(
        signal__file=data / "intel_lab_temperature.csv", sensors__encoder="transform", target_rmse=0.2
    )
    assert (result.bytes < 5000, int((result.rmse <= 0.2).sum())) == (True, 45)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"link__bits": 8}, "link.bits: does not go with"),
        ({"allocation__mean_rate": 0.2}, "mean_rate: does not go with"),
        ({"link__mode": "message-passing"}, "only 'upload'"),
        ({"signal__train": 0}, "needs a recording with a training part"),
        ({"target_rmse": {"1": 0.1}}, "no entry for 2, 3"),
        ({"target_rmse": {"x": 0.1}}, "no sensor is called 'x'"),
        ({"target_rmse": [0.1]}, "one entry for each of the 3"),
        ({"target_rmse": 0}, "should be greater than 0"),
        ({"target_rmse": 0.1, "allocation__bytes": 99}, "not to both"),
        ({"allocation__bytes": 9}, "too few; the least is"),
    ],
)
def test_mistakes_are_named(changes, cause):
    with pytest.raises(csnet.InputError, match=cause):
        run(coded("delta", **changes))


def test_a_large_offset_loosens_no_limit():
    counts = 3e7 + np.random.default_rng(1).integers(0, 5, (1, 1024)).cumsum(axis=1)
    assert run(coded("delta", counts, target_max_error=0)).max_error[0] < 1e-6
    assert 5e-7 < run(coded("transform", 52 + 1e-4 * waves(1), target_max_error=1e-6)).max_error[0] <= 1e-6


@pytest.mark.parametrize(
    "keys",
    [
        {"sensors__encoder": "transform", "target_rmse": 0.03},
        {"sensors__encoder": "delta", "target_rmse": 0.03},
        {"sensors__matrix": "coefficients", "allocation__mean_rate": 0.5},
        {"sensors__matrix": "gaussian", "allocation__mean_rate": 0.5},
    ],
)
@pytest.mark.parametrize(("sensors", "payload"), [(6, 244), (1, 244), (6, 27), (1, 27)])
@pytest.mark.sampled
def test_the_prediction_counts_packets_lost_for_good(keys, sensors, payload):
    """Neighbours fill a lost window, with a deviation on the wide side. A lone sensor loses its level."""
    link = {"loss": 0.15, "confirmed": False, "retries": 0, "radio": {"like": "ble", "payload": payload}}
    result = run(recording(network(sensors, 32768 // sensors), trials=4, link=link, **keys))
    assert 0.5 < result.mse.sum() / result.plan.predicted_mse.sum() < 1.5
