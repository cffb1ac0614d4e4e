"""The poster's digit experiment: 784 pixels, which are sparse and non-negative, from 350 measurements.

Give a file of MNIST digits: .npy, or .npz with `images`, of shape (digits, 28, 28) or (digits, 784).
"""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

import csnet
from scenarios.script import Script, launch

SIDE, MEASUREMENTS, NOISE, SHOWN = 28, 350, 0.01, 10
PRIOR = csnet.BernoulliGaussian(sparsity=0.19, variance=0.6)  # of MNIST's pixels, scaled to 0..1
Images = NDArray[np.float64]


def read_digits(path: Path) -> Images:
    try:
        stored = np.load(path, allow_pickle=False)
        images = stored if isinstance(stored, np.ndarray) else stored["images"]
    except OSError, ValueError, KeyError, EOFError, BadZipFile:
        raise SystemExit(f"{path}: expected a .npy file, or a .npz file with an array `images`") from None
    if (
        images.shape[1:] not in ((SIDE, SIDE), (SIDE**2,))
        or len(images) < 2
        or images.dtype.kind not in "buif"
    ):
        raise SystemExit(f"{path}: expected two or more images of 28 x 28 numbers, not shape {images.shape}")
    if not (images.min() >= 0 and 0 < images.max() < np.inf):
        raise SystemExit(f"{path}: pixels must be finite, not negative, and not all zero")
    return np.asarray(images.reshape(len(images), -1) / images.max(), dtype=np.float64)


def stand_in_digits() -> Images:
    """scikit-learn's 8 x 8 digits, doubled in size and framed, which makes them about as sparse as MNIST."""
    from sklearn.datasets import load_digits

    print("No file given: using scikit-learn's 8 x 8 digits, scaled up, in place of MNIST.\n")
    doubled = np.kron(load_digits().images[:200] / 16, np.ones((2, 2)))
    return np.pad(doubled, ((0, 0), (6, 6), (6, 6))).reshape(len(doubled), -1)


def main(script: Script) -> None:
    """Recover half of the digits; the other half gives each pixel's probability of being inked."""
    images = read_digits(script.files[0]) if script.files else stand_in_digits()
    tests, training = np.array_split(images, 2)
    tests = tests[: script.pick(100, 2)]
    inked = (np.count_nonzero(training, axis=0) + 0.5) / (len(training) + 1)
    positive = {"decoder": "adaptive-pursuit", "nonnegative": True}
    methods: dict[str, dict[str, Any]] = {
        "adaptive-pursuit": {"decoder": "adaptive-pursuit"},
        "non-negative": positive,
        "non-negative, pixel probabilities": {**positive, "probabilities": inked},
        "elastic-net, non-negative": {"decoder": "elastic-net", "nonnegative": True},
        "cosamp": {"decoder": "cosamp"},
        "omp": {"decoder": "omp"},
    }
    estimates = {method: np.empty(tests.shape) for method in methods}
    for index, image in enumerate(tests):
        rng = np.random.default_rng(index)
        matrix = rng.standard_normal((MEASUREMENTS, SIDE**2))
        matrix /= np.linalg.norm(matrix, axis=0)
        y = matrix @ image + NOISE * rng.standard_normal(MEASUREMENTS)
        for method, options in methods.items():
            result = csnet.reconstruct([matrix], [y], prior=PRIOR, noise_variance=NOISE**2, **options)
            estimates[method][index] = result.signals[0]

    errors = pd.DataFrame({method: np.square(own - tests).mean(axis=1) for method, own in estimates.items()})
    table = {"mean_mse": errors.mean(), "median_mse": errors.median(), "below_1e-3": (errors < 1e-3).mean()}
    script.table("poster_digits", pd.DataFrame(table).reset_index(names="method"))
    script.figure("poster_digits", gallery({"original": tests, **estimates}))


def gallery(rows: dict[str, Images]) -> Figure:
    figure = Figure(figsize=(10, 6))
    axes = figure.add_axes((0.28, 0.02, 0.7, 0.96))
    tiles = [[image.reshape(SIDE, SIDE) for image in images[:SHOWN]] for images in rows.values()]
    axes.imshow(np.block(tiles), cmap="gray", vmin=0, vmax=1)
    axes.set_xticks([])
    axes.set_yticks(SIDE * (np.arange(len(rows)) + 0.5), list(rows))
    return figure


if __name__ == "__main__":
    launch(main)
