"""How often the planner's noiseless plans for 95% reliability really recover every sensor."""

from itertools import product

import pandas as pd

import csnet
from scenarios.script import Script, launch


def main(script: Script) -> None:
    """400 trials of each of 18 small networks, and 100 of one with long signals."""
    cases = [(*case, 400) for case in product([500, 1000], [2, 4, 16], [0.05, 0.1, 0.3])] + [
        (10_000, 2, 0.1, 100)
    ]
    rows = []
    for n, count, sparsity, trials in script.pick(cases, [(500, 2, 0.1, 40)]):
        scenario = {"trials": trials, "signal": {"n": n, "sparsity": sparsity}, "sensors": {"count": count}}
        table = csnet.compare(scenario, ["optimal"], backend=script.backend).table
        rows.append(
            {
                "n": n,
                "sensors": count,
                "sparsity": sparsity,
                **table[["measurements", "success_rate"]].iloc[0],
            }
        )
    script.table("reliability", pd.DataFrame(rows))


if __name__ == "__main__":
    launch(main, simulates=True)
