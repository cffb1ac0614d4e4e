"""Figures 5.11 to 5.14 and Tables 5.1 to 5.4 of the thesis: simulated errors beside state evolution."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

import csnet
from scenarios.script import Script, launch, panels

PLAIN = {"damping": 1, "finish": False, "max_rounds": 100, "local_steps": 1}  # Algorithm 5.1
FIGURES = {
    "5.11": (0.1, 0.0),
    "5.12": (0.5, 0.0),
    "5.13": (0.1, 0.9),
    "5.14": (0.5, 0.9),
}  # sparsity, correlation
# fmt: off
TABLES = {  # sensors, n, sparsity, and each row's rates in thousandths: the lead's, then the others'
    "5.1": (2, 1000, 0.1, [(51, 51), (78, 55), (105, 55), (149, 53), (192, 51), (74, 74),
                           (102, 70), (148, 66), (192, 62), (97, 97), (146, 93), (194, 86)]),
    "5.2": (2, 1000, 0.5, [(130, 130), (264, 130), (383, 129), (502, 128), (600, 127), (244, 244),
                           (376, 241), (496, 238), (604, 237), (359, 359), (513, 353), (630, 343)]),
    "5.3": (3, 2000, 0.1, [(41, 41), (68, 45), (95, 45), (139, 43), (64, 64),
                           (92, 60), (138, 56), (87, 87), (136, 83)]),
    "5.4": (3, 2000, 0.5, [(100, 100), (234, 100), (353, 99), (472, 98), (570, 97),
                           (214, 214), (346, 211), (466, 208), (574, 207)]),
}
# fmt: on


def errors(script: Script, scenario: csnet.Scenario, all_rates: Sequence[list[float]]) -> pd.DataFrame:
    """Each sensor's rate, its MSE by formula and its simulated MSE."""
    rows = []
    for rates in all_rates:
        result = csnet.run(scenario.updated({"allocation.rates": rates}), backend=script.backend)
        columns = {"rate": np.array(rates), "fmse": result.plan.predicted_mse, "emse": result.mse}
        rows.append(
            {f"{name}{k + 1}": values[k] for name, values in columns.items() for k in range(len(rates))}
        )
    return pd.DataFrame(rows)


def sensitivity(script: Script, number: str, sparsity: float, correlation: float) -> None:
    scenario = csnet.Scenario(
        trials=script.pick(100, 5),
        signal={"sparsity": sparsity, "correlation": correlation},
        sensors={"snr_db": 10},
        fusion=PLAIN,
    )
    rates = script.pick([0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0], [0.2, 0.6])
    sweeps = {
        "Equal rates": [[rate, rate] for rate in rates],
        f"Sensor 2 at rate {sparsity}": [[rate, sparsity] for rate in rates],
    }
    figure, all_axes = panels(1, 2, size=(5.5, 4))
    tables = [errors(script, scenario, pairs) for pairs in sweeps.values()]
    for axes, title, table in zip(all_axes, sweeps, tables, strict=True):
        for k, marker in ((1, "o"), (2, "x")):
            axes.plot(rates, table[f"fmse{k}"], f"C{k - 1}-", label=f"sensor {k}, state evolution")
            axes.plot(rates, table[f"emse{k}"], f"C{k - 1}{marker}", label=f"sensor {k}, simulated")
        axes.set(title=title, xlabel="Rate of sensor 1", ylabel="MSE", ylim=0)
    all_axes[0].legend(frameon=False)
    figure.suptitle(f"Sparsity {sparsity}, correlation {correlation:g}, SNR 10 dB")
    script.figure(f"thesis-{number}-noise", figure)
    script.table(f"thesis-{number}-noise", pd.concat(tables))


def main(script: Script) -> None:
    """The plain joint AMP's error beside its prediction: with noise, and without it at too low a rate."""
    for number, (sparsity, correlation) in FIGURES.items():
        sensitivity(script, number, sparsity, correlation)
    for number, (count, n, sparsity, rows) in TABLES.items():
        scenario = csnet.Scenario(
            trials=script.pick(400, 5), signal={"n": n, "sparsity": sparsity}, fusion=PLAIN
        )
        rates = np.repeat(script.pick(rows, rows[:2]), [1, count - 1], axis=1) / 1000
        script.table(f"thesis-table-{number}", errors(script, scenario, rates.tolist()))


if __name__ == "__main__":
    launch(main, simulates=True)
