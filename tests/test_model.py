"""Fitting a model, and encoding and decoding with it."""

import json
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from cases import nmse_db, problem, run, scenario, waves
from hypothesis import given, strategies as st
from scipy import stats
from test_commands import csnet_command  # noqa: F401
from test_real_input import LEADS

import csnet
from sensors.packets import pack, unpack

NAMES = ["north", "=east", "süd", "west"]
FRAME = pd.DataFrame(waves(length=2048).T, columns=NAMES)
BASE = scenario(signal__file=FRAME, signal__window=128, signal__train=0.5, allocation__mean_rate=0.25)
LATER = FRAME[1024:].to_numpy().T
DECODE = """
import csnet, json, numpy, sys
packets = [csnet.Packet(name, bytes.fromhex(payload)) for name, payload in json.load(sys.stdin)]
numpy.save(sys.argv[2], csnet.load(sys.argv[1]).decode(packets).signals)
"""


@pytest.fixture(scope="module")
def model():
    return csnet.fit(scenario(BASE, link__bits=10))


@pytest.fixture(scope="module")
def packets(model):
    return model.encode(LATER)


def centred_nmse_db(estimates, signals, window):
    windows = signals.reshape(len(signals), -1, window)
    means = np.repeat(windows.mean(axis=2), window, axis=1)
    return nmse_db(estimates - means, signals - means)


@pytest.mark.parametrize("bits", [None, 10])
@pytest.mark.slow
def test_the_ecg_decodes_in_another_process_as_in_a_run(data, tmp_path, bits):
    path = data / "ecg_ptb_s0010.csv"
    ecg = scenario(signal__file=path, signal__columns=LEADS, signal__train=0.5, allocation__mean_rate=0.1)
    ecg = scenario(ecg, link__bits=bits, link__mode="upload")
    csnet.fit(ecg).save(tmp_path / "model.npz")
    later = pd.read_csv(path)[4096:]
    packets = csnet.load(tmp_path / "model.npz").encode(later)
    random.Random(0).shuffle(packets)
    sent = json.dumps([(packet.sensor, packet.payload.hex()) for packet in packets])
    command = [sys.executable, "-c", DECODE, tmp_path / "model.npz", tmp_path / "signals.npy"]
    subprocess.run(command, input=sent, text=True, check=True)
    result, error = (
        run(ecg),
        centred_nmse_db(np.load(tmp_path / "signals.npy"), later[LEADS].to_numpy().T, 512),
    )
    assert error == pytest.approx(result.nmse_db, abs=0.05)
    assert error < -25
    assert sum(len(packet.payload) for packet in packets) == result.bytes


@pytest.mark.parametrize(
    "changes",
    [
        {"link__bits": 6},
        *({"sensors__matrix": kind} for kind in ("gaussian", "coefficients")),
        *(
            {"sensors__matrix": kind}
            for kind in ("rademacher", "sparse-binary", "dct", "subsample", "staggered")
        ),
        {"sensors__matrix": np.random.default_rng(0).normal(size=(60, 128))},
        {"signal__basis": "db4", "sensors__shared_matrix": True},
        {"signal__basis": "learned"},
        {"signal__prior": "learned"},
        {"fusion__decoder": "lasso", "fusion__options": {"penalty": 0.02}},
    ],
)
@pytest.mark.sampled
def test_a_saved_model_does_what_the_simulator_does(changes, tmp_path):
    uneven = scenario(BASE, signal__file=FRAME[:1900], link__mode="upload", **changes)
    csnet.fit(uneven).save(tmp_path / "model")
    model, result = csnet.load(tmp_path / "model"), run(uneven)
    packets = model.encode(FRAME[950:1900])
    assert sum(len(packet.payload) for packet in packets) == result.bytes
    errors = np.square(model.decode(packets).signals - FRAME[950:1900].to_numpy().T).mean(axis=1)
    assert errors == pytest.approx(result.mse, rel=0.02)
    assert result.nmse_db < -3


@pytest.mark.slow
def test_lazy_matrices_give_the_errors_of_a_models_stored_ones():
    network = scenario(trials=60, sensors__noise_variance=0, allocation__rates=[0.3, 0.3], link__bits=8)
    model, stored = csnet.fit(network), []
    for seed in range(60):
        signals = problem(seed, sensors=2, n=1000, m=1)[2]
        stored.append(nmse_db(model.decode(model.encode(signals, 1000 * seed), 1000 * seed).signals, signals))
    assert stats.ks_2samp(stored, 10 * np.log10(run(network, link__mode="upload").trial_nmse)).pvalue > 1e-3
    assert np.median(stored) < -35


def test_a_picture():
    rows, columns = np.indices((32, 48))
    picture = np.array([100 + 80 * np.sin(rows / 5) * np.cos(columns / 7 + shift) for shift in (0, 0.3)])
    model = csnet.fit(scenario(signal__file=picture, sensors__matrix="dct", allocation__mean_rate=0.3))
    assert nmse_db(model.decode(model.encode(picture)).signals - 100, picture - 100) < -20


