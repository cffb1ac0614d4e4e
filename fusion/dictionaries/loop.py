"""The learning loop: code the samples, update the atoms, replace those that earn nothing."""

from collections.abc import Iterator

import numpy as np

from fusion.dictionaries.coding import BATCH, NEGLIGIBLE, Coding, dots, least_squares, pursue, unit_rows
from fusion.dictionaries.patterns import Pattern
from fusion.dictionaries.updates import METHODS, mod
from sensors.arrays import Floats, Mask

DEFAULT_METHOD, DEFAULT_ITERATIONS = "mod", 10
WARM_BATCH, WARM_PASSES, WARM_STEPS = 4, 5, 200  # samples an atom in a batch, and two limits on the batches
EXACT = 1e-22  # a relative squared error that is rounding
SETTLED = 1e-8  # a stage ends when no entry of the dictionary moves further
TWINS = 0.995  # the cosine above which two atoms do one job


def learn(
    samples: Floats,
    start: Floats,
    sparsity: int | Pattern,
    method: str,
    iterations: int,
    random: np.random.Generator,
) -> Iterator[Coding]:
    """The coding at the start and after each iteration, on a known pattern or with so many non-zeros."""

    def code(dictionary: Floats) -> Coding:
        if isinstance(sparsity, Pattern):
            return least_squares(samples, dictionary, sparsity)
        return pursue(samples, dictionary, sparsity)

    yield (coding := code(start))
    stages, energy = METHODS[method], np.vdot(samples, samples)
    for index, update in enumerate(stages):
        for _ in range(iterations // (len(stages) - index)):  # what a stage leaves goes to the later ones
            iterations -= 1
            before, after = coding.dictionary, update(coding)
            if not isinstance(sparsity, Pattern):
                after = renew(after, coding, random)
            yield (coding := code(after))
            if np.vdot(coding.residuals, coding.residuals) <= EXACT * energy:
                return
            if np.abs(after - before).max() <= SETTLED:
                break


def random_atoms(count: int, length: int, random: np.random.Generator) -> Floats:
    return unit_rows(random.standard_normal((count, length)))


def warm_start(samples: Floats, count: int, nonzeros: int, random: np.random.Generator) -> Floats:
    """Whitened samples as atoms, after damped steps on small batches.

    Raw samples all lean towards the few strongest directions, and full steps leave that start only slowly.
    """
    drawn = samples[random.permutation(np.flatnonzero(samples.any(axis=1)))[:count]]
    variances, directions = np.linalg.eigh(samples.T @ samples)
    gains = (np.abs(variances) + (1e-3 * variances.mean() or 1.0)) ** -0.5
    dictionary = _filled(drawn @ directions * gains @ directions.T, count, random)
    size = min(max(WARM_BATCH * count, BATCH), len(samples))
    for _ in range(min(WARM_PASSES * len(samples) // size, WARM_STEPS)):
        batch = samples[random.choice(len(samples), size, replace=False)]
        dictionary = mod(pursue(batch, dictionary, nonzeros), damping=1.0)
    return dictionary


def renew(dictionary: Floats, coding: Coding, random: np.random.Generator) -> Floats:
    """Replace atoms that are unused, or the twins of more used ones, by the samples that fit worst."""
    usage = coding.pattern.usage()
    ranking = np.argsort(-usage, kind="stable")
    idle = ranking[(usage[ranking] == 0) | _repeats(dictionary[ranking])]
    if not idle.size:
        return dictionary
    errors = dots(coding.residuals, coding.residuals)
    worst = np.argsort(-errors)[: idle.size]
    wanting = coding.samples[worst]
    wanting = unit_rows(wanting[errors[worst] > NEGLIGIBLE * dots(wanting, wanting)])
    kept = np.delete(dictionary, idle, axis=0)
    fresh = wanting[~_repeats(np.concatenate([kept, wanting]))[len(kept) :]]
    renewed = dictionary.copy()
    renewed[idle] = _filled(fresh, idle.size, random)
    return renewed


def _repeats(atoms: Floats) -> Mask:
    """Which atoms are the twin of an earlier one."""
    return np.asarray(np.tril(np.abs(atoms @ atoms.T) > TWINS, -1).any(axis=1))


def _filled(rows: Floats, count: int, random: np.random.Generator) -> Floats:
    return np.concatenate([unit_rows(rows), random_atoms(count - len(rows), rows.shape[1], random)])
