"""Figures 5.8 to 5.10 of the thesis: simulated recovery without noise. Success is -40 dB in every sensor."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import csnet
from scenarios.script import Script, launch, panels

SPARE = 0.01  # a follower's rate beyond the sparsity, where the support's size is fixed
STRATEGIES = {  # sensors and decoder
    "individual": (1, "joint"),
    "sequential": (2, "sequential"),
    "equal": (2, "joint"),
    "corner": (2, "joint"),
}


def fixed_size(sparsity: float) -> dict[str, object]:
    """Keys for signals with exactly `sparsity * n` non-zeros, so that followers need little to spare."""

    def draw(random: np.random.Generator, count: int, n: int) -> NDArray[np.float64]:
        return random.standard_normal((count, n)) * (random.permutation(n) < round(sparsity * n))

    return {"sparsity": sparsity, "source": draw}


def halfway(rates: NDArray[np.float64], successes: NDArray[np.float64]) -> float:
    """The rate at which half of the trials succeed; NaN if that is outside those tried."""
    return float(np.interp(0.5, np.maximum.accumulate(successes), rates, left=np.nan, right=np.nan))


def transitions(script: Script) -> None:
    figure, (axes,) = panels()
    offsets, rows = np.array(script.pick([-0.012, 0, 0.012, 0.03, 0.06], [-0.04, 0.04])), []
    for (name, (count, decoder)), sparsity in itertools.product(
        STRATEGIES.items(), script.pick([0.03, 0.1, 0.25, 0.45, 0.7], [0.1])
    ):
        least = csnet.theory.threshold(sparsity, count, name)
        rates = np.tile(least[0] + offsets, (count, 1)).T
        if name != "equal":
            rates[:, 1:] = sparsity + SPARE
        scenario = csnet.Scenario(
            trials=script.pick(15, 1),
            signal=fixed_size(sparsity),
            sensors={"count": count},
            fusion={"decoder": decoder, "max_rounds": 200, "local_steps": 1},
        )
        table = csnet.sweep(scenario, {"allocation.rates": rates.tolist()}, backend=script.backend).table
        rows.append((name, sparsity, least.mean(), halfway(rates.mean(axis=1), table["success_rate"])))
    table = pd.DataFrame(rows, columns=["decoding", "sparsity", "theory", "simulated"])
    for colour, (name, part) in enumerate(table.groupby("decoding", sort=False)):
        for column, line in (("theory", "-"), ("simulated", "o--")):
            axes.plot(
                part[column],
                part["sparsity"] / part[column],
                f"C{colour}{line}",
                label=f"{name}, {column}",
                ms=4,
            )
    axes.set(
        xlabel="Mean rate", ylabel="Non-zeros to a measurement", title="Where half of the trials succeed"
    )
    axes.legend(frameon=False)
    script.figure("thesis-5.8-transitions", figure)
    script.table("thesis-5.8-transitions", table)


def joint_or_sequential(script: Script) -> None:
    n, sparsity, tables = 200, 0.3, []
    leads = np.array(script.pick([62, 70, 80, 88, 96, 104, 116], [80, 116])) / n
    supports: dict[str, tuple[dict[str, object], float]] = {
        "random": ({"sparsity": sparsity}, sparsity),
        "fixed": (fixed_size(sparsity), sparsity + SPARE),
    }
    figure, all_axes = panels(1, 2)
    for axes, (size, (signal, follower)) in zip(all_axes, supports.items(), strict=True):
        for colour, count in enumerate(script.pick([2, 4, 8, 16], [4])):
            scenario = csnet.Scenario(
                trials=script.pick(40, 3),
                signal={"n": n, **signal},
                sensors={"count": count},
                fusion={"max_rounds": 200, "local_steps": 1},
            )
            rates = [[lead] + [follower] * (count - 1) for lead in leads.tolist()]
            table = pd.DataFrame(
                {"support_size": size, "sensors": count, "mean_measurements": n * np.mean(rates, axis=1)}
            )
            for decoder, line in (("joint", "o-"), ("sequential", "--")):
                over: dict[str, list[Any]] = {"fusion.decoder": [decoder], "allocation.rates": rates}
                table[decoder] = csnet.sweep(scenario, over, backend=script.backend).table["success_rate"]
                axes.plot(
                    table["mean_measurements"],
                    table[decoder],
                    f"C{colour}{line}",
                    label=f"{decoder}, K = {count}",
                    ms=3,
                )
            tables.append(table)
        axes.set(xlabel="Mean measurements a sensor", ylabel="Share recovered", ylim=(-0.02, 1.02))
        axes.set_title(f"Support of {size} size, followers with {follower * n:.0f} measurements")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    script.figure("thesis-5.9-sequential", figure)
    script.table("thesis-5.9-sequential", pd.concat(tables))


def schedules(script: Script) -> None:
    tables = []
    for count in script.pick([2, 5, 10, 20, 30], [5]):
        scenario = csnet.Scenario(
            trials=script.pick(10, 1),
            allocation={"rates": [0.26] + [0.13] * (count - 1)},
            fusion={"local_steps": 1},
        )
        over: dict[str, list[Any]] = {"fusion.finish": [False, True], "fusion.schedule": ["type1", "type2"]}
        table = csnet.sweep(scenario, over, backend=script.backend).table.assign(sensors=count)
        tables.append(table[["sensors", *over, "success_rate", "sensor_updates", "seconds"]])
    table = pd.concat(tables)
    figure, all_axes = panels(1, 2, size=(5.5, 4))
    for axes, column in zip(all_axes, ("sensor_updates", "seconds"), strict=True):
        for (finish, schedule), part in table.groupby(list(over)):
            label = f"{schedule}, {'with' if finish else 'no'} finishing solve"
            axes.plot(
                part["sensors"],
                part[column],
                "o--" if finish else "o-",
                color="C0" if schedule == "type1" else "C3",
                label=label,
            )
        axes.set(xlabel="Sensors", ylabel=f"{column.replace('_', ' ').capitalize()} a trial", yscale="log")
    all_axes[0].legend(frameon=False)
    script.figure("thesis-5.10-schedules", figure)
    script.table("thesis-5.10-schedules", table)


def main(script: Script) -> None:
    """Simulated phase transitions, joint beside sequential decoding, and the two schedules."""
    transitions(script)
    joint_or_sequential(script)
    schedules(script)


if __name__ == "__main__":
    launch(main, simulates=True)