def test_fit_learns_from_the_whole_recording_by_default():
    louder = FRAME.copy()
    louder[1024:] = 20 + 10 * (louder[1024:] - 20)
    half, whole = (
        csnet.fit(scenario(BASE, signal__file=louder, signal__train=share)) for share in (0.5, None)
    )
    assert (whole.prior.energy > 20 * half.prior.energy).all()


def test_order_and_repeats_change_nothing(model, packets):
    decoded, jumbled = model.decode(packets), model.decode(iter(packets[::-1] + packets[3:9]))
    assert np.array_equal(decoded.signals, jumbled.signals)
    assert decoded.notes == jumbled.notes == []
    assert decoded.frame.to_dict("list") == dict(zip(NAMES, decoded.signals.tolist(), strict=True))
    assert 0.88 < np.mean(abs(decoded.signals - LATER) < 2 * decoded.std) < 0.99


def test_sensors_are_matched_by_name(model, packets, tmp_path):
    shuffled = FRAME[1024:][NAMES[::-1]].assign(other=1.5).rename(columns=str.upper)
    shuffled.to_csv(tmp_path / "later.csv", index=False, sep=";")
    assert model.encode(shuffled) == model.encode(tmp_path / "later.csv") == packets
    assert model.encode([shuffled[name] for name in shuffled]) == model.encode(dict(shuffled)) == packets
    with pytest.raises(csnet.InputError, match="no sensor is called 'west'"):
        model.encode(FRAME[NAMES[:3]])
    for values in (LATER[:3], LATER[:, :100]):
        with pytest.raises(csnet.InputError, match="takes 4 sensors of at least 128 samples"):
            model.encode(values)


def test_another_interval_or_window_is_not_taken_for_the_models():
    model = csnet.fit(scenario(BASE, signal__sample_seconds=60))
    with pytest.raises(csnet.InputError, match="every 60 s, but these are 300 s apart"):
        model.encode(FRAME.set_index(pd.date_range("2024-01-01", periods=2048, freq="5min")))
    short, long = (csnet.fit(scenario(signal__n=n, allocation__rates=[60 / n] * 2)) for n in (120, 240))
    assert "another model" in long.decode(short.encode(np.eye(2, 120))).notes[0]


def test_a_stream_can_be_encoded_and_decoded_piece_by_piece(model, packets):
    assert model.encode(LATER[:, :384]) + model.encode(LATER[:, 384:], start=384) == packets
    tail = model.decode(packets[12:], start=384)
    assert np.array_equal(tail.signals, model.decode(packets).signals[:, 384:])
    assert tail.frame.index[0] == 384
    restarted = model.decode(packets[:8] + model.encode(LATER[:, 384:512]))
    assert "different packets for one window" in restarted.notes[0]
    assert np.isnan(restarted.signals[:, :128]).all()
    with pytest.raises(csnet.InputError, match="give a later start"):
        model.decode(model.encode(LATER, start=2**32))


def test_gaps_are_filled_from_the_others_or_stay_empty_and_are_named(model, packets):
    values = LATER.copy()
    values[3], values[0, 300:310] = np.nan, np.nan
    sent = model.encode(values)
    decoded = model.decode(sent[3:8] + sent[9:])
    empty, filled = np.zeros((2, *LATER.shape), dtype=bool)
    empty[:, :128] = filled[3, 128:] = filled[1, 256:384] = filled[0, 300:310] = True
    assert np.array_equal(np.isnan(decoded.signals), empty)
    assert np.array_equal(np.isnan(decoded.std), empty)
    assert np.array_equal(decoded.filled, filled)
    assert "filled in: sensor north, samples 300 to 309; sensor =east, samples 256 to 383" in decoded.notes[0]
    assert "left empty: sensor north, samples 0 to 127" in decoded.notes[1]
    whole = np.square(model.decode(packets).signals - LATER)[~empty & ~filled].mean()
    assert np.square(decoded.signals - LATER)[~empty & ~filled].mean() < 1.5 * whole
    assert model.decode([]).signals.shape == (4, 0)


def test_bad_packets_are_named_and_left_out(model, packets):
    foreign, good = csnet.fit(scenario(BASE, link__bits=10, seed=1)).encode(LATER)[0], packets[0]
    bad = {
        "truncated": good._replace(payload=good.payload[:-1]),
        "truncated:": good._replace(payload=b""),
        "too long": good._replace(payload=good.payload + b"x"),
        "another model": foreign,
        "another model or sensor": good._replace(sensor="west"),
        "does not have": good._replace(sensor="nowhere"),
        "damaged": good._replace(payload=bytes([good.payload[0] + 16]) + good.payload[1:]),
        "version 5": good._replace(payload=bytes([good.payload[0] + 48]) + good.payload[1:]),
    }
    for cause, packet in bad.items():
        decoded = model.decode([*packets[:4], packet])
        assert np.array_equal(decoded.signals, model.decode(packets[:4]).signals)
        (note,) = decoded.notes
        assert cause in note
        assert f"packet 5 (sensor {packet.sensor})" in note
    with pytest.raises(csnet.InputError, match=r"packet 1: expected a csnet\.Packet"):
        model.decode([good.payload])


