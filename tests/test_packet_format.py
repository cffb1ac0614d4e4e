"""An encoder written from docs/packets.md alone gives the same bytes as ours."""

import ast
import sys
from pathlib import Path

import manual_encoder
import numpy as np
import pytest
from cases import scenario, waves
from PIL import Image

import csnet

RECORDING = waves(sensors=3, length=512)
SAMPLES = RECORDING[:, :150]  # Two windows, and a third that overlaps the second.
COEFFICIENTS = np.random.default_rng(0).standard_normal((2, 128))
BLOCKS = [{"share": 0.25, "sparsity": 0.3}, {"share": 0.75, "sparsity": 0.03}]
OWN = pytest.param(np.random.default_rng(1).standard_normal((64, 64)), id="array")
MIXING = ["gaussian", "rademacher", "sparse-binary", "dct", OWN]
SAMPLING = ["subsample", "staggered"]


def fit(**changes):
    return csnet.fit(scenario(**{"seed": 5, "allocation__mean_rate": 0.4, "link__bits": 12, **changes}))


def fit_recording(**changes):
    return fit(signal__file=RECORDING, signal__window=64, **changes)


@pytest.fixture
def check(tmp_path):
    def same_bytes(model, samples, start=0):
        model.save(tmp_path / "model.npz")
        packets = [(packet.sensor, packet.payload) for packet in model.encode(samples, start)]
        assert packets
        assert manual_encoder.encode(tmp_path / "model.npz", samples, start) == packets

    return same_bytes


@pytest.mark.parametrize("matrix", [*MIXING, *SAMPLING, "coefficients"])
def test_every_matrix_with_unequal_power(check, matrix):
    check(fit_recording(sensors__matrix=matrix, sensors__power=[0.5, 1, 3]), SAMPLES)


@pytest.mark.parametrize("matrix", ["gaussian", "dct"])
@pytest.mark.parametrize("basis", ["haar", "db4", "learned"])
def test_wavelets_and_dictionaries(check, basis, matrix):
    check(fit_recording(signal__basis=basis, sensors__matrix=matrix, sensors__power=[0.5, 1, 3]), SAMPLES)


@pytest.mark.parametrize("matrix", ["gaussian", "sparse-binary"])
def test_a_window_that_does_not_divide_by_four(check, matrix):
    check(fit(signal__file=RECORDING, signal__window=61, sensors__matrix=matrix), SAMPLES)


@pytest.mark.parametrize("matrix", ["gaussian", "staggered"])
def test_shared_matrices(check, matrix):
    check(fit_recording(sensors__matrix=matrix, sensors__shared_matrix=True), SAMPLES)


@pytest.mark.parametrize("matrix", ["gaussian", "coefficients"])
@pytest.mark.parametrize("bits", [1, 7, 12, None])
def test_bits(check, bits, matrix):
    check(fit_recording(link__bits=bits, sensors__matrix=matrix), SAMPLES)


@pytest.mark.parametrize("bits", [3, 12, "auto", None])
@pytest.mark.sampled
def test_a_window_in_several_packets(check, bits):
    check(fit_recording(link__bits=bits, link__radio={"like": "ble", "payload": 20}), SAMPLES)


@pytest.mark.parametrize("start", [7, 640, 2**32 + 1])
def test_a_later_start(check, start):
    check(fit_recording(), SAMPLES, start)


@pytest.mark.parametrize("matrix", [*MIXING, "subsample"])
@pytest.mark.sampled
def test_synthetic_scenarios(check, matrix):
    check(
        fit(signal__n=64, signal__blocks=BLOCKS, sensors__matrix=matrix, sensors__power=[1, 2]), COEFFICIENTS
    )


def test_a_window_of_zeros(check):
    check(fit(signal__n=64), np.zeros((2, 64)))


def test_a_mean_that_sets_the_range(check):
    check(fit_recording(), SAMPLES + 1e6)


@pytest.mark.parametrize("matrix", ["gaussian", "dct"])
@pytest.mark.parametrize(
    ("basis", "shape"), [("dct", (16, 16)), ("dct", (12, 20)), ("db4", (16, 32)), ("haar", (32, 32))]
)
def test_pictures(check, tmp_path, basis, shape, matrix):
    pictures = np.random.default_rng(2).integers(0, 256, (2, *shape), dtype=np.uint8)
    files = [str(tmp_path / f"{name}.png") for name in "ab"]
    for file, picture in zip(files, pictures, strict=True):
        Image.fromarray(picture).save(file)
    model = fit(signal__file=files, signal__basis=basis, sensors__matrix=matrix, allocation__mean_rate=0.1)
    check(model, pictures.astype(float), start=3 * shape[0])


def test_the_manual_encoder_imports_nothing_of_ours():
    nodes = list(ast.walk(ast.parse(Path(manual_encoder.__file__).read_text(encoding="utf-8"))))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += ["." * node.level + (node.module or "") for node in nodes if isinstance(node, ast.ImportFrom)]
    assert {name.split(".")[0] for name in names} <= {"numpy", "pywt", "scipy", *sys.stdlib_module_names}


@pytest.mark.parametrize(("n", "rate"), [(128, 0.4), (4001, 0.155)])
@pytest.mark.slow
def test_coupled_matrices(check, n, rate):
    model = fit(signal__n=n, sensors__matrix="coupled", allocation__mean_rate=rate, link__bits=None)
    assert (model.plan.coupling.blocks > 1) == (n > 128)
    check(model, np.random.default_rng(0).standard_normal((2, n)))
