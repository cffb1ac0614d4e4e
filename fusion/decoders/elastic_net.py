"""The elastic net, by scikit-learn's coordinate descent.

It minimises |y - A x|^2 / 2 + penalty |z|_1 + ridge |z|^2 / 2, where z is x times the norms of A's columns.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

from fusion.decoders.defaults import default_penalty, outlook
from fusion.decoders.descent import SWEEPS, stages
from fusion.decoders.systems import Solution, System, separately
from fusion.decoders.task import Decoded, Task


def decode(task: Task) -> Decoded:
    return separately(task, lambda task, system: solve(task, system, _ridge(task, system)))


def solve(task: Task, system: System, ridge: float) -> Solution:
    atoms, size = system.atoms(), system.energy**0.5
    y, largest = system.y / size, float(np.abs(atoms @ system.y).max())
    wanted = task.options.penalty or default_penalty(task, [system], largest)
    amplitudes, sweeps = np.zeros(task.n), []
    if wanted >= largest:
        return Solution(amplitudes, True, 0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the status says so
        for penalty, gap in stages(largest, wanted):
            weight = penalty / size + ridge
            _, path, _, counts = enet_path(
                atoms.T,
                y,
                l1_ratio=penalty / size / weight,
                alphas=[weight / len(y)],
                precompute=False,
                coef_init=amplitudes,
                positive=bool(task.options.nonnegative),
                return_n_iter=True,
                check_input=False,
                tol=gap,
                max_iter=SWEEPS,
            )
            amplitudes, sweeps = path[:, 0], sweeps + counts
    return Solution(amplitudes * size, sweeps[-1] < SWEEPS, int(sum(sweeps)))


def _ridge(task: Task, system: System) -> float:
    """By default the noise over the variance of a non-zero, as a Gaussian amplitude asks."""
    if task.options.ridge is not None:
        return task.options.ridge
    seen = outlook(task, system)
    energy, noise = float(seen.probabilities @ seen.variances), task.statistics().noise[system.sensor]
    return float(noise) * seen.count / energy if energy else 0.0
