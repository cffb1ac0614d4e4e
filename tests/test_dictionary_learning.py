import numpy as np
import pytest
from hypothesis import given, strategies as st
from matplotlib.figure import Figure

import csnet
from csnet.plots.dictionaries import atoms as draw_atoms
from fusion.dictionaries.basis import DictionaryBasis, learn_basis
from fusion.dictionaries.updates import METHODS


def planted(count=1200):
    random = np.random.default_rng(0)
    atoms = random.standard_normal((30, 20))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    return (
        (random.random((count, 30)).argsort(axis=1) < 3) * random.standard_normal((count, 30))
    ) @ atoms, atoms


@pytest.fixture(scope="module")
def learned():
    return csnet.learn_dictionary(planted(200)[0], 30, 3)


@pytest.mark.parametrize("method", METHODS)
def test_finds_planted_atoms_without_the_pattern(method):
    samples, atoms = planted()
    found = csnet.learn_dictionary(samples, 30, 3, method, iterations=30)
    assert (np.abs(atoms @ found.dictionary.T).max(axis=1) > 0.99).sum() >= 27
    assert np.count_nonzero(found.codes, axis=1).max() <= 3
    error = np.square(samples - found.codes @ found.dictionary).sum() / np.square(samples).sum()
    assert found.errors[-1] == pytest.approx(error)
    np.testing.assert_allclose(found.encode(samples), found.codes)


@pytest.mark.parametrize("scale", [1e-200, 1e-8, 1e8, 1e200])
def test_units_do_not_matter(learned, scale):
    np.testing.assert_allclose(csnet.learn_dictionary(planted(200)[0] * scale, 30, 3).errors, learned.errors)


def test_array_kinds_give_one_result_and_stay_unchanged():
    integers = np.asfortranarray(np.rint(100 * planted(100)[0]).astype(np.int16))
    integers.flags.writeable = False
    first, second = (csnet.learn_dictionary(rows, 25, 2) for rows in (integers, integers.astype(np.float32)))
    np.testing.assert_array_equal(first.dictionary, second.dictionary)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("directions", [0, 1, 3])
@pytest.mark.parametrize("count", [1, 90])
def test_more_atoms_than_the_data_have_directions(method, directions, count):
    random = np.random.default_rng(0)
    lines = random.standard_normal((3, 8)) * (np.arange(3) < directions)[:, None]
    samples = lines[np.arange(count) % 3] * random.standard_normal((count, 1))
    found = csnet.learn_dictionary(samples, 20, 2, method)
    np.testing.assert_allclose(np.linalg.norm(found.dictionary, axis=1), 1)
    np.testing.assert_allclose(found.codes @ found.dictionary, samples, atol=1e-2)
    assert np.abs(np.triu(found.dictionary @ found.dictionary.T, 1)).max() < 0.9999


def test_unused_atoms_are_replaced_by_what_fits_worst():
    found = csnet.learn_dictionary(np.diag([1.0, 2, 3]), 3, 1, start=[[1, 0, 0]] * 3, iterations=1)
    assert found.errors.tolist() == pytest.approx([13 / 14, 0])


def test_progress_counts_the_iterations():
    calls = []
    csnet.learn_dictionary(planted(200)[0], 30, 3, iterations=2, progress=lambda *call: calls.append(call))
    assert calls == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.parametrize(
    "change",
    [
        {"nonzeros": 5},
        {"nonzeros": 0},
        {"atoms": 10**6},
        {"atoms": 2.5},
        {"method": "svd"},
        {"seed": -1},
        {"iterations": -1},
        {"pattern": np.ones((4, 6))},
        {"pattern": np.ones((6, 4))},
        {"start": np.zeros((6, 4))},
        {"samples": np.eye(4) * 1j},
        {"samples": np.full((4, 4), np.nan)},
        {"samples": np.zeros((0, 4))},
        {"samples": np.ones(4)},
    ],
)
def test_refusals_name_the_argument(change):
    with pytest.raises(csnet.InputError, match=f"^{next(iter(change))}"):
        csnet.learn_dictionary(**{"samples": np.eye(4), "atoms": 6, "nonzeros": 2} | change)


def test_saves_and_loads_and_never_overwrites_unasked(learned, tmp_path):
    learned.save(tmp_path / "d.npz")
    np.testing.assert_equal(vars(csnet.LearnedDictionary.load(tmp_path / "d.npz")), vars(learned))
    with pytest.raises(csnet.InputError, match="exists"):
        learned.save(tmp_path / "d.npz")


@pytest.mark.parametrize(
    "change", [{"format": 2}, {"dictionary": np.ones((3, 3))}, {"codes": np.array([{}])}, {"nonzeros": 99}]
)
def test_foreign_files_are_refused(learned, tmp_path, change):
    np.savez(tmp_path / "d.npz", **{"format": 1, **vars(learned)} | change)
    with pytest.raises(csnet.InputError, match="cannot be loaded"):
        csnet.LearnedDictionary.load(tmp_path / "d.npz")


def test_picture_of_atoms_begins_with_the_strongest(learned):
    axes = draw_atoms(learned, Figure().subplots(), shape=(4, 5))
    atom = learned.dictionary[np.square(learned.codes).sum(axis=0).argmax()]
    np.testing.assert_allclose(axes.images[0].get_array()[:4, :5].ravel(), atom / np.abs(atom).max())
    assert len(draw_atoms(learned).lines) == 30


@given(st.integers(1, 40), st.integers(1, 16), st.integers(1, 16), st.booleans())
def test_basis_is_exact_for_any_dictionary(count, length, rank, trained):
    random = np.random.default_rng([count, length, rank])
    atoms = random.standard_normal((count, rank)) @ random.standard_normal((rank, length))
    training, windows = random.standard_normal((2, 20, length))
    basis = DictionaryBasis(atoms, training if trained else None, 3)
    codes = basis.analyse(windows)
    np.testing.assert_allclose(basis.synthesise(codes), windows, atol=1e-10)
    assert basis.edges[0] == 0 and basis.edges[-1] == codes.shape[1] and (np.diff(basis.edges) > 0).all()


def test_learned_basis_gathers_the_energy_in_its_first_atoms():
    random = np.random.default_rng(0)
    pulses = np.exp(-np.square(np.arange(64) - random.uniform(0, 64, (1000, 1))) / 8)
    training, held_out = np.split(pulses - pulses.mean(axis=1, keepdims=True), 2)
    basis = DictionaryBasis(learn_basis(training, 48, seed=0), training)
    energy = np.square(basis.analyse(training)).sum(axis=0)
    assert (np.diff(energy) <= 1e-9).all()
    squares = np.sort(np.square(basis.analyse(held_out)), axis=1)
    assert squares[:, -4:].sum() > 0.99 * squares.sum()
