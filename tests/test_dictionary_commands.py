import json

import numpy as np
import pytest
import typer
from PIL import Image
from scipy.io import wavfile
from typer.testing import CliRunner

import csnet
from csnet.commands.learning import learn, separate
from scenarios.separation import mix, picture_pairs, voices

app = typer.Typer()
app.command()(learn)
app.command()(separate)


def call(*arguments):
    return json.loads(
        CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout
    )


@pytest.fixture
def pictures(tmp_path):
    first, second = sources = next(iter(picture_pairs([], 64).values()))
    for name, share in [("a.png", 0.3), ("b.png", 0.7)]:
        Image.fromarray(np.uint8(share * first + (1 - share) * second)).save(tmp_path / name)
    return sources, [tmp_path / "a.png", tmp_path / "b.png"]


@pytest.mark.slow
def test_learn_from_a_table_with_a_gap_and_overwrite_only_when_asked(tmp_path):
    values = np.sin(np.outer(np.arange(300), [0.1, 0.3]))
    values[100, 0] = np.nan
    np.savetxt(tmp_path / "in.csv", values, delimiter=",", header="a,b", comments="")
    command = "learn", tmp_path / "in.csv", "--window", 16, "--out", tmp_path / "out"
    summary = call(*command)
    assert summary["samples"] == 2 * 285 - 16
    assert summary["errors"][-1] < 1e-3
    assert csnet.LearnedDictionary.load(summary["files"][0]).dictionary.shape == (32, 16)
    with pytest.raises(csnet.InputError, match="--overwrite"):
        call(*command)
    assert call(*command, "--atoms", 5, "--overwrite")["atoms"] == 5


def test_learn_from_patches_and_from_rows(pictures, tmp_path):
    assert call("learn", *pictures[1], "--window", 4, "--out", tmp_path)["length"] == 16
    for shape in [(50, 6), (6, 50)]:
        np.save(tmp_path / "rows.npy", np.random.default_rng(0).random(shape))
        summary = call("learn", tmp_path / "rows.npy", "--rows")
        assert (summary["samples"], summary["length"]) == shape


def test_separate_pictures(pictures, tmp_path):
    sources, files = pictures
    written = call("separate", *files, "--out", tmp_path)["files"]
    found = [np.asarray(Image.open(name).convert("L")) for name in written if name.endswith(".png")]
    assert csnet.score_separation(found, sources).sir.min() > 20


def test_separate_sound_without_clipping_or_touching_the_input(tmp_path):
    sources = voices([], 8000)[1]
    mixtures = mix(sources, 3, 0)[0]
    wavfile.write(tmp_path / "sources.wav", 16_000, np.int16(32_000 * mixtures / np.abs(mixtures).max()).T)
    command = "separate", tmp_path / "sources.wav", "--sources", 2, "--overwrite", "--out"
    with pytest.raises(csnet.InputError, match="replace this input"):
        call(*command, tmp_path)
    summary = call(*command, tmp_path / "out")
    assert csnet.score_separation(wavfile.read(tmp_path / "out/sources.wav")[1].T, sources).sdr.min() > 30
    np.testing.assert_allclose(np.loadtxt(tmp_path / "out/mixing.csv", delimiter=","), summary["mixing"])
