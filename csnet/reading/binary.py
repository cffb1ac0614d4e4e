"""Recordings without a header: arrays, and NumPy, MATLAB and WAV files. Sensors are numbered from 1."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csnet.reading.recording import Recording, Wishes, check_size, listed, numbered, with_ending
from sensors.arrays import Floats, number_array
from sensors.errors import InputError


def read_array(source: Any, wishes: Wishes, transposed: bool = False) -> Recording:
    """One row a sensor, or one column if `transposed`. A masked entry is a gap."""
    if np.ma.isMaskedArray(source) and source.dtype.kind in "biuf":
        source = np.ma.filled(source.astype(np.float64), np.nan)
    if isinstance(source, np.ndarray) and source.dtype.kind == "c" and source.ndim > 1 and source.size:
        sensor = np.argwhere((source.T if transposed else source).imag)[:1, 0].sum() + 1
        raise InputError(f"sensor {sensor}: complex values are not supported")
    array = number_array(source, "the recording")
    if not (1 <= array.ndim <= 3 and array.size):
        raise InputError(f"expected (sensors, samples) or (sensors, height, width), got shape {array.shape}")
    check_size(array.size)
    rows, flat = np.atleast_2d(array.T if transposed else array), array.ndim == 1
    if rows.ndim == 2 and len(rows) > 4 * rows.shape[1] and rows.shape[1] < 128:
        raise InputError(f"{len(rows)} sensors of {rows.shape[1]} samples: one row is a sensor; transpose it")
    if rows.ndim == 3 and rows.shape[2] <= 4 < len(rows):
        raise InputError(f"pictures are (sensors, height, width), got {rows.shape}; transpose(2, 0, 1) it")
    picked = wishes.picked(numbered(len(rows)))

    def like(values: Floats) -> Floats:
        return values[0] if flat and len(values) == 1 else values.T if transposed else values

    def save(values: Floats, stem: Path) -> list[Path]:
        np.save(path := with_ending(stem, ".npy"), like(values))
        return [path]

    values = np.array(rows if picked == list(range(len(rows))) else rows[picked], dtype=np.float64, order="C")
    peak = float(np.iinfo(array.dtype).max) if rows.ndim == 3 and array.dtype in ("u1", "u2") else None
    return Recording(values, [str(place + 1) for place in picked], save, peak=peak, like=like)


def load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """The arrays of a .npy or .npz file, by name."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {path.stem: loaded}
            check_size(sum(member.file_size for member in loaded.zip.infolist()) / 8)
            return {name: np.asarray(array) for name, array in loaded.items()}
    except InputError:
        raise
    except Exception as error:  # NumPy has no one error for a damaged file
        if "Object arrays" in str(error):
            raise InputError("holds object arrays, which are never unpickled; save plain arrays") from None
        raise InputError("is not a NumPy file of plain arrays, or is damaged") from None


def load_matlab(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    try:
        return {name: value for name, value in loadmat(path).items() if not name.startswith("__")}
    except NotImplementedError:
        raise InputError("MATLAB v7.3 files are not supported; save it with save(..., '-v7')") from None
    except Exception as error:  # SciPy has no one error for a damaged file
        raise InputError(f"cannot be read as a MATLAB file: {error}") from None


def read_numpy(path: Path, wishes: Wishes) -> Recording:
    arrays = load_matlab(path) if path.suffix.lower() == ".mat" else load_arrays(path)
    numeric = {
        name: np.squeeze(array) for name, array in arrays.items() if np.asarray(array).dtype.kind in "biufc"
    }
    signals = [name for name in numeric if numeric[name].ndim > 1] or [
        name for name in numeric if numeric[name].ndim
    ]
    if len(signals) != 1:
        raise InputError(
            f"expected one array of signals, found: {listed(signals or list(arrays))}; save one alone"
        )
    array = arrays.pop(signals[0])
    recording = read_array(array, wishes, transposed=array.ndim == 2 and array.shape[0] > array.shape[1])
    if arrays:
        recording.notes.append(f"arrays ignored: {listed(list(arrays))}")
    if array.ndim == 2 and array.shape[0] == array.shape[1]:
        recording.notes.append("the array is square: each row was taken for a sensor")
    return recording


def read_sounds(paths: Sequence[Path], wishes: Wishes) -> Recording:
    """The channels of all the files. They are saved as one file."""
    from scipy.io import wavfile

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            rates, sounds = zip(*map(wavfile.read, paths), strict=True)
        except Exception as error:  # nor has SciPy
            raise InputError(f"cannot be read as PCM or floating-point WAV: {error}") from None
    if len({(rate, len(sound), sound.dtype) for rate, sound in zip(rates, sounds, strict=True)}) > 1:
        raise InputError("the WAV files differ in rate, length or sample type")
    if not (len(sounds[0]) and rates[0]):
        raise InputError("holds no sound")
    channels, rate, kind = np.column_stack(sounds).T, rates[0], sounds[0].dtype
    check_size(channels.size)
    picked = wishes.picked(numbered(len(channels)))

    def save(values: Floats, stem: Path) -> list[Path]:
        if kind.kind != "f":
            values = np.clip(np.rint(np.nan_to_num(values)), np.iinfo(kind).min, np.iinfo(kind).max)
        wavfile.write(path := with_ending(stem, ".wav"), rate, values.T.astype(kind))
        return [path]

    notes = [str(warning.message) for warning in caught if "not understood" not in str(warning.message)]
    names = [str(place + 1) for place in picked]
    return Recording(channels[picked].astype(np.float64, order="C"), names, save, 1 / rate, notes=notes)