@given(st.integers(0, 999), st.integers(1, 32), st.integers(1, 40), st.integers(-30, 30), st.booleans())
def test_values_arrive_within_half_a_step_with_ten_bytes_of_framing(seed, bits, count, exponent, mean):
    values = np.random.default_rng(seed).normal(size=count + 1) * 10.0**exponent
    level = values[:1][:mean] * 1000
    (payload,) = pack(7, 2**33 - 1, level, values[1:], bits)
    assert len(payload) <= np.ceil((count + mean) * bits / 8) + 10
    *arrived, step, _ = unpack(payload, count, bits, mean)
    held = np.clip(values[1:], -step * 2 ** (bits - 1), step * 2 ** (bits - 1))  # the outer cells are open
    assert np.abs(np.concatenate(arrived) - [*level, *held]).max() <= 0.501 * step
    assert (
        np.square(arrived[1] - values[1:]).mean()
        <= (1.1 * max(abs(values[1:]).max(), abs(level).sum() / 2**16) / 2**bits) ** 2 * 1.001
    )
    assert step <= 2.2 * max(np.abs(values[1:]).max(), np.abs(level).sum() / 2**16) / 2**bits


@pytest.mark.slow
def test_the_mean_is_measured_with_noise_and_sent_like_the_rest():
    def error_of_means(**changes):
        result = run(BASE, **changes)
        return np.abs((result.estimates - result.signals)[:, 1024:].reshape(4, -1, 128).mean(axis=2)).mean()

    assert error_of_means(link__bits=32) < 1e-8
    for changes in ({"sensors__snr_db": 0}, {"link__mode": "upload", "link__bits": 2}):
        assert 1e-3 < error_of_means(**changes) < 0.1


def test_a_large_offset_costs_nothing(model, packets):
    high = csnet.fit(scenario(BASE, signal__file=FRAME + 1e9, link__bits=10))
    errors = high.decode(high.encode(LATER + 1e9)).signals - 1e9 - LATER
    assert errors.std() == pytest.approx((model.decode(packets).signals - LATER).std(), rel=0.01)


def test_files_that_are_not_models_are_refused_and_none_is_overwritten(model, tmp_path):
    model.save(tmp_path / "model.npz")
    with pytest.raises(csnet.InputError, match="cannot be written"):
        model.save(tmp_path / "model.npz")
    np.savez(tmp_path / "newer.npz", format=4)
    model.prior.save(tmp_path / "prior.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "model.npz").read_bytes()[:-40])
    for name in ("newer.npz", "prior.npz", "cut.npz", "absent.npz"):
        with pytest.raises(csnet.InputError, match="cannot be loaded as a model"):
            csnet.load(tmp_path / name)
    with pytest.raises(csnet.InputError, match="not with code"):
        csnet.fit(scenario(BASE, sensors__matrix=lambda m, n, random: np.eye(m, n))).save(
            tmp_path / "own.npz"
        )


def test_the_commands(csnet_command, tmp_path):  # noqa: F811
    FRAME.rename_axis("time_s").to_csv("log.csv")
    assert csnet_command("fit", "log.csv", "--set", "allocation.mean_rate=0.3")[0] == 0
    assert csnet_command("encode", "model.npz", "log.csv")[0] == 0
    lines = (tmp_path / "packets.jsonl").read_text().splitlines()
    (tmp_path / "received.jsonl").write_text("\r\n".join(["", *lines[::-1], lines[0][:50]]))
    code, out, _ = csnet_command("decode", "model.npz", "received.jsonl")
    assert (code, f"received.jsonl line {len(lines) + 2}" in out) == (0, True)
    decoded = pd.read_csv("decoded.csv", index_col="time_s")
    assert list(decoded) == ["north", "'=east", "süd", "west"]
    assert centred_nmse_db(decoded.to_numpy().T, FRAME.to_numpy().T, 512) < -15
    assert csnet_command("decode", "model.npz", "packets.jsonl", "--out", "all.npz")[0] == 0
    assert np.load("all.npz")["signals"] == pytest.approx(decoded.to_numpy().T)
    for words, cause in {
        "decode model.npz packets.jsonl": "already exists",
        "decode model.npz packets.jsonl --out model.npz --overwrite": "is an input",
        "decode model.npz log.csv --overwrite": "no packet can be decoded",
        "encode log.csv log.csv --overwrite": "cannot be loaded as a model",
    }.items():
        code, _, error = csnet_command(*words.split())
        assert (code, cause in error, error.count("\n")) == (2, True, 1)
    assert len(pd.read_csv("decoded.csv")) == 2048
