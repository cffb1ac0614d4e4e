import numpy as np
import pytest
from cases import run, scenario

import csnet
from csnet.simulation.network import Network
from sensors.links.hops import UP, Hops
from sensors.links.topology import Topology
from sensors.messages import Belief, Evidence, encode
from sensors.streams import Streams

EIGHT = scenario(signal__n=2000, sensors__noise_variance=1e-4, allocation__rates=[0.25] + [0.15] * 7)
# Stored matrices are the same whatever the link does; lazily drawn ones depend on the order of the products.
SMALL = scenario(
    signal__n=400, sensors__matrix="rademacher", sensors__noise_variance=1e-4, allocation__rates=[0.4] * 3
)
CHAIN = {"link__topology": "tree", "link__positions": [[10, 0], [20, 0], [30, 0]], "link__base": [0, 0]}


def test_loss_and_eight_bits_cost_little():
    perfect, lossy = run(EIGHT, trials=10), run(EIGHT, trials=10, link__loss=0.2, link__bits=8)
    assert lossy.status == "converged"
    assert lossy.nmse_db < perfect.nmse_db + 0.5
    assert perfect.bytes / perfect.each("messages").sum() >= 7 * lossy.bytes / lossy.each("messages").sum()


@pytest.mark.parametrize("mode", ["message-passing", "upload"])
def test_total_loss_ends_and_says_so(mode):
    result = run(EIGHT, link__loss=1, link__mode=mode)
    assert (result.status, result.success_rate, result.nmse_db) == ("degraded", 0, 0)
    assert result.rounds < 100
    assert "never heard: sensors 1, 2, 3" in result.notes[0]


@pytest.mark.parametrize(
    "changes",
    [
        CHAIN,
        {"link__delay": [0, 1, 3]},
        {"link__loss": 0.3, "link__burst": 4},
        {"link__loss": 0.3, "link__retries": 2, **CHAIN},
        {"link__mode": "upload", "link__loss": 0.5},
    ],
)
@pytest.mark.parametrize("correlation", [0, 0.8])
def test_a_bad_link_costs_rounds_not_accuracy(changes, correlation):
    perfect, bad = (run(SMALL, signal__correlation=correlation, **link) for link in ({}, changes))
    assert bad.status == "converged"
    assert bad.nmse_db == pytest.approx(perfect.nmse_db, abs=0.2)


def test_a_tree_sums_evidence_and_relays_uploads():
    star, tree = run(SMALL), run(SMALL, **CHAIN)
    assert tree.parents.tolist() == [-1, 0, 1]
    assert tree.mse == pytest.approx(star.mse, rel=1e-6)
    assert tree.each("bytes_sent")[2] == star.each("bytes_sent")[2]
    uploads = run(SMALL, link__mode="upload", **CHAIN)
    assert (uploads.each("bytes_sent") / uploads.each("bytes_sent")[2]).tolist() == [3, 2, 1]


def test_bytes_and_joules_follow_the_encoding_and_the_radio_model():
    result = run(SMALL, energy__distance=30, signal__sample_seconds=2)
    arrays, rounds = (np.zeros((1, 400)), np.zeros((1, 0, 400)), np.zeros((1, 1, 0, 0))), result.rounds
    sent, received = (
        (rounds + 1) * len(encode(Evidence(*arrays))) + 8 * 400,  # the estimate is delivered
        rounds * len(encode(Belief(*arrays, 1))),
    )
    assert result.bytes == 3 * (sent + received)
    joules = 8 * (sent * (5e-8 + 1e-10 * 900) + received * 5e-8) + 400 * 1e-4 + 800 * 3e-5
    assert result.joules == pytest.approx([joules] * 3)
    assert result.lifetime_days == pytest.approx(20_000 / joules * 800 / 86_400)


@pytest.mark.parametrize(
    "changes",
    [{"link__failures": [{"sensor": 2, "round": 3}]}, {"energy__battery_joules": [100, 0.062, 100]}],
)
def test_fusion_goes_on_without_a_dead_sensor(changes):
    result = run(SMALL, **changes)
    assert result.status == "degraded"
    assert "sensor 2." in result.notes[0]
    assert result.mse[[0, 2]].max() < 1e-4 < result.mse[1]
    assert "sensors 2, 3." in run(SMALL, **changes, **CHAIN).notes[0]


def test_the_dead_stay_dead_in_later_windows():
    result = run(SMALL, signal__windows=2, fusion__local_steps=1, link__failures=[{"sensor": 1, "round": 3}])
    assert result.each("updates")[0] == 2
    assert not result.estimates[0, 400:].any()


def test_quantised_uploads_are_decoded_with_the_noise_that_they_add():
    errors = [
        run(SMALL, link__mode="upload", link__bits=bits, sensors__noise_variance=0).nmse_db
        for bits in (6, 10)
    ]
    assert errors[0] - errors[1] == pytest.approx(4 * 6.02, abs=2.5)


@pytest.mark.parametrize(("burst", "run_length"), [(None, 1 / 0.8), (5, 5)])
def test_losses_have_the_rate_and_the_bursts_asked(burst, run_length):
    sensors, radio = np.arange(200), Network.of(scenario(link__loss=0.2, link__burst=burst), [""] * 200).radio
    hops, lost = Hops(radio, Streams(0)), np.ones((400, 200), dtype=bool)
    for number in range(400):
        hops.start(number)
        lost[number] = ~hops.cross(UP, sensors, 1)
    assert lost.mean() == pytest.approx(0.2, abs=0.015)
    assert lost[1:].sum() / (lost[1:] & ~lost[:-1]).sum() == pytest.approx(run_length, rel=0.05)


def test_a_tree_has_the_fewest_hops():
    points = np.random.default_rng(0).uniform(-50, 50, (60, 2))
    tree, everyone = Topology.tree(points, np.zeros(2), 25), np.vstack([points, [0, 0]])
    near, reached = np.linalg.norm(everyone[:, None] - everyone, axis=-1) <= 25, np.arange(61) == 60
    for level in tree.levels:
        grown = near[reached].any(axis=0)
        assert level.tolist() == np.flatnonzero(grown & ~reached).tolist()
        reached = grown
    with pytest.raises(csnet.InputError, match="m would do"):
        Topology.tree(points, np.zeros(2), 5)


def test_sequential_decoding_moves_on_from_a_dead_lead():
    result = run(SMALL, fusion__decoder="sequential", link__failures=[{"sensor": 1, "round": 3}])
    assert "sensor 1." in result.notes[0]
    assert result.mse[1:].max() < 1e-3
