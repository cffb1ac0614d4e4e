from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.ndimage import gaussian_filter

import csnet
from fusion.separation.patches import Patches
from scenarios.separation import attempt, mix, picture_pairs, voices


@pytest.fixture(scope="module")
def spikes():
    return np.random.default_rng(0).laplace(size=(2, 20, 20)) ** 3


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 8), st.integers(1, 8))
def test_patches_join_to_the_picture_they_were_cut_from(height, width, side, stride):
    pictures, size = (
        np.random.default_rng(0).random((2, height * width)),
        [min(side, height), min(side, width)],
    )
    patches = Patches((height, width), size, np.minimum(size, stride))
    np.testing.assert_allclose(patches.join(sum(patches.cut(pictures))), pictures)


def test_scores_of_known_errors_whatever_the_order_scale_and_offset():
    first, second, other = np.sin(2 * np.pi * np.outer([1, 2, 3], np.arange(64)) / 64)
    estimates = np.array([7 - 3 * (second + 0.1 * first + 0.01 * other), first])
    found = csnet.Separation(estimates, np.array([[0.0, 1], [-1, 0]]), 0.0)
    score = csnet.score_separation(found, [first, second], [[2, 0.6], [0, 0.8]])
    assert score.order.tolist() == [1, 0]
    assert score.sir[1] == pytest.approx(20)
    assert score.sar[1] == pytest.approx(10 * np.log10(1.01 / 1e-4))
    assert score.sdr[1] == pytest.approx(-10 * np.log10(0.0101))
    assert score.psnr[1] == pytest.approx(-10 * np.log10(0.5 * 0.0101 / 1.0101))
    assert 200 < score.sdr[0] < np.inf
    assert score.mixing_error == pytest.approx(0.6**2 + 0.2**2)


def test_a_silent_estimate_scores_low_and_finite(spikes):
    assert csnet.score_separation(0 * spikes, spikes).sdr.tolist() == [-300, -300]


@pytest.mark.slow
@pytest.mark.parametrize("ours_by", ["sparse", "sparsebss"])
def test_beats_fastica_on_noisy_pictures(ours_by):
    ours, theirs = [], []
    for seed, sources in enumerate(2 * list(picture_pairs([], 96).values())):
        problem = sources, *mix(sources, 4, seed, noise=10)
        for scores, method in [(ours, ours_by), (theirs, "denoised-fastica")]:
            score = attempt(*problem, method=method)
            scores.append((score.mixing_error, score.psnr.mean()))
    (our_error, our_psnr), (their_error, their_psnr) = np.median([ours, theirs], axis=1)
    assert our_error <= their_error / 2
    assert our_psnr >= their_psnr


def mixing_errors(sources, count, noise, trials=3):
    """The medians of the default, its start and FastICA."""
    problems = [(sources, *mix(sources, count, seed, noise)) for seed in range(trials)]
    return [
        np.median([attempt(*problem, **settings).mixing_error for problem in problems])
        for settings in ({}, {"rounds": 0}, {"method": "fastica"})
    ]


@pytest.mark.parametrize("noise", [0, 10])
def test_a_dense_texture_does_not_lead_away_from_the_start(noise):
    random = np.random.default_rng(0)
    strokes = gaussian_filter(1.0 * (random.random((96, 96)) < 0.02), (0.7, 2))
    grain = gaussian_filter(random.standard_normal((96, 96)), 0.7)
    ours, *others = mixing_errors(
        np.array([20 * strokes / strokes.std(), 35 * grain / grain.std()]), 4, noise
    )
    assert ours <= min(others)


@pytest.mark.parametrize(("names", "noise"), [(["text", "gravel"], 10), (["coins", "moon"], 0)])
def test_pictures_on_which_sparsebss_drifts(names, noise):
    folder = Path(pytest.importorskip("skimage").__file__).parent / "data"
    (sources,) = picture_pairs([folder / f"{name}.png" for name in names], 128).values()
    ours, *others = mixing_errors(sources, 4, noise)
    assert ours <= min(others) / 2


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(("kind", "power"), [("uniform", 1), ("laplace", 1), ("laplace", 3)])
@pytest.mark.sampled
def test_white_sources_keep_the_start(kind, power, count):
    ours, start, _ = mixing_errors(getattr(np.random.default_rng(0), kind)(size=(2, 4000)) ** power, count, 0)
    assert ours == pytest.approx(start)


def test_turning_denoising_off_leaves_the_mixing_matrix():
    mixtures, _ = mix(voices([], 4000)[1], 3, 0, noise=0.1)
    np.testing.assert_allclose(
        csnet.separate(mixtures, 2, noise=0).mixing, csnet.separate(mixtures, 2).mixing
    )


def test_separates_recorded_speech(data):
    _, sources = voices(sorted(data.glob("speech_*.wav")), 64_000)
    problem = sources, *mix(sources, 2, 0, snr_db=20)
    ours, theirs = attempt(*problem), attempt(*problem, method="fastica")
    assert ours.sir.min() > 30
    assert ours.sdr.mean() > theirs.sdr.mean()


@pytest.mark.parametrize("count", [2, 3])
def test_noise_is_estimated_with_or_without_spare_mixtures(count):
    mixtures, _ = mix(voices([], 16_000)[1], count, 0, noise=0.05)
    assert csnet.separate(mixtures, 2, method="fastica").noise == pytest.approx(0.05, rel=0.1)


def test_a_long_input_is_learned_from_excerpts_and_separated_whole():
    sources = voices([], 70_001)[1]
    assert attempt(sources, *mix(sources, 3, 0), rounds=2, noise=0).sdr.min() > 30


def test_without_noise_the_result_explains_the_mixtures(spikes):
    mixtures = mix(spikes + 5, 3, 0)[0]
    mixtures.flags.writeable = False
    found = csnet.separate(mixtures, 2, noise=0)
    np.testing.assert_allclose(np.tensordot(found.mixing, found.sources, 1), mixtures, atol=1e-8)
    np.testing.assert_allclose(np.linalg.norm(found.mixing, axis=0), 1)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_units_do_not_matter(spikes, scale):
    mixtures = mix(spikes, 3, 0, noise=1)[0]
    plain, scaled = (csnet.separate(mixtures * factor, 2, rounds=3) for factor in (1, scale))
    np.testing.assert_allclose(scaled.sources / scale, plain.sources, atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 16), (2, 17), (3, 1, 40), (2, 5, 4), (3, 300)])
@pytest.mark.parametrize("noise", [None, 1e3])
@pytest.mark.parametrize("method", ["sparse", "sparsebss"])
def test_small_inputs_and_pure_noise_stay_finite(shape, noise, method):
    found = csnet.separate(np.random.default_rng(0).standard_normal(shape), shape[0], noise, method, rounds=5)
    assert found.sources.shape == shape
    assert np.isfinite(found.sources).all() and np.isfinite(found.mixing).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sources": 3}, "sources"),
        ({"noise": -1}, "noise"),
        ({"noise": np.nan}, "noise"),
        ({"weight": 0}, "weight"),
        ({"method": "jade"}, "method"),
        ({"mixtures": np.ones((2, 50))}, "only 0 directions"),
        ({"mixtures": np.outer([1, 2], np.arange(50))}, "only 1 directions"),
        ({"mixtures": np.ones((50, 2))}, "samples"),
        ({"mixtures": np.ones((2, 50)) * 1j}, "complex"),
    ],
)
def test_refusals(spikes, change, cause):
    with pytest.raises(csnet.InputError, match=cause):
        csnet.separate(**{"mixtures": spikes, "sources": 2} | change)
