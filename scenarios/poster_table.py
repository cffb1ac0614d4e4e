"""The table of the poster on Adaptive Matching Pursuit: 100 non-zeros among 512, from 256 measurements.

The poster states neither its noise nor its parameters. These are from its authors' demonstration, except the
noise, which is the level at which the poster's cost comes out.
"""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import csnet
from scenarios.script import Script, launch

N, MEASUREMENTS, NONZEROS, NOISE = 512, 256, 100, 0.01
SIGMA, RIDGE, KAPPA = 0.018, 2e-4, 0.47
RHO = SIGMA**2 * np.log(2 * np.pi * SIGMA**2 * (1 - KAPPA) ** 2 / (RIDGE * KAPPA**2))
FAILED = 5e-4  # the MSE above which a trial has missed the support

Methods = Mapping[str, Mapping[str, Any]]
PUBLISHED = {"decoder": "adaptive-pursuit", "sigma": SIGMA, "ridge": RIDGE, "probabilities": KAPPA}
EITHER_SIGN: Methods = {
    "adaptive-pursuit, published parameters": PUBLISHED,
    "adaptive-pursuit": {"decoder": "adaptive-pursuit"},
    "elastic-net, published parameters": {"decoder": "elastic-net", "penalty": 0.1, "ridge": RIDGE},
    "elastic-net": {"decoder": "elastic-net"},
}
SIGNED: Methods = {
    "adaptive-pursuit, belief": {"decoder": "adaptive-pursuit", "probabilities": "belief"},
    "cosamp": {"decoder": "cosamp", "nonzeros": NONZEROS},
    "omp": {"decoder": "omp", "nonzeros": NONZEROS},
    "joint": {"decoder": "joint"},
}


def trials(count: int, methods: Methods, nonnegative: bool) -> pd.DataFrame:
    """One row for each trial and method."""
    prior = csnet.BernoulliGaussian(NONZEROS / N, variance=1 / 3 if nonnegative else 0.1)
    signs = {"nonnegative": True} if nonnegative else {}
    rows = []
    for trial in range(count):
        rng = np.random.default_rng(trial)
        matrix = rng.standard_normal((MEASUREMENTS, N))
        matrix /= np.linalg.norm(matrix, axis=0)
        signal = rng.random(N) if nonnegative else rng.standard_normal(N)
        signal /= np.abs(signal).max()
        signal[rng.permutation(N)[NONZEROS:]] = 0
        y = matrix @ signal + NOISE * rng.standard_normal(MEASUREMENTS)
        for method, options in methods.items():
            started = time.perf_counter()
            x = csnet.reconstruct(
                [matrix], [y], prior=prior, noise_variance=NOISE**2, **options, **signs
            ).signals[0]
            rows.append(
                {
                    "method": method,
                    "ms": 1e3 * (time.perf_counter() - started),
                    "mse": np.mean(np.square(x - signal)),
                    "support_match": 100 * np.mean((x != 0) == (signal != 0)),
                    "cost": np.square(y - matrix @ x).sum() + RIDGE * x @ x + RHO * np.count_nonzero(x),
                }
            )
    return pd.DataFrame(rows)


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows.groupby("method", sort=False).agg(
        mean_mse=("mse", "mean"),
        standard_error=("mse", "sem"),
        median_mse=("mse", "median"),
        mean_match=("support_match", "mean"),
        median_match=("support_match", "median"),
        mean_cost=("cost", "mean"),
        median_cost=("cost", "median"),
        failed=("mse", lambda mse: int((mse > FAILED).sum())),
        median_ms=("ms", "median"),
    )
    return table.reset_index()


def main(script: Script) -> None:
    """Error, support match and cost in the poster's setting, with free and with non-negative signs."""
    count = script.pick(300, 3)
    script.table("poster_table", summary(trials(count, {**EITHER_SIGN, **SIGNED}, nonnegative=False)))
    script.table("poster_table_nonnegative", summary(trials(count, EITHER_SIGN, nonnegative=True)))


if __name__ == "__main__":
    launch(main)
