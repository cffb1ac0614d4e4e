"""A seeded search over valid scenarios, which holds each plan's promise against its trials."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

import csnet
from scenarios.script import Script, launch

FIRST_SEED = 300_000  # the planner's constants were chosen on seeds below this
TRIALS = 50
SIGNIFICANT = 0.002  # the chance of so few successes, below which a promise counts as broken
FEATURES = [*[""] * 21, *["complex", "track"] * 3, "path loss", "coupled", "coupled"]
EXACT_DB = -60.0  # errors below this are not compared


def drawn(seed: int, feature: str | None = None) -> dict[str, Any]:
    """A scenario that predictions claim to cover. `stretch` is its budget over the least, if it has one."""
    random = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return float(f"{np.exp(random.uniform(np.log(low), np.log(high))):.3g}")

    def sometimes(chance: float) -> bool:
        return bool(random.random() < chance)

    count = int(random.choice([1, 2, 2, 3, 4, 8]))
    signal: dict[str, Any] = {"n": int(between(40, 2000))}
    if sometimes(0.3):
        shares = random.permutation([[0.5, 0.5], [0.25, 0.75], [0.2, 0.3, 0.5]][random.integers(3)])
        signal["blocks"] = [{"share": float(share), "sparsity": between(0.003, 0.5)} for share in shares]
    else:
        signal["sparsity"] = between(0.003, 0.4)
    if count > 1 and sometimes(0.3):
        signal["correlation"] = float(random.choice([0.3, 0.6, 0.9, 0.99]))
    sensors: dict[str, Any] = {"count": count}
    if sometimes(0.65):
        noises = [between(1e-6, 3e-2) for _ in range(count)]
        sensors["noise_variance"] = noises if sometimes(0.5) else noises[0]
    if sometimes(0.2):
        sensors["cost"] = [between(1, 4) for _ in range(count)]
    sensors["shared_matrix"] = count > 1 and sometimes(0.1)
    allocation = {
        "rates": str(random.choice(["optimal", "optimal", "equal", "corner", "adaptive"])),
        "reliability": float(random.choice([0.9, 0.95, 0.95, 0.95, 0.99])),
    }
    stretch = between(0.7, 1.5) if sometimes(0.3) else None
    if signal.keys() == {"n", "sparsity"} and sometimes(0.2):
        signal["prior"] = mixture(random, count, signal["n"], signal.pop("sparsity"))
    scenario: dict[str, Any] = {"seed": seed, "signal": signal, "sensors": sensors, "allocation": allocation}
    scenario |= {"link": linked(random) if sometimes(0.3) else {}, "trials": TRIALS, "stretch": stretch}
    return beyond(scenario, str(random.choice(FEATURES)) if feature is None else feature, random)


def beyond(scenario: dict[str, Any], feature: str, random: np.random.Generator) -> dict[str, Any]:
    """With the feature switched on, and without the keys that it refuses."""
    signal, sensors, allocation = (scenario[name] for name in ("signal", "sensors", "allocation"))
    if feature and scenario["link"].get("mode") and feature != "track":
        scenario["link"] = {"mode": "upload"}
    if feature and allocation["rates"] in ("adaptive", "corner" * (feature != "track")):
        allocation["rates"] = "optimal"
    if feature in ("complex", "path loss"):
        signal |= {"complex": feature == "complex" or bool(random.integers(2)), "correlation": 0}
    if feature == "path loss":
        signal.pop("prior", None)
        signal |= {"n": min(signal["n"], 300), "path_loss": {"exponent": round(random.uniform(1, 4), 1)}}
        scenario["target_rmse"] = 10 * float(np.max(sensors.get("noise_variance", 1e-6))) ** 0.5 / 4
    if feature == "track":
        signal |= {"windows": int(random.integers(2, 6)), "drift": round(random.uniform(0, 0.3), 2)}
        scenario["fusion"] = {"track": True}
    if feature == "coupled":
        signal.pop("blocks", None)
        signal |= {} if "prior" in signal else {"n": int(random.integers(2000, 12_000))}
        sensors |= {"matrix": "coupled", "shared_matrix": False}
    return scenario


def linked(random: np.random.Generator) -> dict[str, Any]:
    """Coded messages, or uploads in few bits, some of which are lost for good."""
    if random.random() < 0.2:
        return {"bits": "auto"}
    link: dict[str, Any] = {
        "mode": "upload",
        "bits": "auto" if random.random() < 0.3 else int(random.integers(5, 17)),
    }
    if random.random() < 0.3:
        link |= {"radio": "lorawan-sf12", "confirmed": False, "loss": round(random.uniform(0.02, 0.3), 2)}
    return link


def mixture(random: np.random.Generator, count: int, n: int, sparsity: float) -> csnet.GaussianMixture:
    """Up to three components of unequal variance, half of the time with means."""
    shape = count, 1, (components := random.integers(1, 4))
    weights, variances = (
        sparsity * random.dirichlet(np.ones(components)),
        10 ** random.uniform(-1.5, 0.5, components),
    )
    means = random.normal(size=components) * random.integers(2)
    parts = np.full(shape, variances), np.zeros((*shape, 0)), np.full(shape, means)
    return csnet.GaussianMixture(np.array([0, n]), weights[None], *parts)


def held(seed: int, backend: str, feature: str | None = None) -> dict[str, Any]:
    """What the plan of one scenario says, beside what its trials do."""
    scenario = drawn(seed, feature)
    row = {"seed": seed, "reliability": scenario["allocation"]["reliability"], "refused": False}
    try:
        if stretch := scenario.pop("stretch"):
            scenario["allocation"]["budget"] = stretch * csnet.plan(scenario).budget
        result = csnet.run(scenario, backend=backend)
    except csnet.InputError:
        return row | {"refused": True}
    plan, success = result.plan, result.success_rate or 0.0
    promised = not any("is short" in note for note in plan.notes)
    chance = binom.cdf(round(success * TRIALS), TRIALS, row["reliability"])
    errors = result.totals.error.sum(axis=-1)
    median = 10 * np.log10(
        max(float(np.median(errors) / (plan.n * result.windows * plan.energy.sum())), 1e-30)
    )
    return row | {
        "promised": promised,
        "success_rate": success,
        "broken": promised and chance < SIGNIFICANT,
        "worse_db": max(median, EXACT_DB) - max(plan.predicted_nmse_db, EXACT_DB),
    }


def main(script: Script) -> None:
    """50 trials of each of 2,000 scenarios."""
    seeds = range(FIRST_SEED, FIRST_SEED + script.pick(2000, 12))
    table = pd.DataFrame([held(seed, script.backend) for seed in seeds])
    table.to_csv(script.out / "reliability-cases.csv", index=False)
    counts = {
        "scenarios": len(table),
        "refused": table["refused"].sum(),
        "promised": table["promised"].sum(),
        "broken": table["broken"].sum(),
        "over_2_db_worse": (table["worse_db"] > 2).sum(),
    }
    script.table("reliability", pd.DataFrame([counts]))
    kept = table[table["promised"].eq(True)].groupby("reliability")["success_rate"]
    script.table("reliability-asked", kept.agg(["count", "mean", "min"]).reset_index())


if __name__ == "__main__":
    launch(main, simulates=True)
