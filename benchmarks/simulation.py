"""A whole simulated trial, beside the NumPy script that one would write for it."""

import json
import subprocess
import sys

import numpy as np
from scipy.special import expit

import csnet
from benchmarks.timing import Row, duration, race

RATES, NOISE, SPARSITY = [0.3, 0.2], 1e-4, 0.1
MEASURE = """
import csnet, json
from benchmarks.timing import peak_bytes
result = csnet.run(json.loads(input()), backend="local")
print(json.dumps([result.seconds, peak_bytes(), result.nmse_db, result.plan.predicted_nmse_db]))
"""


def scenario(n, trials=1):
    return {
        "trials": trials,
        "signal": {"n": n},
        "sensors": {"noise_variance": NOISE},
        "allocation": {"rates": RATES},
    }


def script(n, seed):
    """Thirty rounds of joint AMP on dense matrices. Gives the squared error and the energy."""
    random = np.random.default_rng(seed)
    signals = random.standard_normal((2, n)) * (random.random(n) < SPARSITY)
    matrices = [random.normal(0, (rate * n) ** -0.5, (round(rate * n), n)) for rate in RATES]
    ys = [a @ x + random.normal(0, NOISE**0.5, len(a)) for a, x in zip(matrices, signals, strict=True)]
    x, residuals = np.zeros((2, n)), ys
    for _ in range(30):
        tau = np.array([[r @ r / len(r)] for r in residuals])
        z = x + [r @ a for r, a in zip(residuals, matrices, strict=True)]
        evidence = (z**2 / (2 * tau * (1 + tau)) - np.log1p(1 / tau) / 2).sum(axis=0)
        chance, mean = expit(np.log(SPARSITY / (1 - SPARSITY)) + evidence), z / (1 + tau)
        x = chance * mean
        slopes = (chance / (1 + tau) + chance * (1 - chance) * mean**2 / tau).sum(axis=1)
        residuals = [ys[k] - matrices[k] @ x[k] + slopes[k] / len(ys[k]) * residuals[k] for k in range(2)]
    return np.square(x - signals).sum(), np.square(signals).sum()


def rows():
    for n, trials, aim in ((1000, 200, 3), (5000, 20, 15), (20_000, 3, 75)):
        timed = race(
            {
                "ours": lambda n=n, trials=trials: csnet.run(scenario(n, trials), backend="local").trial_nmse,
                "script": lambda n=n, trials=trials: [np.divide(*script(n, seed)) for seed in range(trials)],
            },
            repeats=3 if n < 20_000 else 1,
        )
        ours, other = (
            f"{duration(t.seconds / trials)}, {10 * np.log10(np.median(t.value)):.1f} dB"
            for t in timed.values()
        )
        ratio = timed["script"].seconds / timed["ours"].seconds
        yield Row(
            f"A trial, K = 2, n = {n:,} (median error)",
            ours,
            f"dense NumPy script: {other}",
            f"{ratio:.1f}x",
            f"{aim}x",
        )

    output = subprocess.check_output(
        [sys.executable, "-c", MEASURE], input=json.dumps(scenario(10**6)), text=True
    )
    seconds, peak, measured, predicted = json.loads(output)
    ours = f"{duration(seconds)}, {peak / 1e9:.2f} GB, {measured:.2f} dB"
    yield Row("A trial, K = 2, n = 1,000,000", ours, f"state evolution: {predicted:.2f} dB", "", "3 GB")
