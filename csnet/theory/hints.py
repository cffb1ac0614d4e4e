"""What the last window's belief tells of this window's support, taken as a mark on each position.

The belief itself tells at least as much, so predictions from the marks err on the safe side.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fusion.tracking import renewal
from sensors.arrays import Floats
from sensors.priors.mixture import GaussianMixture


class Hint(NamedTuple):
    """For each band, the chances that a non-zero is not marked, and that a zero is."""

    missed: Floats
    false: Floats

    @classmethod
    def after(cls, errors: Floats, drift: float, sparsity: Floats) -> Hint:
        """From the last window's chances of a miss and of a false alarm."""
        (missed, false), afresh = errors, renewal(drift, sparsity)
        marked = sparsity * (1 - missed) + (1 - sparsity) * false
        return cls(missed + afresh * (1 - marked - missed), false + afresh * (marked - false))

    def cases(self, prior: GaussianMixture) -> list[tuple[Floats, GaussianMixture]]:
        """For the marked positions and for the others: their share of each band, and their prior."""
        found = []
        for on, off in ((1 - self.missed, self.false), (self.missed, 1 - self.false)):
            share = np.maximum(prior.sparsity * on + (1 - prior.sparsity) * off, 1e-300)
            found.append((share, replace(prior, weights=prior.weights * (on / share)[:, None])))
        return found
