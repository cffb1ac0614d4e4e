"""Packets, time on air, energy and the duty cycle."""

import re

import numpy as np
import pytest
from cases import nmse_db, plan, problem, run, scenario
from test_links import CHAIN

import csnet
from csnet.simulation.network import Network
from sensors.links.hops import Hops
from sensors.links.upload import upload
from sensors.streams import Streams

ONE = scenario(signal__n=1000, signal__sparsity=0.003, link__mode="upload", link__bits=8)
LORA = scenario(signal__n=4000, signal__sparsity=0.05, allocation__rates=[0.2, 0.2], link__bits=10)
LORA = scenario(LORA, link__radio="lorawan-sf12", link__confirmed=False)


@pytest.mark.parametrize(
    ("radio", "size", "packets", "seconds"),
    [
        ("lorawan-sf7", 242, 1, 0.3996),
        ("lorawan-sf12", 51, 1, 2.793),
        ("802.15.4", 116, 1, 133 * 32e-6),
        ("802.15.4", 118, 2, 2 * (10 + 55 + 17) * 32e-6),
        ("ble", 244, 1, 261 * 8e-6),
        ({"bit_rate": 800, "transmit_watts": 1, "receive_watts": 1, "overhead": 5}, 95, 1, 1.0),
    ],
)
def test_time_on_air(radio, size, packets, seconds):
    result = run(ONE, allocation__rates=[(size - 8) / 1000], link__radio=radio)
    assert (result.packets, result.airtime) == (packets, pytest.approx(seconds, rel=3e-4))
    assert result.bytes == result.plan.bytes


def test_joules_and_latency_by_hand():
    result = run(
        ONE, allocation__rates=[0.1] * 3, link__radio="802.15.4", signal__sample_seconds=0.01, **CHAIN
    )
    packet, acknowledgement, sending, listening = (108 + 17) * 32e-6, 11 * 32e-6, 0.0522, 0.0564
    own, relayed = np.array([3, 2, 1]), np.array([2, 1, 0])
    joules = own * (packet * sending + acknowledgement * listening)
    joules += relayed * (packet * listening + acknowledgement * sending)
    assert result.each("radio_joules") == pytest.approx(joules)
    assert result.each("compute_joules") == pytest.approx([100 * 1000 * 6e-10] * 3)
    assert result.latency == pytest.approx(10 + 6 * (packet + acknowledgement))
    assert run(LORA).latency == pytest.approx(4000 + 2.793 * (24 / 0.01 + 1), rel=1e-3)


def test_long_messages_are_split_and_repeated():
    small = scenario(signal__n=400, allocation__rates=[0.4] * 3, link__radio="802.15.4", link__loss=0.25)
    result = run(small, trials=5)
    assert result.success_rate == 1
    received = result.each("bytes_received").sum()  # of which a quarter was sent again
    assert 116 * result.packets == pytest.approx(result.each("bytes_sent").sum() + received / 0.75, rel=0.04)


@pytest.mark.slow
def test_lost_packets_cost_little_and_are_predicted():
    whole, lossy = (run(LORA, trials=10, link__loss=loss) for loss in (0, 0.2))
    assert lossy.status == "converged"
    assert whole.nmse_db + 1 < lossy.nmse_db < whole.nmse_db + 3 < -55
    assert lossy.nmse_db == pytest.approx(lossy.plan.predicted_nmse_db, abs=1)
    confirmed = run(LORA, trials=10, link__loss=0.2, link__confirmed=True, link__mode="upload")
    assert confirmed.nmse_db == whole.nmse_db
    assert confirmed.packets == pytest.approx(whole.packets / 0.8, rel=0.07)


@pytest.mark.parametrize("changes", [{}, {"link__retries": 1}, {"link__retries": 2, "link__burst": 3}, CHAIN])
def test_the_planner_knows_the_share_that_is_lost(changes):
    radio = Network.of(scenario(link__loss=0.3, link__confirmed=False, **changes), list("abc")).radio
    senders = np.repeat(np.arange(3), 20_000)
    arrived = upload(Hops(radio, Streams(0)), senders, 0 * senders + 20).reshape(3, -1)
    assert 1 - arrived.mean(axis=1) == pytest.approx(radio.lost_for_good(), abs=0.015)


def test_any_of_a_windows_packets_decode_without_the_others():
    model = csnet.fit(scenario(LORA, signal__n=1000, allocation__rates=[0.4, 0.4]))
    signals = problem(sensors=2, n=1000, m=1, sparsity=0.05)[2]
    packets = model.encode(signals)
    assert max(len(packet.payload) for packet in packets) <= 51
    assert sum(len(packet.payload) for packet in packets) == model.plan.bytes
    for half in (packets[::2], packets[:0:-2]):
        decoded = model.decode(half)
        assert nmse_db(decoded.signals, signals) < -45
        assert re.match(
            r"Decoded from some of its packets: sensor 1 at sample 0 \([67] of 13\)", decoded.notes[0]
        )


def test_a_plan_over_the_duty_cycle_says_what_would_fit():
    (note,) = plan(LORA).notes
    size, seconds = re.search(r"duty cycle of 1%.* about ([\d,]+) bytes .* = ([\d.]+)\.", note).groups()
    assert not plan(LORA, signal__sample_seconds=float(seconds)).notes
    assert plan(LORA, signal__sample_seconds=0.97 * float(seconds)).notes
    fewer = plan(
        LORA, allocation__rates="equal", sensors__count=2, allocation__bytes=int(size.replace(",", ""))
    )
    assert not any("duty" in note for note in fewer.notes)
    passing = run(signal__n=400, link__radio="lorawan-sf9")
    assert "duty cycle" in passing.plan.notes[0]
    assert "duty cycle" in passing.notes[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"link__radio": "zigbee"}, "link.radio: should be one of first-order"),
        ({"link__radio": {"payload": 50}}, "link.radio: needs bit_rate"),
        ({"link__radio": {"like": "ble", "payload": 5}}, "link.radio.payload: should be greater"),
        ({"link__radio": "ble", "energy__distance": 5}, "only to the first-order radio"),
        ({"link__bits": "few"}, "from 1 to 32, or auto"),
        ({"link__confirmed": False, "link__mode": "message-passing"}, "applies to uploads"),
        ({"link__confirmed": False, "link__loss": 0.2}, "20% of its packets are lost for good"),
        ({"allocation__bytes": 10}, "too few; the least is 19"),
    ],
)
def test_refusals(changes, cause):
    with pytest.raises(csnet.InputError, match=cause):
        plan(**changes)


@pytest.mark.slow
def test_the_lifetime_of_a_synthetic_network(tmp_path):
    network = scenario(
        sensors__count=3, link__bits="auto", link__radio={"like": "ble", "payload": 100}, **CHAIN
    )
    table = csnet.lifetime(network, backend="local", out=tmp_path).table.set_index("way")
    assert list(table.index) == ["message passing", "upload", "raw"]
    assert (table["nmse_db"] < -40).all()
    assert table["days"].idxmax() == "upload"
    assert table.loc["upload", "bytes"] == run(network, link__mode="upload").bytes
    assert csnet.load(tmp_path).scenario.link.radio == network.link.radio
