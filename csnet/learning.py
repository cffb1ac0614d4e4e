"""Learn a dictionary from samples."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fusion.dictionaries.coding import pursue, unit_rows
from fusion.dictionaries.loop import DEFAULT_ITERATIONS, DEFAULT_METHOD, learn, random_atoms, warm_start
from fusion.dictionaries.patterns import Pattern
from fusion.dictionaries.updates import METHODS
from sensors.archives import read_archive, write_archive
from sensors.arrays import Floats, finite_array, whole
from sensors.errors import InputError

FORMAT = 1
MOST_ATOMS = MOST_LENGTH = 8192
MOST_ENTRIES = 2**28  # in the codes, and in the samples' Gram matrices: 2 GiB each


@dataclass(frozen=True, eq=False)
class LearnedDictionary:
    """`codes @ dictionary` approximates the samples. The histories begin with the starting dictionary.

    Attributes:
        dictionary: (atoms, length), with unit rows.
        codes: (samples, atoms).
        errors: the squared error over the samples' energy.
        conditions: the largest condition number among the samples' sets of atoms.
    """

    dictionary: Floats
    codes: Floats
    errors: Floats
    conditions: Floats
    method: str
    nonzeros: int

    def encode(self, samples: ArrayLike) -> Floats:
        """The codes of other samples, by orthogonal matching pursuit."""
        rows, scale = _scaled(samples)
        if rows.shape[1] != self.dictionary.shape[1]:
            raise InputError(f"samples: expected rows of {self.dictionary.shape[1]}, got {rows.shape[1]}")
        return pursue(rows, self.dictionary, self.nonzeros).codes() * scale

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write a NumPy .npz file, under exactly this name."""
        write_archive(path, overwrite, format=FORMAT, **vars(self))

    @classmethod
    def load(cls, path: str | Path) -> LearnedDictionary:
        """The dictionary that was saved to this file."""
        with read_archive(path, "a dictionary", FORMAT) as stored:
            names = "dictionary", "codes", "errors", "conditions"
            dictionary, codes, errors, conditions = (finite_array(stored[name], name) for name in names)
            if dictionary.ndim != 2 or max(dictionary.shape) > MOST_ATOMS:
                raise ValueError(f"its dictionary has shape {dictionary.shape}")
            if not np.allclose(np.linalg.norm(dictionary, axis=1), 1):
                raise ValueError("its atoms are not rows of unit length")
            count = whole(stored["nonzeros"].item(), "nonzeros", 1, min(dictionary.shape))
            return cls(dictionary, codes, errors, conditions, str(stored["method"]), count)


def learn_dictionary(
    samples: ArrayLike,
    atoms: int,
    nonzeros: int,
    method: str | None = None,
    pattern: ArrayLike | None = None,
    seed: int = 0,
    iterations: int | None = None,
    start: ArrayLike | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> LearnedDictionary:
    """Find unit-norm atoms such that each row of `samples` is close to a combination of `nonzeros` of them.

    method: "mod" (the default), "ksvd", "simco", "regularized-simco" (the default with a pattern) or
        "smoothed-simco".
    pattern: (samples, atoms), non-zero where a sample uses an atom, if that is known.
    iterations: the most that are run; 10, or 1000 with a pattern.
    start: (atoms, length); by default a rough fit to small batches, or random directions with a pattern.
    progress: called with the iterations done and their limit.
    """
    rows, scale = _scaled(samples)
    atoms = whole(atoms, "atoms", 1, MOST_ATOMS)
    nonzeros = whole(nonzeros, "nonzeros", 1, min(atoms, rows.shape[1]))
    if len(rows) * max(atoms, nonzeros**2) > MOST_ENTRIES:
        raise InputError(f"samples: at most {MOST_ENTRIES // max(atoms, nonzeros**2)} with these settings")
    known = None if pattern is None else _pattern(pattern, (len(rows), atoms), nonzeros)
    method = method or ("regularized-simco" if known else DEFAULT_METHOD)
    if method not in METHODS:
        raise InputError(f"method: {method!r} is not one of {', '.join(METHODS)}")
    limit = (
        (1000 if known else DEFAULT_ITERATIONS) if iterations is None else whole(iterations, "iterations", 0)
    )
    random = np.random.default_rng(np.random.SeedSequence(whole(seed, "seed", 0)).spawn(1)[0])
    if start is not None:
        first = _start(start, (atoms, rows.shape[1]))
    elif known:
        first = random_atoms(atoms, rows.shape[1], random)
    else:
        first = warm_start(rows, atoms, nonzeros, random)

    errors, conditions = [], []
    for done, coding in enumerate(learn(rows, first, known or nonzeros, method, limit, random)):
        errors.append(np.vdot(coding.residuals, coding.residuals) / rows.size)
        conditions.append(coding.pattern.condition(coding.dictionary))
        if progress:
            progress(done, limit)
    codes = coding.codes()
    codes *= scale
    return LearnedDictionary(
        coding.dictionary, codes, np.array(errors), np.array(conditions), method, nonzeros
    )


def _scaled(samples: ArrayLike) -> tuple[Floats, float]:
    """The samples with a mean square of one, so that no tolerance depends on their units, and that scale."""
    rows = finite_array(samples, "samples", 2)
    if not rows.size:
        raise InputError("samples: there are none")
    if rows.shape[1] > MOST_LENGTH:
        raise InputError(f"samples: one a row, at most {MOST_LENGTH} long, got shape {rows.shape}")
    peak = float(np.abs(rows).max())
    scale = peak * float(np.sqrt(np.square(rows / peak).mean())) if peak else 1.0
    return rows / scale, scale


def _pattern(pattern: ArrayLike, shape: tuple[int, int], nonzeros: int) -> Pattern:
    mask = finite_array(pattern, "pattern") != 0
    if mask.shape != shape:
        raise InputError(f"pattern: expected shape {shape}, samples by atoms, got {mask.shape}")
    if (most := mask.sum(axis=1).max()) > nonzeros:
        raise InputError(f"pattern: a sample uses {most} atoms, but nonzeros is {nonzeros}")
    return Pattern.from_mask(mask)


def _start(start: ArrayLike, shape: tuple[int, int]) -> Floats:
    dictionary = finite_array(start, "start")
    if dictionary.shape != shape or not dictionary.any(axis=1).all():
        raise InputError(f"start: expected shape {shape} with no row of zeros, got shape {dictionary.shape}")
    return unit_rows(dictionary)
