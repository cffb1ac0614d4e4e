"""The command line of every script here: `python -m scenarios.NAME [--quick] [--out DIR] [FILE ...]`."""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import csnet


@dataclass(frozen=True)
class Script:
    out: Path
    quick: bool = False
    backend: str = "ray"
    files: list[Path] = field(default_factory=list)

    def pick[Value](self, full: Value, quick: Value) -> Value:
        return quick if self.quick else full

    def figure(self, name: str, figure: Figure) -> None:
        figure.savefig(self.out / f"{name}.png", dpi=120)

    def table(self, name: str, table: pd.DataFrame) -> None:
        table.to_csv(self.out / f"{name}.csv", index=False)
        print(f"{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}\n")


def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.5, 4.2)
) -> tuple[Figure, list[Axes]]:
    """A figure and its axes, row by row. `size` is that of one panel."""
    figure = Figure(figsize=(columns * size[0], rows * size[1]), layout="constrained")
    figure.subplots(rows, columns)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, figure.axes


def launch(main: Callable[[Script], None], simulates: bool = False) -> None:
    """A script that `simulates` networks starts Ray once for all of its runs."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="input files, for scripts that take them")
    parser.add_argument("--quick", action="store_true", help="few and small trials")
    parser.add_argument("--out", type=Path, default=Path("figures"))
    parser.add_argument("--backend", choices=["ray", "local"], default="ray")
    script = Script(**vars(parser.parse_args()))
    script.out.mkdir(parents=True, exist_ok=True)
    with csnet.session() if simulates and script.backend == "ray" else nullcontext():
        main(script)
