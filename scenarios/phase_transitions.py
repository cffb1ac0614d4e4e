"""Figures 5.3 to 5.7 of the thesis: the rates that exact recovery needs, by theory alone."""

import numpy as np
import pandas as pd

import csnet
from scenarios.script import Script, launch, panels

SPARSITY = 0.1
DECODINGS = {"sequential": "C0--", "equal": "C2-", "corner": "C3-"}  # and their lines


def group_thresholding(script: Script) -> None:
    counts = script.pick([1, 2, 4, 16, 64], [4])
    figure, (axes,) = panels()
    csnet.plots.minimax_transitions(counts, axes)
    script.figure("thesis-5.3-group-thresholding", figure)
    rates = [csnet.theory.minimax_risk(SPARSITY, count) for count in counts]
    script.table("thesis-5.3-group-thresholding", pd.DataFrame({"sensors": counts, "rate": rates}))


def two_sensors(script: Script, name: str, amplitudes: str) -> None:
    figure, (axes,) = panels(size=(5.5, 5.5))
    csnet.plots.rate_region(SPARSITY, amplitudes=amplitudes, axes=axes)
    rates = {
        decoding: csnet.theory.threshold(SPARSITY, 2, decoding, amplitudes=amplitudes)
        for decoding in ("individual", *DECODINGS)
    }
    alone, far = rates["individual"][0], 1.15 * rates["individual"][0]
    axes.plot([far, alone, alone], [alone, alone, far], "C1-.", label="individual")
    axes.plot(
        *np.array([rates["sequential"], [alone, alone], rates["sequential"][::-1]]).T,
        "C2--",
        label="sequential",
    )
    axes.plot([alone, SPARSITY, SPARSITY], [SPARSITY, SPARSITY, alone], "k:", label="information limit")
    axes.set_title("Recovery is exact above and to the right")
    axes.set_ylim(bottom=0.05)
    axes.legend(frameon=False, loc="lower left")
    script.figure(name, figure)
    rows = [(decoding, *pair, pair.sum()) for decoding, pair in rates.items()]
    script.table(name, pd.DataFrame(rows, columns=["decoding", "lead", "other", "total"]))


def many_sensors(script: Script) -> None:
    counts = script.pick([2, 3, 5, 10], [2, 10])
    sparsities = np.array(script.pick([0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95], [0.1]))
    alone = np.array([csnet.theory.threshold(sparsity)[0] for sparsity in sparsities])
    figure, all_axes = panels(len(counts) // 2, 2, size=(5, 3.6))
    tables = []
    for axes, count in zip(all_axes, counts, strict=True):
        table = pd.DataFrame({"sensors": count, "sparsity": sparsities, "individual": alone})
        axes.plot(alone, sparsities / alone, "k:", label="individual")
        for decoding, line in DECODINGS.items():
            table[decoding] = [csnet.theory.threshold(each, count, decoding).mean() for each in sparsities]
            axes.plot(table[decoding], sparsities / table[decoding], line, label=decoding)
        axes.set(
            title=f"K = {count}", xlabel="Mean rate", ylabel="Non-zeros to a measurement", ylim=(0.2, 1.02)
        )
        tables.append(table)
    all_axes[0].legend(frameon=False)
    script.figure("thesis-5.6-many-sensors", figure)
    script.table("thesis-5.6-many-sensors", pd.concat(tables))


def correlated(script: Script) -> None:
    figure, (axes,) = panels(size=(5.5, 5.5))
    rows = []
    for correlation in script.pick([0, 0.5, 0.7, 0.9, 0.99, 1], [0.9]):
        edge = csnet.theory.rate_region(SPARSITY, correlation, points=script.pick(9, 2))
        axes.plot(*edge.T, label=f"{correlation:g}")
        rows.append((correlation, edge[0].sum(), edge[len(edge) // 2].sum()))
    axes.set(xlabel="Rate of sensor 1", ylabel="Rate of sensor 2", aspect="equal")
    axes.legend(frameon=False, title="Correlation")
    script.figure("thesis-5.7-correlation", figure)
    script.table("thesis-5.7-correlation", pd.DataFrame(rows, columns=["correlation", "corner", "equal"]))


def main(script: Script) -> None:
    """Phase transitions and rate regions. Quick mode leaves out the uniform amplitudes of Figure 5.5."""
    group_thresholding(script)
    two_sensors(script, "thesis-5.4-gaussian", "gaussian")
    if not script.quick:
        two_sensors(script, "thesis-5.5-uniform", "uniform")
    many_sensors(script)
    correlated(script)


if __name__ == "__main__":
    launch(main)
