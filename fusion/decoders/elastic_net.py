"""The elastic net.

It minimises |y - A x|^2 / 2 + penalty |z|_1 + ridge |z|^2 / 2, where z is x times the norms of A's columns.
"""

from fusion.decoders.blocks import Blocks
from fusion.decoders.defaults import default_penalty, outlook
from fusion.decoders.systems import Solution, System, separately
from fusion.decoders.task import Decoded, Task


def decode(task: Task) -> Decoded:
    return separately(task, lambda task, system: solve(task, system, _ridge(task, system)))


def solve(task: Task, system: System, ridge: float) -> Solution:
    blocks = Blocks([system], ridge, bool(task.options.nonnegative))
    converged = blocks.approach(task.options.penalty or default_penalty(task, [system], blocks.largest))
    return Solution(blocks.amplitudes[:, 0], converged, blocks.sweeps)


def _ridge(task: Task, system: System) -> float:
    """By default the noise over the variance of a non-zero, as a Gaussian amplitude asks."""
    if task.options.ridge is not None:
        return task.options.ridge
    seen = outlook(task, system)
    energy, noise = float(seen.probabilities @ seen.variances), task.statistics().noise[system.sensor]
    return float(noise) * seen.count / energy if energy else 0.0
