"""Every decoder on the same signals, with its defaults: error, time and measurements needed."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import csnet
from scenarios.script import Script, launch

DECODERS = (
    "joint",
    "sequential",
    "somp",
    "group-threshold",
    "group-lasso",
    "individual",
    "adaptive-pursuit",
    "omp",
    "subspace-pursuit",
    "cosamp",
    "soft-threshold",
    "lasso",
    "elastic-net",
    "basis-pursuit",
    "oracle",
)
SENSORS, SPARSITY, NOISE = 3, 0.1, 1e-4
TARGET_DB, RELIABILITY = -20, 0.9


@dataclass(frozen=True)
class Trials:
    n: int
    count: int

    def run(self, decoder: str, measurements: int) -> pd.DataFrame:
        return pd.DataFrame(self.trial(decoder, measurements, seed) for seed in range(self.count))

    def trial(self, decoder: str, m: int, seed: int) -> dict[str, float]:
        rng = np.random.default_rng(seed)
        support = rng.random(self.n) < SPARSITY
        signals = rng.standard_normal((SENSORS, self.n)) * support
        matrices = rng.standard_normal((SENSORS, m, self.n)) / m**0.5
        y = np.einsum("kij,kj->ki", matrices, signals) + NOISE**0.5 * rng.standard_normal((SENSORS, m))
        prior = csnet.BernoulliGaussian(SPARSITY)
        started = time.perf_counter()
        if decoder == "oracle":  # `reconstruct` is never told the support
            chosen = matrices[:, :, support]
            estimates: NDArray[np.floating] = np.zeros(signals.shape)
            gram = chosen.mT @ chosen + NOISE * np.eye(support.sum())
            estimates[:, support] = np.linalg.solve(gram, chosen.mT @ y[..., None])[..., 0]
        else:
            estimates = csnet.reconstruct(matrices, y, decoder, prior, NOISE).signals
        seconds = time.perf_counter() - started
        errors, energies = np.square(estimates - signals).sum(axis=1), np.square(signals).sum(axis=1)
        success = (errors <= 10 ** (TARGET_DB / 10) * energies).all()
        return {"error": errors.sum(), "energy": energies.sum(), "success": success, "seconds": seconds}

    def rate_needed(self, decoder: str, halvings: int) -> float:
        """The least rate, by bisection, at which every sensor reaches the target reliably."""
        low, high = SPARSITY, 0.74
        for _ in range(halvings):
            middle = (low + high) / 2
            reliable = self.run(decoder, round(middle * self.n))["success"].mean() >= RELIABILITY
            low, high = (low, middle) if reliable else (middle, high)
        return high


def main(script: Script) -> None:
    """Three sensors that share a support: error and time at rate 0.5, and the rate that reaches -20 dB."""
    trials, rows = Trials(n=script.pick(500, 100), count=script.pick(30, 1)), []
    for decoder in DECODERS:
        ample = trials.run(decoder, trials.n // 2)
        rows.append(
            {
                "decoder": decoder,
                "nmse_db": 10 * np.log10(ample["error"].sum() / ample["energy"].sum()),
                "median_ms": 1e3 * ample["seconds"].median(),
                "rate_needed": trials.rate_needed(decoder, halvings=script.pick(6, 1)),
            }
        )
    script.table("which_decoder", pd.DataFrame(rows))


if __name__ == "__main__":
    launch(main)
