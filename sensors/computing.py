"""About how many multiply-adds a node spends on a window."""

import math

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.method import Method
from sensors.operators.ensemble import COEFFICIENTS, COUPLED, SUBSAMPLING, Ensemble
from sensors.operators.structured import ONES_IN_A_COLUMN
from sensors.priors.mixture import GaussianMixture
from sensors.steps.linear import factorises
from sensors.steps.vamp import VampStep

DENOISING = 20  # for each position, component and factor
ITERATIONS = 30  # of conjugate gradients


def measuring(ensemble: Ensemble, counts: Ints) -> Floats:
    """A node that subsamples sends its samples as they are."""
    return np.zeros(len(counts)) if ensemble.subsamples else _product(ensemble, counts)


def iterating(
    ensemble: Ensemble, counts: Ints, prior: GaussianMixture, method: Method, updates: Floats
) -> Floats:
    m, n, products = counts.astype(float), prior.n, 2 * _product(ensemble, counts)
    denoising = DENOISING * n * prior.weights.shape[1] * (1 + prior.rank)
    setup, step = 0.0 * m, products
    if method.step is VampStep and factorises(ensemble, counts):
        setup, step = m**2 * n / 2, 3 * m * n + m**3 / 2 + 2 * len(prior.weights) * m**2
    elif method.step is VampStep and not ensemble.orthogonal_rows:
        step = ITERATIONS * products
    return np.asarray(setup + (updates + 1) * (step + denoising))


def _product(ensemble: Ensemble, counts: Ints) -> Floats:
    n = ensemble.size
    transform = n * math.log2(2 * n)
    fast = {
        "dct": transform,
        COUPLED: transform,
        "sparse-binary": ONES_IN_A_COLUMN * n,
        COEFFICIENTS: 0,
    } | dict.fromkeys(SUBSAMPLING, 0)
    own = np.full(len(counts), fast[ensemble.name]) if ensemble.name in fast else counts * float(n)
    return np.asarray(own * ensemble.parts**2 + transform * (ensemble.basis is not None))
