"""Dictionary learning on 8 x 8 patches, against scikit-learn. One coder scores every dictionary."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.datasets import load_sample_images
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode
from sklearn.exceptions import ConvergenceWarning

import csnet
from benchmarks.timing import Row, race
from fusion.dictionaries.updates import METHODS
from fusion.dictionaries.windows import draw_windows

ATOMS, NONZEROS = 256, 8
# Of 0.05, 0.1, 0.2 and 1, this alpha has the least held-out error, and "cd" is the faster solver.
RIVALS = {"defaults": {}, "tuned": {"alpha": 0.1, "fit_algorithm": "cd"}}


def patches():
    """20,000 from the left halves of two photographs to learn from, and 10,000 from the right halves."""
    pictures = np.mean(load_sample_images().images, axis=3) / 255
    left, right = np.split(pictures, 2, axis=2)
    return draw_windows(left, (8, 8), 20_000, seed=0), draw_windows(right, (8, 8), 10_000, seed=0)


def held_out_error(dictionary, samples):
    dictionary = dictionary / np.linalg.norm(dictionary, axis=1, keepdims=True)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # flat patches need fewer atoms
        codes = sparse_encode(samples, dictionary, algorithm="omp", n_nonzero_coefs=NONZEROS)
    return np.square(samples - codes @ dictionary).sum() / np.square(samples).sum()


def rows() -> Iterator[Row]:
    training, held_out = patches()

    def ours(method=None):
        return csnet.learn_dictionary(training, ATOMS, NONZEROS, method).dictionary

    def theirs(settings):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return MiniBatchDictionaryLearning(ATOMS, random_state=0, **settings).fit(training).components_

    contestants = {"default": ours} | {name: partial(theirs, settings) for name, settings in RIVALS.items()}
    timed = race(
        contestants | {method: partial(ours, method) for method in METHODS if method != "mod"}, repeats=3
    )
    cells = {name: f"{run}, error {held_out_error(run.value, held_out):.4f}" for name, run in timed.items()}
    for name in list(timed)[1:]:
        rival = f"MiniBatchDictionaryLearning, {name}" if name in RIVALS else f"our {name}"
        ratio = f"{timed[name].seconds / timed['default'].seconds:.2f}x"
        aim = "2x, with no more error" if name in RIVALS else ""
        yield Row(f"256 atoms for 8 x 8 patches, against {rival}", cells["default"], cells[name], ratio, aim)
