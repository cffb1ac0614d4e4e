"""SimCO's cost: the error that a dictionary leaves when the codes are the best on a fixed pattern.

For a sample y with atoms D, f = min |y - x D|^2 + ridge |x|^2. The cost is the sum of g f, where the weight
g falls smoothly from 1 to 0 as the least singular value of D falls from `smoothing` to a 200th of it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fusion.dictionaries.coding import apply, dots
from fusion.dictionaries.patterns import Pattern, inverses
from sensors.arrays import Floats

LOWER_THRESHOLD = 1 / 200
REPEATED = 1e-12  # eigenvalues closer than this count as one


@dataclass(frozen=True, eq=False)
class Objective:
    samples: Floats
    pattern: Pattern
    ridge: float = 0.0
    smoothing: float = 0.0


class Point:
    """The cost at one dictionary, with its derivatives there as if atoms were free to change length."""

    def __init__(self, objective: Objective, dictionary: Floats) -> None:
        self.objective, self.dictionary = objective, dictionary
        self.pattern = pattern = objective.pattern
        grams = pattern.grams(dictionary)
        self.inverses = inverses(grams, objective.ridge, 0.0)
        self.values = apply(self.inverses, pattern.correlate(objective.samples, dictionary))
        self.residuals = objective.samples - pattern.combine(self.values, dictionary)
        self.errors = dots(self.residuals, self.residuals) + objective.ridge * dots(self.values, self.values)
        self.weights = np.ones((len(grams), 1))
        self.fading = None
        # The trace of an inverse bounds the least eigenvalue, unless it left out a dependent atom.
        diagonals = np.einsum("ijj->ij", self.inverses)
        near = diagonals.sum(axis=1) * (objective.smoothing**2 + objective.ridge) > 1
        self.near = np.flatnonzero(near | (diagonals == 0).any(axis=1))
        if objective.smoothing and self.near.size:
            self.fading = _Fading(self, grams[self.near])
            self.weights[self.near] = self.fading.weights
        self.cost = float(self.errors @ self.weights[:, 0])

    @cached_property
    def gradient(self) -> Floats:
        gradient = self.pattern.scatter(-2 * self.weights * self.values, self.residuals)
        return gradient + self.fading.gradient() if self.fading else gradient

    def hessian(self, direction: Floats) -> Floats:
        """How the gradient changes along `direction`."""
        pattern, atoms = self.pattern, self.dictionary
        moved = pattern.combine(self.values, direction)
        pull = pattern.correlate(self.residuals, direction) - pattern.correlate(moved, atoms)
        change = apply(self.inverses, pull)
        product = pattern.scatter(2 * self.weights * self.values, moved + pattern.combine(change, atoms))
        product -= pattern.scatter(2 * self.weights * change, self.residuals)
        return product + self.fading.hessian(direction, moved[self.near]) if self.fading else product


class _Fading:
    """What the weights of the nearly singular samples add to the derivatives.

    It differentiates the least eigenvalue of the Gram matrix, whose gradient is 2 v (v D) for eigenvector v.
    """

    def __init__(self, point: Point, grams: Floats) -> None:
        self.pattern, self.atoms = point.pattern.of(point.near), point.dictionary
        self.values, self.residuals = point.values[point.near], point.residuals[point.near]
        self.errors = point.errors[point.near, None]
        eigenvalues, vectors = np.linalg.eigh(grams)
        self.vector = np.ascontiguousarray(vectors[:, :, 0])
        self.image = self.pattern.combine(self.vector, self.atoms)
        gaps = eigenvalues[:, :1] - eigenvalues
        self.resolvent = vectors / np.where(gaps < -REPEATED, gaps, np.inf)[:, None] @ vectors.mT

        upper = point.objective.smoothing
        lower = upper * LOWER_THRESHOLD
        singular = np.sqrt(np.clip(eigenvalues[:, :1], lower**2, upper**2))
        t = (singular - lower) / (upper - lower)
        self.weights = t**3 * (10 - 15 * t + 6 * t**2)
        slope = 30 * (t * (1 - t)) ** 2 / (upper - lower)
        bend = 60 * t * (1 - t) * (1 - 2 * t) / (upper - lower) ** 2
        self.slope = slope / (2 * singular)  # from here on, by the eigenvalue
        self.bend = (bend - 2 * self.slope) / (4 * singular**2)

    def gradient(self) -> Floats:
        return self.pattern.scatter(2 * self.errors * self.slope * self.vector, self.image)

    def hessian(self, direction: Floats, moved: Floats) -> Floats:
        pattern = self.pattern
        turned = pattern.combine(self.vector, direction)
        pull = pattern.correlate(self.image, direction) + pattern.correlate(turned, self.atoms)
        d_eigenvalue, d_vector = dots(self.vector, pull)[:, None], apply(self.resolvent, pull)
        d_image = turned + pattern.combine(d_vector, self.atoms)
        d_error = -2 * dots(self.residuals, moved)[:, None]
        factor = self.errors * self.slope
        d_factor = d_error * self.slope + self.errors * self.bend * d_eigenvalue
        return 2 * (
            pattern.scatter(d_factor * self.vector + factor * d_vector, self.image)
            + pattern.scatter(factor * self.vector, d_image)
            - pattern.scatter(self.slope * d_eigenvalue * self.values, self.residuals)
        )
