"""Users' own matrices: `reconstruct` beside other solvers, and one round beside NumPy and the memory bus."""

import statistics
import time
import warnings

import numpy as np
from scipy import sparse
from skglm import GroupLasso
from sklearn.linear_model import Lasso, OrthogonalMatchingPursuit

import csnet
from benchmarks.peers import spgl1
from benchmarks.timing import Row, duration, race
from fusion.decoders.base import Received
from fusion.decoders.message_passing import Joint
from sensors.compiled import in_threads, kernel
from sensors.likelihoods import Gaussian
from sensors.measurements import Measurements
from sensors.operators import sixteen_bit
from sensors.operators.ensemble import Ensemble
from sensors.operators.users import taken_in

K, N, M, NOISE, SPARSITY = 4, 4000, 1600, 1e-4, 0.1
ROUNDS = 10  # the first is the look at the measurements that starts a run


def problem():
    random = np.random.default_rng(0)
    signals = random.standard_normal((K, N)) * (random.random(N) < SPARSITY)
    matrices = random.standard_normal((K, M, N)) / M**0.5
    return (
        matrices,
        np.einsum("kmn,kn->km", matrices, signals) + random.normal(0, NOISE**0.5, (K, M)),
        signals,
    )


def peers(matrices, measurements, signals):
    """Each is given the layout that it likes, outside the clock, and the true support size or noise."""
    pairs = [(np.asfortranarray(matrix), y) for matrix, y in zip(matrices, measurements, strict=True)]
    count, penalty = np.count_nonzero(signals[0]), NOISE**0.5
    joint = sparse.block_diag(matrices, format="csc")[:, np.arange(K * N).reshape(K, N).T.ravel()]
    group = GroupLasso(groups=K, alpha=1.5 * penalty / (K * M), fit_intercept=False, tol=1e-7)
    omp = OrthogonalMatchingPursuit(n_nonzero_coefs=count, fit_intercept=False, precompute=False)
    lasso = Lasso(alpha=penalty / M, fit_intercept=False, copy_X=False)
    return {
        "scikit-learn OMP": lambda: [omp.fit(a, y).coef_ for a, y in pairs],
        "scikit-learn Lasso": lambda: [lasso.fit(a, y).coef_ for a, y in pairs],
        "spgl1": lambda: [spgl1(a, y, (M * NOISE) ** 0.5) for a, y in pairs],
        "skglm GroupLasso": lambda: group.fit(joint, measurements.ravel()).coef_.reshape(N, K).T,
    }


def rows():
    warnings.simplefilter("ignore")
    matrices, measurements, signals = problem()
    known = {"prior": csnet.BernoulliGaussian(SPARSITY), "noise_variance": NOISE}
    ours = {
        "known": lambda: csnet.reconstruct(matrices, measurements, **known).signals,
        "learned": lambda: csnet.reconstruct(matrices, measurements).signals,
    }
    others = peers(matrices, measurements, signals)
    timed = race(ours, repeats=21) | race(others, repeats=3)

    def shown(name):
        error = np.square(np.array(timed[name].value) - signals).sum() / np.square(signals).sum()
        return f"{timed[name]}, {10 * np.log10(error):.1f} dB"

    fastest = min(others, key=lambda name: timed[name].seconds)
    for name, mine in [(name, "known") for name in others] + [(fastest, "learned")]:
        case = f"`reconstruct`, K = {K}, n = {N}, prior {mine}"
        ratio = f"{timed[name].seconds / timed[mine].seconds:.1f}x"
        yield Row(case, shown(mine), f"{name}: {shown(name)}", ratio, "20x" if mine == "known" else "35x")
    yield single_calls(matrices, measurements, timed[fastest].seconds, fastest)
    yield from one_round(matrices, measurements, signals)


def single_calls(matrices, measurements, seconds, peer):
    """Each on a new copy, right after a product has set the threads of BLAS spinning, and in new memory."""
    times = []
    for _ in range(7):
        sixteen_bit._spare.clear()
        fresh = matrices.copy()
        fresh[0] @ fresh[1].T
        started = time.perf_counter()
        csnet.reconstruct(fresh, measurements)
        times.append(time.perf_counter() - started)
    ours = statistics.median(times)
    return Row(
        "The same, once, on fresh arrays after other work",
        duration(ours),
        f"{peer}: {duration(seconds)}",
        f"{seconds / ours:.1f}x",
        "20x",
    )


@kernel
def _read(words):
    total = 0
    for i in range(len(words)):
        total += words[i]
    return total


def one_round(matrices, measurements, signals):
    prior = csnet.BernoulliGaussian(SPARSITY).mixture(K, N)
    likelihood = Gaussian(measurements.ravel(), np.arange(K + 1) * M, np.full(K, NOISE))
    operator, ensemble = taken_in(list(matrices))[0], Ensemble("gaussian", (N,))
    received = Received(
        Measurements(ensemble, operator, likelihood, prior.edges, np.ones((K, 1))), prior, True
    )
    words = operator.entries.view(np.int64).ravel()

    def rounds():
        """From the start each time, and too few to converge, after which a sensor would skip its products."""
        result = Joint(finish=False, damping=0.85, tolerance=0, max_rounds=ROUNDS - 1).decode(received)
        assert result.status == "max-rounds"

    def products():
        for _ in range(ROUNDS):
            for matrix, x in zip(matrices, signals, strict=True):
                (matrix @ x) @ matrix

    def reads():
        for _ in range(ROUNDS):
            in_threads(_read, words, words.size)

    timed = {
        name: t.seconds / ROUNDS
        for name, t in race({"round": rounds, "numpy": products, "read": reads}, 21).items()
    }
    ours, speed = (
        f"{timed['round'] * 1e3:.2f} ms",
        {name: words.nbytes / t / 1e9 for name, t in timed.items()},
    )
    numpy = f"two float64 NumPy products: {timed['numpy'] * 1e3:.2f} ms"
    yield Row(
        "One whole round on those matrices", ours, numpy, f"{timed['numpy'] / timed['round']:.1f}x", "2.5x"
    )
    plain = f"only reading the same bytes: {speed['read']:.0f} GB/s"
    yield Row(
        "That round's memory traffic",
        f"{speed['round']:.0f} GB/s",
        plain,
        f"{speed['round'] / speed['read']:.0%}",
    )
