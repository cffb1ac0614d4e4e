"""Figures 2.3 to 2.5 of "Dictionary Optimisation for Representing and Sensing Sparse Signals"."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import csnet
from scenarios.script import Script, launch

METHODS = ["mod", "ksvd", "simco", "regularized-simco", "smoothed-simco"]
LENGTH, ATOMS, NONZEROS = 16, 32, 4
NOISE = 0.01  # 20 dB, as a share of the samples' energy
SUCCESS = 1e-6


def trial(method: str, samples: int, noise: float, seed: int, iterations: int) -> Any:
    """Learn with the true pattern known. Every method gets the same samples and the same start."""
    random = np.random.default_rng([seed, samples])
    atoms = random.standard_normal((ATOMS, LENGTH))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    pattern = random.random((samples, ATOMS)).argsort(axis=1) < NONZEROS
    clean = (pattern * random.standard_normal(pattern.shape)) @ atoms
    noisy = clean + np.sqrt(noise * np.square(clean).mean()) * random.standard_normal(clean.shape)
    return csnet.learn_dictionary(noisy, ATOMS, NONZEROS, method, pattern, seed, iterations)


def convergence(iterations: int) -> Figure:
    """The first trial at 66 samples; the thesis picked a hard one."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    errors, conditions = figure.subplots(1, 2, subplot_kw={"xscale": "symlog"})
    for method in METHODS:
        learned = trial(method, 66, 0.0, 0, iterations)
        csnet.plots.error_history(learned, errors)
        csnet.plots.condition_history(learned, conditions)
    errors.legend()
    return figure


def main(script: Script) -> None:
    """Five dictionary updates, with the sparsity pattern known."""
    iterations = script.pick(1000, 15)
    script.figure("thesis-2.3-convergence", convergence(iterations))

    sizes = script.pick([32, 40, 50, 60, 66, 84], [40, 84])
    records = []
    for noise, samples, method in product([0.0, NOISE], sizes, METHODS):
        for seed in range(script.pick(20 if noise or samples != 66 else 100, 1)):
            learned = trial(method, samples, noise, seed, iterations)
            records.append((noise, samples, method, learned.errors[-1], learned.conditions[-1]))
    trials = pd.DataFrame(records, columns=["noise", "samples", "method", "error", "condition"])
    trials["success"] = trials.error <= np.maximum(SUCCESS, trials.noise / 2)
    table = trials.groupby(["noise", "samples", "method"], as_index=False, sort=False).agg(
        trials=("error", "size"),
        success_rate=("success", "mean"),
        mean_error=("error", "mean"),
        median_condition=("condition", "median"),
    )
    script.table("thesis-2.4-2.5-updates", table)

    for name, column, scale in [
        ("2.4-error", "mean_error", "log"),
        ("2.5-success", "success_rate", "linear"),
    ]:
        figure = Figure(figsize=(10, 4), layout="constrained")
        for axes, noise, title in zip(
            figure.subplots(1, 2), [0.0, NOISE], ["No noise", "20 dB"], strict=True
        ):
            for method, rows in table[table.noise == noise].groupby("method", sort=False):
                axes.plot(rows.samples, rows[column], "o-", label=method)
            axes.set(
                title=title, xlabel="Samples", ylabel=column.replace("_", " ").capitalize(), yscale=scale
            )
        axes.legend()
        script.figure(f"thesis-{name}", figure)


if __name__ == "__main__":
    launch(main)
