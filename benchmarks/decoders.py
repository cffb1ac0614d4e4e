"""Each decoder through `csnet.reconstruct`, against the library that a user would call for the same problem.

The libraries get unit columns and the same parameters; scikit-learn also gets the same duality gap. CoSaMP,
subspace pursuit and simultaneous OMP have no library, so OMP stands beside them for scale.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag
from skglm import GroupLasso
from sklearn.linear_model import ElasticNet, Lasso, orthogonal_mp

import csnet
from benchmarks.peers import spgl1
from benchmarks.timing import Row, race
from fusion.decoders.blocks import GAP, SWEEPS

NOISE, PENALTY, RIDGE, SPARSITY = 0.01, 0.01, 1e-3, 100 / 512
AIM = "at most 1.1"


def rows() -> Iterator[Row]:
    yield from compare(256, 512, repeats=9)
    yield from compare(2000, 4000, repeats=3)


def compare(m, n, repeats):
    rng, count = np.random.default_rng(0), round(SPARSITY * n)
    matrices = rng.standard_normal((2, m, n))
    matrices /= np.linalg.norm(matrices, axis=1, keepdims=True)
    signals = 0.1**0.5 * rng.standard_normal((2, n)) * (rng.permutation(n) < count)
    measurements = np.einsum("kij,kj->ki", matrices, signals) + NOISE * rng.standard_normal((2, m))
    matrix, y, prior = matrices[0], measurements[0], csnet.BernoulliGaussian(SPARSITY, variance=0.1)
    descent = {"fit_intercept": False, "max_iter": SWEEPS, "tol": GAP * PENALTY / np.abs(y @ matrix).max()}
    lasso = Lasso(PENALTY / m, **descent)
    net = ElasticNet((PENALTY + RIDGE) / m, l1_ratio=PENALTY / (PENALTY + RIDGE), **descent)
    # skglm takes one matrix, with a group's columns side by side. Its tolerance is on the mean gradient.
    stacked = np.asfortranarray(block_diag(*matrices)[:, np.arange(2 * n).reshape(2, n).T.ravel()])
    group = GroupLasso(2, PENALTY / (2 * m), tol=1e-3 * PENALTY / (2 * m), fit_intercept=False)

    def omp(sensors=1):
        return [orthogonal_mp(matrices[k], measurements[k], n_nonzero_coefs=count) for k in range(sensors)]

    def row(decoder, library, theirs, aim=AIM, sensors=1, **options):
        def ours():
            own = matrices[:sensors], measurements[:sensors]
            return csnet.reconstruct(*own, decoder, prior, NOISE**2, **options).signals

        mine, other = race({"ours": ours, "other": theirs}, repeats).values()
        mse = [np.square(timed.value - signals[:sensors]).mean() for timed in (mine, other)]
        return Row(
            f"{decoder}, {m} x {n}" + (f", {sensors} sensors" if sensors > 1 else ""),
            f"{mine}, MSE {mse[0]:.2e}",
            f"{library}: {other}, MSE {mse[1]:.2e}",
            f"{mine.seconds / other.seconds:.2f} of the time",
            aim,
        )

    yield row("adaptive-pursuit", "scikit-learn OMP", omp, "at most 1, with a lower error")
    yield row("omp", "scikit-learn", omp, nonzeros=count)
    yield row("subspace-pursuit", "scikit-learn OMP", omp, "", nonzeros=count)
    yield row("cosamp", "scikit-learn OMP", omp, "", nonzeros=count)
    yield row("somp", "scikit-learn OMP", lambda: omp(2), "", sensors=2, nonzeros=count)
    yield row("lasso", "scikit-learn", lambda: lasso.fit(matrix, y).coef_, penalty=PENALTY)
    yield row("elastic-net", "scikit-learn", lambda: net.fit(matrix, y).coef_, penalty=PENALTY, ridge=RIDGE)
    yield row("basis-pursuit", "SPGL1", lambda: spgl1(matrix, y, NOISE * m**0.5))
    yield row(
        "group-lasso",
        "skglm",
        lambda: group.fit(stacked, measurements.ravel()).coef_.reshape(n, 2).T,
        sensors=2,
        penalty=PENALTY,
    )
