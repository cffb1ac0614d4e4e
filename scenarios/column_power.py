"""Figures 4.2 to 4.5 of the thesis: soft-threshold AMP on two equal blocks, with and without column power."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import csnet
from scenarios.script import Script, launch, panels

RATE = 0.5
POWERS = {"uniform": "C0", "minimax": "C3"}  # and their colours
CONTOURS = [0.1, 0.2, 0.5, 1, 2, 5, 10]
LABEL = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}


def two_blocks(sparsity: float, ratio: float) -> list[float]:
    """The blocks' sparsities, from their mean and their ratio."""
    return [2 * sparsity * ratio / (1 + ratio), 2 * sparsity / (1 + ratio)]


def worst_case(blocks: Sequence[float], rate: float, power: str) -> float:
    """(4.30), over the noise variance."""
    columns = csnet.theory.minimax_power(blocks) if power == "minimax" else 1.0
    return float(csnet.theory.minimax_mse(blocks, rate, columns))


def network(n: int, blocks: Sequence[float], noise: float) -> csnet.Scenario:
    return csnet.Scenario(
        signal={"n": n, "blocks": [{"share": 0.5, "sparsity": sparsity} for sparsity in blocks]},
        sensors={"count": 1, "noise_variance": noise},
        allocation={"rates": [RATE]},
        fusion={"decoder": "soft-threshold", "damping": 1, "local_steps": 1},
    )


def empty_block(script: Script) -> None:
    scenario, rows = network(1000, [0.2, 0.0], noise=0.02), []
    figure, (top, *others) = panels(3, size=(8, 2))
    for axes, (name, power) in zip(
        others, {"uniform": [1, 1], "first block only": [2, 0]}.items(), strict=True
    ):
        result = csnet.run(scenario.updated({"allocation.column_power": power}), backend=script.backend)
        rows.append({"power": name, "nmse_db": result.nmse_db})
        axes.plot(result.estimates[0], linewidth=0.7)
        axes.set_title(f"Power: {name}. NMSE {result.nmse_db:.1f} dB")
        axes.sharey(top)
    top.plot(result.signals[0], "k", linewidth=0.7)
    top.set_title("Signal")
    top.autoscale()
    others[-1].set_xlabel("Position")
    script.figure("thesis-4.2-empty-block", figure)
    script.table("thesis-4.2-empty-block", pd.DataFrame(rows))


def contours(points: int) -> Figure:
    """A curve of (4.30) at one level is explicit in the sparsity: mse = numerator / (1 - needed / rate)."""
    figure, (axes,) = panels(size=(6.5, 5))
    sparsities = np.geomspace(1e-4, 0.5049, points)
    blocks = [two_blocks(sparsity, 100) for sparsity in sparsities]
    needed = np.array([np.mean([csnet.theory.minimax_risk(each) for each in pair]) for pair in blocks])
    for (power, colour), style in zip(POWERS.items(), ("-", "--"), strict=True):
        numerator = np.array([worst_case(pair, np.inf, power) for pair in blocks])
        for level in CONTOURS:
            reached = numerator < level
            rates = needed[reached] / (1 - numerator[reached] / level)
            loads = sparsities[reached] / rates
            axes.plot(rates, loads, style, color=colour, lw=1, label=power if level == 1 else None)
            if power == "uniform":
                axes.text(
                    0.5,
                    np.interp(0.5, rates, loads),
                    f"{level:g}",
                    color=colour,
                    va="center",
                    size=8,
                    bbox=LABEL,
                )
    axes.plot(needed, sparsities / needed, "k", label="phase transition")
    rates = np.linspace(sparsities[-1], 1)
    axes.fill_between(rates, sparsities[-1] / rates, 1, color="0.9", label="no such signal")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Rate", ylabel="Non-zeros to a measurement")
    axes.set_title("Worst-case MSE over the noise variance, sparsity ratio 100")
    axes.legend(frameon=False, loc="upper left")
    return figure


def errors(script: Script, load: float, ratios: Sequence[float], noises: Sequence[float]) -> pd.DataFrame:
    """Section 4.8.2: nearly the worst signals, with `load` non-zeros to a measurement."""
    rows = []
    for ratio, noise in itertools.product(ratios, noises):
        blocks = two_blocks(load * RATE, ratio)
        scenario = network(4000, blocks, noise).updated(
            {"signal.amplitudes": "three-point", "trials": script.pick(100, 10)}
        )
        swept = csnet.sweep(scenario, {"allocation.column_power": POWERS}, backend=script.backend)
        for power, mse in zip(POWERS, swept.table["mse"], strict=True):
            theory = noise * worst_case(blocks, RATE, power)
            rows.append((ratio, noise, power, theory, mse, 100 * (mse / theory - 1)))
    return pd.DataFrame(rows, columns=["ratio", "noise", "power", "theory", "mse", "gap_percent"])


def against(table: pd.DataFrame, x: str, label: str, split: str) -> Figure:
    figure, all_axes = panels(1, table[split].nunique())
    for axes, (value, part) in zip(all_axes, table.groupby(split), strict=True):
        for power, colour in POWERS.items():
            rows = part[part["power"] == power]
            axes.plot(rows[x], rows["mse"], "o-", color=colour, label=f"{power}, simulated")
            axes.plot(rows[x], rows["theory"], "--", color=colour, label=f"{power}, (4.30)")
        axes.set(xlabel=label, ylabel="MSE", title=f"{split.capitalize()} {value:g}")
        axes.legend(frameon=False)
    return figure


def main(script: Script) -> None:
    """What column power gains soft-threshold AMP, beside the worst-case formula (4.30)."""
    empty_block(script)
    script.figure("thesis-4.3-contours", contours(script.pick(600, 60)))
    table = errors(script, 0.18, script.pick([1, 2, 5, 10, 20, 50, 100], [5, 100]), [1.0])
    script.table("thesis-4.4-sparsity-ratio", table)
    script.figure("thesis-4.4-sparsity-ratio", against(table, "ratio", "Sparsity ratio", "noise"))
    table = errors(script, 0.1, [5, 100], script.pick([0.2, 0.5, 1.0, 1.5, 2.0], [0.2, 2.0]))
    script.table("thesis-4.5-noise", table)
    script.figure("thesis-4.5-noise", against(table, "noise", "Noise variance", "ratio"))


if __name__ == "__main__":
    launch(main, simulates=True)
