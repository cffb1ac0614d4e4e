"""A seeded search for arrays on which the default decoder loses, or any decoder calls rubbish converged."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft, signal, sparse
from scipy.sparse.linalg import aslinearoperator

import csnet
from scenarios.script import Script, launch

Array = NDArray[np.floating[Any]]

SEEDS = range(10, 13)  # the decoder was developed on 1 to 9
FLOOR_DB, BEHIND_DB = -40, 3
RIVALS = ["basis-pursuit", "lasso", "omp"]
OTHERS = ["individual", "sequential", "soft-threshold", "group-threshold", "somp", "subspace-pursuit"]
OTHERS += ["cosamp", "elastic-net", "group-lasso", "adaptive-pursuit"]
FAMILIES = ["gaussian", "offset", "zeros and ones", "ar(1) rows", "blur", "ricker", "convolution"]
FAMILIES += ["random dct rows", "adjacent dct rows", "ill-conditioned", "uneven columns", "tiny", "sparse"]
STORAGE = [np.asarray, sparse.csr_array, aslinearoperator]


def matrix_of(family: str, m: int, n: int, random: Generator) -> Array:
    plain: Array = random.standard_normal((m, n))
    lags = (np.linspace(0, n - 1, m)[:, None] - np.arange(n)) / (random.uniform(0.5, 1.5) * n / m)
    match family:
        case "offset":
            plain += 10 ** random.uniform(-0.5, 1.3)
        case "zeros and ones":
            plain = 1.0 * (plain > random.uniform(0, 0.8))
        case "ar(1) rows":
            plain = signal.lfilter([1], [1, -random.uniform(0.5, 0.97)], plain)
        case "blur":
            plain = np.exp(-(lags**2) / 2)
        case "ricker":
            plain = (1 - lags**2) * np.exp(-(lags**2) / 2)
        case "convolution":
            plain = plain[0][(np.arange(m)[:, None] - np.arange(n)) % n]
        case "random dct rows":
            plain = fft.dct(np.eye(n), axis=0, norm="ortho")[random.permutation(n)[:m]]
        case "adjacent dct rows":
            plain = fft.dct(np.eye(n), axis=0, norm="ortho")[random.integers(n - m + 1) :][:m]
        case "ill-conditioned":
            left, _, right = np.linalg.svd(plain, full_matrices=False)
            plain = left * np.geomspace(1, 10 ** -random.uniform(1, 4), m) @ right
        case "uneven columns":
            plain *= 10 ** random.uniform(-1, 1, n)
        case "sparse":
            plain *= random.random((m, n)) < random.uniform(0.1, 0.3)
    return plain


def _turned(matrix: Array, x: Array, noise: float, random: Generator) -> tuple[Any, Any, Any]:
    rows, columns, own = (np.exp(2j * np.pi * random.random(size)) for size in (*matrix.shape, len(x)))
    turned = rows[:, None] * matrix * columns
    return (
        turned,
        x * own,
        turned @ (x * own) + random.normal(0, (noise / 2) ** 0.5, 2 * len(rows)).view(complex),
    )


def trial(seed: int, index: int, complex_share: float = 0.15) -> dict[str, object]:
    """All four decoders are told the same: in half of the problems the noise variance, and never a prior."""
    random, family = np.random.default_rng([seed, index]), FAMILIES[index % len(FAMILIES)]
    n = int(random.integers(12, 25) if family == "tiny" else random.integers(48, 129))
    m = round(n * (random.uniform(0.5, 0.8) if family == "tiny" else random.uniform(0.3, 0.6)))
    matrix, count = matrix_of(family, m, n, random), max(round(m * random.uniform(0.04, 0.25)), 1)
    normal, x = random.standard_normal(count), np.zeros(n)
    amplitudes = [normal, np.sign(normal), abs(normal), np.sign(normal) * 10 ** random.uniform(-1, 1, count)]
    x[random.permutation(n)[:count]] = amplitudes[random.integers(4)] * 10 ** random.uniform(-3, 3)
    noise = np.mean((matrix @ x) ** 2) * 10 ** -random.uniform(2, 5) * random.integers(2)
    y = matrix @ x + random.normal(0, noise**0.5, m)
    stored, told = STORAGE[random.integers(3)](matrix), bool(random.integers(2))
    keys: dict[str, Any] = {"noise_variance": noise if told else None}
    if random.random() < 0.15 and np.ptp(y):  # from a converter of 4 to 10 bits
        edges = np.linspace(y.min(), y.max(), 2 ** random.integers(4, 11) + 1)
        keys["thresholds"], noise = (
            np.append(edges, 2 * edges[-1] - edges[-2]),
            noise + (edges[1] - edges[0]) ** 2 / 12,
        )

    errors, false, ours = {}, [], (stored, y, keys)
    if turned := random.random() < complex_share and "thresholds" not in keys:
        # Phases on the rows and the columns leave the problem as hard as it was. Rivals get its two parts.
        matrix, x, y = _turned(matrix, x, noise, random)
        ours = STORAGE[index % 3](matrix), y, keys
        stored = np.kron(matrix.real, np.eye(2)) + np.kron(matrix.imag, [[0, -1], [1, 0]])
        keys = {"noise_variance": noise / 2 if told else None}
    for name in ["joint", *RIVALS, OTHERS[index % len(OTHERS)]]:
        given, values, settings = ours if name == "joint" else (stored, y.view(float), keys)
        found = csnet.reconstruct(given, values, name, **settings)
        estimate = found.signals[0].view(x.dtype)
        nmse = np.sum(abs(estimate - x) ** 2) / np.sum(abs(x) ** 2)
        errors[name] = 10 * np.log10(max(nmse, 10 ** (FLOOR_DB / 10)))
        # By the true noise, which the decoders may not know.
        left = np.mean(abs(y - matrix @ estimate) ** 2)
        if found.status == "converged" and left > 10 * noise + 0.01 * np.mean(abs(y) ** 2):
            false.append(name)
        if name == "joint":
            method, status = found.method, found.status
    facts = {"family": family, "m": m, "n": n, "nonzeros": count, "noisy": noise > 0, "told": told}
    facts |= {"quantised": "thresholds" in keys, "complex": turned}
    ending = {"method": method, "status": status, "falsely_converged": " ".join(false)}
    return facts | ending | {"default_db": errors["joint"], "rival_db": min(map(errors.__getitem__, RIVALS))}


def summary(problems: pd.DataFrame) -> pd.DataFrame:
    lead = problems["rival_db"] - problems["default_db"]
    counts = problems[["family"]].assign(
        problems=1,
        behind=lead < -BEHIND_DB,
        ahead=lead > BEHIND_DB,
        searched=problems["method"] == "support search",
        not_converged=problems["status"] != "converged",
        falsely_converged=problems["falsely_converged"] != "",
    )
    return pd.concat([counts, counts.assign(family="all")]).groupby("family", sort=False).sum().reset_index()


def main(script: Script) -> None:
    """Hold the default decoder against basis pursuit, LASSO and OMP, over families of matrices."""
    problems = pd.DataFrame([trial(seed, index) for seed in SEEDS for index in range(script.pick(1000, 39))])
    problems.to_csv(script.out / "array_problems.csv", index_label="index")
    script.table("array_search", summary(problems))


if __name__ == "__main__":
    launch(main)
