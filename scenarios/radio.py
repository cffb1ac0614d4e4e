"""What exchanges and bits buy: the tables of the manual's page on links."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

import csnet
from scenarios.script import Script, launch

NETWORKS = {2: (2000, [0.26, 0.15]), 8: (2000, [0.25] + [0.15] * 7), 32: (1000, [0.15] * 32)}
NETWORKS[100] = 1000, [0.15] * 100
AMPLE = {"allocation.rates": [0.35] * 8}  # for decoders that need more measurements
VARIANTS: dict[str, dict[str, Any]] = {
    "joint": {},
    "joint, type2": {"fusion.schedule": "type2"},
    "joint, 20% loss": {"link.loss": 0.2},
    "joint, correlation 0.9": {"signal.correlation": 0.9},
    "joint, learning": {"fusion.learn": True},
    "sequential": {"fusion.decoder": "sequential"},
    "group-threshold": {"fusion.decoder": "group-threshold", **AMPLE},
    "individual": {"fusion.decoder": "individual", **AMPLE},
    "soft-threshold": {"fusion.decoder": "soft-threshold", "allocation.rates": [0.45] * 8},
}


def network(script: Script, count: int) -> csnet.Scenario:
    """Stored matrices are the same for every variant, so that the differences are paired."""
    n, rates = NETWORKS[count]
    sensors = {"noise_variance": 1e-4, "matrix": "rademacher"}
    keys = {"signal": {"n": n}, "sensors": sensors, "allocation": {"rates": rates}}
    return csnet.Scenario(seed=100, trials=script.pick(10, 1), **keys)


def local_steps(script: Script) -> None:
    photo = csnet.Scenario.load("photo", {"signal.size": script.pick([128, 128], [32, 32])})
    cases = {name: network(script, 8).updated(changes) for name, changes in VARIANTS.items()}
    rows = []
    for name, scenario in [*cases.items(), ("joint, a picture", photo)][:: script.pick(1, 9)]:
        for steps in script.pick([1, 4, 8, 16, None], [1, None]):
            result = csnet.run(scenario.updated({"fusion.local_steps": steps}), backend=script.backend)
            each = result.sensor_updates / len(result.mse)
            rows.append((name, steps or "default", result.rounds, each, result.nmse_db))
    script.table(
        "local-steps", pd.DataFrame(rows, columns=["case", "steps", "exchanges", "updates", "nmse_db"])
    )


def coded(script: Script) -> None:
    links: dict[str, dict[str, Any]] = {
        "one step": {"fusion.local_steps": 1},
        "default": {},
        "coded": {"link.bits": "auto"},
        "coded, 20% loss": {"link.bits": "auto", "link.loss": 0.2},
    }
    rows = []
    for count, (name, changes) in itertools.product(script.pick(list(NETWORKS), [2]), links.items()):
        result = csnet.run(network(script, count).updated(changes), backend=script.backend)
        rows.append((count, name, result.rounds, 8 * result.bytes / count / result.plan.n, result.nmse_db))
    script.table("coded", pd.DataFrame(rows, columns=["sensors", "link", "exchanges", "bits", "nmse_db"]))


def quantised(script: Script) -> None:
    """One bit for each position, spent in several ways."""
    rows = []
    for bits in script.pick([1, 2, 3, 4, 5], [2]):
        keys = {"allocation": {"rates": [1 / bits] * 4}, "link": {"mode": "upload", "bits": bits}}
        result = csnet.run(
            {"trials": script.pick(20, 1), "signal": {"n": 2000}} | keys, backend=script.backend
        )
        rows.append((bits, result.plan.predicted_nmse_db, result.nmse_db))
    script.table("quantised", pd.DataFrame(rows, columns=["bits", "predicted_db", "nmse_db"]))


def chains(count: int, depth: int) -> dict[str, Any]:
    """Straight chains of `depth` sensors, which leave fusion evenly. A star if that is 1."""
    if depth == 1:
        return {}
    angles, hops = 2 * np.pi * (np.arange(count) // depth) * depth / count, 1 + np.arange(count) % depth
    positions = 10 * hops[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return {"topology": "tree", "positions": positions, "base": [0, 0], "range": 10.5}


def busiest(script: Script) -> None:
    """The millijoules of a window, at the sensor that is empty first."""
    rows = []
    for count, depth in script.pick(
        [(4, 1), (4, 4), (16, 1), (16, 4), (16, 16), (64, 1), (64, 16), (64, 64), (256, 256)], [(4, 2)]
    ):
        link = {"bits": "auto", "radio": "802.15.4", **chains(count, depth)}
        keys = {"signal": {"n": script.pick(1000, 200)}, "sensors": {"count": count, "noise_variance": 1e-4}}
        scenario = csnet.Scenario(trials=script.pick(3, 1), target_db=-25, link=link, **keys)
        for row in csnet.lifetime(scenario, backend=script.backend).table.to_dict("records")[:2]:
            rows.append(
                (
                    count,
                    depth,
                    row["way"],
                    1e3 * row["radio_joules"],
                    1e3 * row["compute_joules"],
                    row["nmse_db"],
                )
            )
    script.table(
        "busiest", pd.DataFrame(rows, columns=["sensors", "depth", "way", "radio", "computing", "nmse_db"])
    )


def main(script: Script) -> None:
    """Local steps, coded messages, quantised uploads, and what the busiest node spends."""
    for table in (local_steps, coded, quantised, busiest):
        table(script)


if __name__ == "__main__":
    launch(main, simulates=True)
