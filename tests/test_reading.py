"""Arrays, binary files, positions and users' own measurements."""

import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from scipy.io import savemat, wavfile

from csnet.reading.inputs import read_recording
from csnet.reading.matrices import read_measurements
from csnet.reading.positions import read_positions
from sensors.errors import InputError

SIGNALS = np.arange(60.0).reshape(3, 20) % 7
A = np.random.default_rng(0).normal(size=(3, 4, 6))
Y = np.random.default_rng(1).normal(size=(3, 4))


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int16])
def test_arrays_are_copied(kind):
    array = np.asfortranarray(SIGNALS, dtype=kind)
    array.flags.writeable = False
    recording = read_recording(array)
    assert np.array_equal(recording.values, SIGNALS) and not np.shares_memory(recording.values, array)
    assert np.array_equal(read_recording(array, [3, "1"]).values, SIGNALS[[2, 0]])


def test_vectors_masks_and_pictures():
    recording = read_recording(np.ma.masked_equal([1, -99, 3], -99))
    np.testing.assert_array_equal(recording.like(recording.values), [1, np.nan, 3], strict=True)
    assert read_recording(np.ones((3, 8, 9), np.uint8)).peak == 255


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (SIGNALS.T, {}, "transpose"),
        (np.ones((9, 8, 3)), {}, "transpose"),
        (SIGNALS + np.array([[0], [1j], [0]]), {}, "sensor 2: complex"),
        (SIGNALS + np.array([[0], [0], [np.inf]]), {}, "sensor 3: contains infinity"),
        (SIGNALS + np.array([[np.nan], [0], [0]]), {}, "sensor 1: has no values"),
        (SIGNALS, {"columns": [4]}, "there are: 1, 2, 3"),
        (SIGNALS, {"size": (4, 4)}, "picture files only"),
        (np.broadcast_to(0.0, (3, 10**8)), {}, "limit"),
        ([], {}, "shape"),
        ("absent.csv", {}, "no such file"),
        (["a.csv", "b.wav"], {}, "all pictures, all WAV files or all tables"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(InputError, match=message):
        read_recording(source, **options)


@pytest.mark.parametrize("array", [SIGNALS, SIGNALS.T])
def test_numpy_files_keep_their_orientation(tmp_path, array):
    np.savez(tmp_path / "in.npz", signals=array, time=np.arange(20))
    recording = read_recording((tmp_path / "in.npz").rename(tmp_path / "in.NPZ"))
    assert np.array_equal(recording.values, SIGNALS) and recording.notes == ["arrays ignored: time"]
    assert np.array_equal(np.load(recording.save(recording.values, tmp_path / "out.1")[0]), array)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.wav", "a.png", "a.mat", "a.csv"])
@pytest.mark.parametrize("content", [b"", b"PK\3\4\xff damaged", b"RIFF\xff"])
def test_damaged_files_are_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    for read in (read_recording, read_measurements):
        with pytest.raises(InputError, match=name):
            read(tmp_path / name)


@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.int32, np.float32])
def test_wav_files_keep_rate_and_type(tmp_path, kind):
    wavfile.write(tmp_path / "a.WAV", 8000, SIGNALS[:2].T.astype(kind))
    wavfile.write(tmp_path / "b.wav", 8000, SIGNALS[2].astype(kind))
    recording = read_recording([tmp_path / "a.WAV", tmp_path / "b.wav"])
    assert np.array_equal(recording.values, SIGNALS) and recording.sample_seconds == 1 / 8000
    rate, sound = wavfile.read(recording.save(recording.values - 1, tmp_path / "out")[0])
    assert (rate, sound.dtype) == (8000, kind)
    assert np.array_equal(sound.T, np.maximum(SIGNALS - 1, 0 if kind is np.uint8 else -1))


