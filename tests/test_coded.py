"""Local steps, and messages as entropy-coded changes."""

import numpy as np
import pytest
from cases import run, scenario, waves
from hypothesis import given, settings, strategies as st
from scipy import stats
from test_promises import mixture

import csnet
from sensors.denoisers.bayes import JointBayes
from sensors.links import delivery, entropy
from sensors.links.changes import ChangeCoder
from sensors.links.coded import Channel
from sensors.messages import plus, rows, zeros_like
from sensors.priors.groups import VarianceGroups
from sensors.priors.posterior import evidence, layout_of, pool

# Stored matrices are the same whatever the link does, so that errors can be compared in few trials.
BASE = scenario(sensors__matrix="rademacher", sensors__noise_variance=1e-4)
FOUR = scenario(BASE, allocation__rates=[0.3, 0.2, 0.2, 0.2])
CHAIN = {
    "link__topology": "tree",
    "link__positions": [[10 * k, 0] for k in (1, 2, 3, 4)],
    "link__base": [0, 0],
}
seeds = st.integers(0, 2**32)


def bits_each(result):
    return 8 * result.bytes / result.plan.n / len(result.mse)


@pytest.mark.parametrize(
    ("n", "rates"),
    [(2000, [0.26, 0.15]), (2000, [0.25] + [0.15] * 7), (1000, [0.15] * 32), (1000, [0.15] * 100)],
)
@pytest.mark.sampled
def test_few_exchanges_and_few_bits(n, rates):
    network = scenario(BASE, trials=3 if len(rates) < 32 else 1, signal__n=n, allocation__rates=rates)
    single, local = (run(network, fusion__finish=False, fusion__local_steps=steps) for steps in (1, None))
    assert local.rounds <= single.rounds / 3
    assert local.nmse_db < single.nmse_db + 0.1 < -30
    coded, lossy = (run(network, link__bits="auto", link__loss=loss) for loss in (0, 0.2))
    assert coded.status == lossy.status == "converged"
    assert bits_each(coded) <= 16
    assert coded.nmse_db < single.nmse_db + 0.3
    assert lossy.nmse_db < single.nmse_db + 0.5


@pytest.mark.parametrize(
    "changes",
    [
        {"signal__correlation": 0.9},
        {"signal__correlation": 0.9, "link__loss": 0.2, "link__delay": [0, 1, 0, 2], **CHAIN},
        {"signal__prior": mixture([0.05, 0.05], [0.3, 1.7], [0.5, 0], 4)},
        {"fusion__schedule": "type2"},
        {"fusion__learn": True},
        {"fusion__decoder": "sequential"},
        {"fusion__decoder": "group-threshold", "allocation__rates": [0.4] * 4},
        {"fusion__decoder": "individual", "allocation__rates": [0.4] * 4},
    ],
)
def test_every_kind_of_evidence_can_be_coded_and_stale(changes):
    single, coded = run(FOUR, fusion__local_steps=1, **changes), run(FOUR, link__bits="auto", **changes)
    assert coded.status == "converged"
    assert coded.nmse_db < single.nmse_db + 0.3 < -28
    assert coded.bytes < single.bytes / 25


@pytest.mark.slow
def test_a_recording_can_be_coded():
    recording = scenario(signal__file=waves(length=512), signal__window=128, allocation__mean_rate=0.3)
    plain, coded = (run(recording, link__mode="message-passing", link__bits=bits) for bits in (None, "auto"))
    assert coded.nmse_db < plain.nmse_db + 0.3 < -8
    assert coded.bytes < plain.bytes / 15


@pytest.mark.parametrize("changes", [{}, {"link__bits": "auto", "link__loss": 0.2, "link__radio": "ble"}])
def test_placement_changes_nothing(changes):
    one, three = (run(FOUR, workers=workers, signal__correlation=0.5, **changes) for workers in (1, 3))
    assert three.mse == pytest.approx(one.mse, rel=1e-6)
    assert three.history == pytest.approx(one.history, rel=1e-6)
    assert (three.bytes, three.packets) == (one.bytes, one.packets)


def test_fusion_has_only_the_estimates_that_were_delivered():
    alone = run(FOUR, fusion__decoder="individual", allocation__rates=[0.4] * 4)
    assert alone.rounds == 1
    assert alone.each("bytes_sent") == pytest.approx([8000] * 4, abs=200)
    late = run(FOUR, link__failures=[{"sensor": 2, "round": int(run(FOUR).rounds)}])
    assert not late.estimates[1].any()
    assert late.mse[0] < 1e-4


@given(seeds, st.integers(0, 3000), st.floats(0, 23), st.floats(0, 1))
def test_numbers_come_back_exactly(seed, count, bits, share):
    random, most = np.random.default_rng(seed), int(2**bits) - 1
    numbers = random.integers(-most, most + 1, count) * (random.random(count) < share)
    contexts = random.integers(5, size=count)
    assert np.array_equal(entropy.unpack(entropy.pack(numbers, contexts), contexts), numbers)


def test_the_code_is_near_the_entropy_given_the_context():
    random, chances = np.random.default_rng(0), np.array([[0.005, 0.99, 0.005], [0.5, 0.3, 0.2]])
    numbers = np.concatenate([random.choice([-1, 0, 1], 10_000, p=own) for own in chances])
    bits = 8 * len(entropy.pack(numbers, np.repeat([0, 1], 10_000)))
    assert bits == pytest.approx(10_000 * stats.entropy(chances, base=2, axis=1).sum(), rel=0.03)


@given(seeds, st.floats(-10, 0))
def test_a_delivered_estimate_gains_a_hundredth_of_its_error(seed, exponent):
    random, groups = np.random.default_rng(seed), VarianceGroups.of_bands(np.array([0, 100, 300]))
    estimate, error = random.normal(size=300) * (random.random(300) < 0.2), 100 * 10**exponent
    arrived = delivery.decode(delivery.encode(estimate, error, groups), groups)
    assert np.square(arrived - estimate).sum() <= 0.01 * error


@settings(max_examples=20)
@given(
    seeds,
    st.sampled_from([0.0, 0.8]),
    st.lists(st.sampled_from(["lost", "unacknowledged", "through"]), max_size=8),
)
def test_no_loss_puts_the_ends_out_of_step(seed, correlation, fates):
    random, prior = np.random.default_rng(seed), csnet.BernoulliGaussian(0.3, 1, correlation).mixture(2, 60)
    groups = VarianceGroups.of_bands(prior.edges)
    coder = ChangeCoder(JointBayes(prior, groups), prior, groups, 2)

    def drawn():
        precision = random.uniform(1, 30, (2, 1))
        return rows(
            evidence(layout_of(prior, groups), random.normal(size=(2, 60)), precision, np.arange(2)), 0
        )

    rest = zeros_like(drawn())
    channel = Channel(coder, coder.nothing(rest, 0))
    for fate in [*fates, "through"]:
        data = channel.send(message := drawn(), rest)
        if fate != "lost":
            held = channel.receive(data)
            assert all(map(np.array_equal, held[:3], coder.evidence(channel.offered[1])[:3], strict=True))
        if fate == "through":
            channel.acknowledge()
    true, arrived = (pool(plus(one, rest), prior.weights, groups).probabilities for one in (message, held))
    assert abs(true - arrived).max() < 0.35 < true.max()  # a level may be off by 0.3
