"""Figures 3.2 to 3.4 and Tables 3.1 and 3.2 of
"Dictionary Optimisation for Representing and Sensing Sparse Signals".

Files may be pictures, which are paired in order, and two WAV files. The default pictures are Grace Hopper
(public domain, with Matplotlib) and the temple and flower of scikit-learn (danielbuechele and vultilion,
CC BY 2.0). Without WAV files, synthetic voices stand in for speech.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations, islice, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.cbook import get_sample_data
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy.io import wavfile
from sklearn.datasets import load_sample_images

import csnet
from scenarios.script import Script, launch

Array = NDArray[np.float64]
METHODS: dict[str, dict[str, Any]] = {
    "FastICA": {"method": "fastica"},
    "Denoised FastICA": {"method": "denoised-fastica"},
    "Start only": {"rounds": 0},
    "SparseBSS": {"method": "sparsebss"},
    "Default": {},
}


def picture_pairs(paths: Sequence[Path], side: int) -> dict[str, Array]:
    if paths:
        files = {path.stem: path for path in paths}
        pairs: Iterable[tuple[str, str]] = [
            (a.stem, b.stem) for a, b in zip(paths[::2], paths[1::2], strict=True)
        ]
    else:
        bundled = [get_sample_data("grace_hopper.jpg", asfileobj=False), *load_sample_images().filenames]
        files = {Path(str(name)).stem: Path(str(name)) for name in bundled}
        pairs = combinations(files, 2)
    grey = {name: ImageOps.fit(Image.open(path).convert("L"), (side, side)) for name, path in files.items()}
    return {f"{a} + {b}": np.array([grey[a], grey[b]], dtype=float) for a, b in pairs}


def voices(paths: Sequence[Path], length: int) -> tuple[str, Array]:
    if paths:
        sounds = [np.column_stack([wavfile.read(path)[1]]).mean(axis=1)[:length] for path in paths]
        return "recordings", np.array([sound[: min(map(len, sounds))] for sound in sounds])
    time = np.arange(length) / 16_000
    pitch, syllables = np.array([[120.0], [205.0]]), np.array([[2.3], [3.1]])
    phase = 2 * np.pi * pitch * (time + 0.01 * np.sin(3 * syllables * time))
    loudness = np.maximum(np.sin(2 * np.pi * syllables * time), 0)
    return "synthetic voices", loudness * np.sum([np.sin(k * phase) / k for k in range(1, 13)], axis=0)


def mix(
    sources: Array, count: int, seed: int, noise: float = 0, snr_db: float = np.inf
) -> tuple[Array, Array]:
    """Mixtures, with noise of that deviation or that far below them, and their matrix."""
    random = np.random.default_rng(seed)
    mixing = random.standard_normal((count, len(sources)))
    mixing /= np.linalg.norm(mixing, axis=0)
    clean = np.tensordot(mixing, sources, 1)
    noise = noise or clean.std() * 10 ** (-snr_db / 20)
    return clean + noise * random.standard_normal(clean.shape), mixing


def attempt(sources: Array, mixtures: Array, mixing: Array, **settings: Any) -> Any:
    return csnet.score_separation(csnet.separate(mixtures, len(sources), **settings), sources, mixing)


def medians(records: list[dict[str, Any]], *keys: str) -> pd.DataFrame:
    return pd.DataFrame(records).groupby(list(keys), as_index=False, sort=False).median(numeric_only=True)


def speech_table(name: str, sources: Array, trials: int) -> pd.DataFrame:
    records = []
    for snr_db, seed in product([np.inf, 20], range(trials)):
        mixtures, mixing = mix(sources, len(sources), seed, snr_db=snr_db)
        before = csnet.score_separation(mixtures, sources)
        for method, settings in METHODS.items():
            score = attempt(sources, mixtures, mixing, noise=0 if snr_db == np.inf else None, **settings)
            records.append(
                {"input": name, "snr_db": snr_db, "method": method, "mixing_error": score.mixing_error}
                | {key: getattr(score, key).mean() for key in ("sdr", "sir", "sar")}
                | {
                    f"{key}_gain": (getattr(score, key) - getattr(before, key)).mean()
                    for key in ("sdr", "sir")
                }
            )
    return medians(records, "input", "snr_db", "method")


def picture_records(pairs: dict[str, Array], noises: Sequence[float], trials: int) -> list[dict[str, Any]]:
    records = []
    for noise, (place, (name, sources)), trial in product(noises, enumerate(pairs.items()), range(trials)):
        mixtures, mixing = mix(sources, 4, place * trials + trial, noise)
        for method, settings in METHODS.items():
            score = attempt(sources, mixtures, mixing, **settings)
            scores = {"mixing_error": score.mixing_error, "mse": score.mse.mean(), "psnr": score.psnr.mean()}
            records.append({"pair": name, "noise": noise, "method": method} | scores)
    return records


def weight_table(
    sources: Array, snrs: Sequence[float], weights: Sequence[float], trials: int
) -> pd.DataFrame:
    records = []
    for snr_db, weight, seed in product(snrs, weights, range(trials)):
        mixtures, mixing = mix(sources, len(sources), seed, snr_db=snr_db)
        score = attempt(sources, mixtures, mixing, method="sparsebss", weight=weight)
        records.append({"snr_db": snr_db, "weight": weight, "mixing_error": score.mixing_error})
    return medians(records, "snr_db", "weight")


def error_curves(table: pd.DataFrame, across: str, each: str, **labels: str) -> Figure:
    figure = Figure()
    axes = figure.subplots(subplot_kw={"yscale": "log", "ylabel": "Median mixing error", **labels})
    for name, rows in table.groupby(each, sort=False):
        axes.plot(rows[across], rows.mixing_error, "o-", label=name)
    axes.legend(title=each)
    return figure


def gallery(sources: Array) -> Figure:
    mixtures, mixing = mix(sources, 4, 0, noise=10)
    columns = {"Sources": sources, "Two of the mixtures": mixtures[:2]}
    for method, settings in METHODS.items():
        score = attempt(sources, mixtures, mixing, **settings)
        columns[f"{method}\n{score.psnr.mean():.1f} dB"] = score.sources
    figure = Figure(figsize=(15, 4.8))
    for column, (title, pictures) in zip(figure.subplots(2, len(columns)).T, columns.items(), strict=True):
        column[0].set_title(title, fontsize=10)
        for axes, picture in zip(column, pictures, strict=True):
            axes.imshow(picture, cmap="gray")
            axes.set_axis_off()
    return figure


def main(script: Script) -> None:
    """The default beside SparseBSS and FastICA, on pairs of pictures and on two WAV files."""
    sounds = [path for path in script.files if path.suffix.lower() == ".wav"]
    pictures = [path for path in script.files if path not in sounds]
    if len(pictures) % 2 or len(sounds) not in (0, 2):
        raise SystemExit("give pictures in pairs, and two WAV files or none")
    trials = script.pick(10, 1)

    name, speech = voices(sounds, script.pick(64_000, 1024))
    script.table("thesis-table-3.1-speech", speech_table(name, speech, trials))
    snrs, weights = script.pick(([10, 20, 30], [0.03, 0.1, 0.3, 1, 3, 10]), ([20], [0.3, 3]))
    table = weight_table(speech, snrs, weights, script.pick(5, 1))
    script.table("thesis-3.2-weight", table)
    script.figure("thesis-3.2-weight", error_curves(table, "weight", "snr_db", xlabel="Weight", xscale="log"))

    pairs = dict(islice(picture_pairs(pictures, script.pick(128, 24)).items(), script.pick(None, 1)))
    script.figure("thesis-3.3-pictures", gallery(next(iter(pairs.values()))))
    records = picture_records(pairs, script.pick([0, 2, 5, 10, 15, 20], [0, 10]), trials)
    script.table(
        "thesis-table-3.2-pictures", medians(records, "noise", "pair", "method").query("noise in (0, 10)")
    )
    table = medians(records, "noise", "method")
    script.table("thesis-3.4-noise", table)
    curves = table[table.method != "Denoised FastICA"]  # its mixing matrix is FastICA's
    script.figure("thesis-3.4-noise", error_curves(curves, "noise", "method", xlabel="Noise deviation"))


if __name__ == "__main__":
    launch(main)