def test_picked_colours_are_saved(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.PNG")
    recording = read_recording(tmp_path / "a.PNG", ["Blue", 1])
    saved = [np.asarray(Image.open(path)) for path in recording.save(recording.values, tmp_path / "out")]
    assert recording.names == ["blue", "red"] and np.array_equal(saved, [pixels[..., 2], pixels[..., 0]])


def test_public_recordings(data):
    ecg, lab = (read_recording(data / f"{name}.csv") for name in ("ecg_ptb_s0010", "intel_lab_temperature"))
    assert np.allclose(ecg.values, np.loadtxt(data / "ecg_ptb_s0010.csv", delimiter=",", skiprows=1).T[1:])
    assert (ecg.sample_seconds, lab.sample_seconds, lab.values.shape, lab.notes) == (1e-3, 90, (45, 4096), [])
    rows = [int(name[5:]) - 1 for name in lab.names]
    path = data / "intel_lab_mote_locs.txt"
    assert np.array_equal(read_positions(path, lab.names), np.loadtxt(path)[rows, 1:])


@pytest.mark.parametrize(
    "text",
    [
        "2 3 4\n7 1.5 2\n9 0 0\n",
        "1.5,2\n3,4\n",
        "Y;X;Node\n4;3;n02\n2;1,5;n07\n",
        "Lab\n\nname,x (m),y (m),z\nMote_7,1.5,2,0\nmote_2,3,4,0\n",
    ],
)
def test_positions(tmp_path, text):
    (tmp_path / "p.txt").write_text(text)
    assert read_positions(tmp_path / "p.txt", ["mote_7", "mote_2"]).tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("7 1 2\n8 3 4\n", "no positions for sensor b2"),
        ("7 1 2\n7 3 4\n", "2 positions for sensor a7"),
        ("id,x,y\n7,1,2\n2,,4\n", "line 3, column x"),
        ("1,2\n3,4\n5,6\n", "3 positions for 2 sensors"),
        ("id,lat,lon\n7,1,2\n2,3,4\n", "in metres"),
        ("id,x\n7,1\n2,3\n", "expected the columns"),
    ],
)
def test_bad_positions(tmp_path, text, message):
    (tmp_path / "p.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_positions(tmp_path / "p.txt", ["a7", "b2"])


def stored(folder, suffix, variables):
    path = folder / f"own{suffix}"
    savemat(path, variables) if suffix == ".mat" else np.savez(path, **variables)
    return path


def cells(items):
    return np.fromiter(items, dtype=object)


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
@pytest.mark.parametrize(
    ("variables", "matrices", "vectors"),
    [
        ({"a": A[0], "Y": Y[0] * 1j}, A[:1], Y[:1] * 1j),
        ({"Matrices": A, "measurements": Y}, A, Y),
        ({"A": A.transpose(1, 2, 0), "y": Y.T}, A, Y),
        ({"A": A[0], "y": Y.T}, A[[0, 0, 0]], Y),
        ({"A10": A[1], "y10": Y[1], "A2": A[0], "y2": Y[0]}, A[:2], Y[:2]),
    ],
)
def test_measurements(tmp_path, suffix, variables, matrices, vectors):
    found = read_measurements(stored(tmp_path, suffix, variables))
    assert np.array_equal(found[0], matrices) and np.array_equal(found[1], vectors)


def test_cells_sparse_and_shared_matrices(tmp_path):
    variables = {"A": cells([sparse.csc_array(A[0]), A[1, :2]]), "y": cells([Y[0], Y[1, :2]])}
    matrices, vectors = read_measurements(stored(tmp_path, ".mat", variables))
    assert np.array_equal(np.vstack(matrices), np.vstack(A)[:6])
    assert np.array_equal(np.hstack(vectors), Y.ravel()[:6])
    matrices, _ = read_measurements(stored(tmp_path, ".npz", {"A": A[0], "y": Y}))
    assert matrices[0] is matrices[2]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"A": A[0], "y": np.eye(4)}, "which axis"),
        ({"A": A, "y": Y[:, :2]}, "one measurement for each row"),
        ({"Phi": A, "y": Y}, "there are: Phi, y"),
        ({"A1": A[0], "y2": Y[0]}, "numbered"),
        ({"A": cells([A[0]]), "y": Y}, "never unpickled"),
    ],
)
def test_bad_measurements(tmp_path, variables, message):
    with pytest.raises(InputError, match=message):
        read_measurements(stored(tmp_path, ".npz", variables))


def test_matlab_hdf5_is_refused_with_the_fix(tmp_path):
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    with pytest.raises(InputError, match="'-v7'"):
        read_measurements(tmp_path / "a.mat")
