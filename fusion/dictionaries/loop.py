"""The learning loop: code the samples, update the atoms, replace those that earn nothing."""

from collections.abc import Iterator

import numpy as np

from fusion.dictionaries.coding import NEGLIGIBLE, Coding, dots, least_squares, pursue, unit_rows
from fusion.dictionaries.patterns import Pattern
from fusion.dictionaries.updates import METHODS
from sensors.arrays import Floats

DEFAULT_METHOD = "ksvd"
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


def sampled_atoms(samples: Floats, count: int, random: np.random.Generator) -> Floats:
    """Samples drawn at random, and random directions if they run out."""
    return _filled(samples[random.permutation(np.flatnonzero(samples.any(axis=1)))[:count]], count, random)


def renew(dictionary: Floats, coding: Coding, random: np.random.Generator) -> Floats:
    """Replace atoms that are unused, or the twins of more used ones, by the samples that fit worst."""
    usage = coding.pattern.usage()
    rank = np.argsort(np.argsort(usage, kind="stable"))
    twins = (np.abs(dictionary @ dictionary.T) > TWINS) & (rank[:, None] < rank)
    idle = np.flatnonzero((usage == 0) | twins.any(axis=1))
    if not idle.size:
        return dictionary
    errors = dots(coding.residuals, coding.residuals)
    worst = np.argsort(-errors)[: idle.size]
    wanting = coding.samples[worst]
    renewed = dictionary.copy()
    renewed[idle] = _filled(wanting[errors[worst] > NEGLIGIBLE * dots(wanting, wanting)], idle.size, random)
    return renewed


def _filled(rows: Floats, count: int, random: np.random.Generator) -> Floats:
    return np.concatenate([unit_rows(rows), random_atoms(count - len(rows), rows.shape[1], random)])
