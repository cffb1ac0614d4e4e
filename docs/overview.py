"""Draws docs/overview.png: `make docs`."""

from pathlib import Path

from matplotlib.figure import Figure

import csnet

figure = Figure(figsize=(10, 3.9), layout="constrained")
region, rounds = figure.subplots(1, 2, width_ratios=[2, 3])
result = csnet.run("noisy", backend="local")
csnet.plots.rate_region(axes=region)
region.plot([0.165], [0.165], "x", color="0.3")
region.plot(*result.plan.rates, "o", color="C3")
region.legend(["least for recovery", "equal rates", "the planner's"], frameon=False)
region.set_title("Two sensors share a budget of 0.33")
csnet.plots.convergence(result, rounds).set_title("The planner's rates, simulated (n = 20,000)")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)
