"""Adaptive Matching Pursuit: the likeliest signal under a spike-and-slab prior, found by greedy steps.

It minimises |y - A x|^2 + ridge |x|^2 + the sum of rho_i over the support, where rho_i follows from the
probability kappa_i that entry i is non-zero. With `sigma`, as published,

    rho_i = sigma^2 ln(2 pi sigma^2 (1 - kappa_i)^2 / (ridge kappa_i^2)).

That depends on the signal's units. By default the amplitudes are integrated out instead, which puts
1 + (the entry's signal-to-noise ratio) in place of 2 pi sigma^2 / ridge.
"""

import numpy as np
from scipy.special import logit

from fusion.decoders.defaults import outlook
from fusion.decoders.start import likely_support
from fusion.decoders.stepwise import Search
from fusion.decoders.systems import Solution, System, separately
from fusion.decoders.task import Decoded, Task
from sensors.arrays import Floats
from sensors.errors import InputError

STEPS = 10  # for each measurement and entry, whichever are fewer
DOUBT = 1e-6  # AMP's belief rests on the same measurements, so it may not rule an entry in or out


def decode(task: Task) -> Decoded:
    given = task.options.probabilities
    if np.ndim(given) and np.size(given) != task.n:  # type: ignore[arg-type]
        raise InputError(f"probabilities must be one number, or {task.n}: one for each position")
    return separately(task, _solve)


def _solve(task: Task, system: System) -> Solution:
    options, nonnegative = task.options, bool(task.options.nonnegative)
    ridges = _ridges(task, system)
    if options.penalty is None:
        probabilities = _probabilities(task, system)
        costs = _costs(task, system, probabilities, ridges)
    else:
        probabilities, costs = np.ones(task.n), np.full(task.n, float(options.penalty))
    search = Search(system, ridges, costs, nonnegative)
    search.begin(likely_support(system, probabilities, nonnegative))
    steps, most = 0, STEPS * min(system.matrix.shape) + np.count_nonzero(costs == 0)
    while steps < most and search.step():
        steps += 1
    return Solution(search.amplitudes, bool(steps < most), steps)


def _ridges(task: Task, system: System) -> Floats:
    """For the amplitudes of unit columns."""
    if task.options.ridge is not None:
        return task.options.ridge * np.square(system.inverse_norms)
    seen = outlook(task, system)
    noise = seen.noise if task.options.sigma is None else task.options.sigma**2
    return noise / np.maximum(seen.variances, 1e-12 * noise)


def _probabilities(task: Task, system: System) -> Floats:
    given = task.options.probabilities
    if given is None:
        return outlook(task, system).probabilities
    if isinstance(given, str):
        return np.clip(task.belief().astype(np.float64), DOUBT, 1 - DOUBT)
    return np.broadcast_to(np.asarray(given, dtype=np.float64), task.n)


def _costs(task: Task, system: System, probabilities: Floats, ridges: Floats) -> Floats:
    if (sigma := task.options.sigma) is not None:
        noise, spread = sigma**2, 2 * np.pi * sigma**2 / np.maximum(ridges * system.squared_norms, 1e-300)
    else:
        seen = outlook(task, system)
        noise, spread = seen.noise, 1 + seen.variances / seen.noise
    # An entry of negative cost belongs to the best support whatever its amplitude: it is simply free.
    costs: Floats = np.maximum(noise * (np.log(spread) - 2 * logit(probabilities)), 0)
    return costs
