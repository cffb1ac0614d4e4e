"""Variance groups: runs of positions that share both a band of the prior and a column power."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sensors.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class VarianceGroups:
    edges: Ints  # (groups + 1,)
    band: Ints  # (groups,)

    @classmethod
    def of_bands(cls, edges: Ints) -> VarianceGroups:
        return cls(edges, np.arange(len(edges) - 1))

    @classmethod
    def of_positions(cls, edges: Ints) -> VarianceGroups:
        return cls(np.arange(edges[-1] + 1), np.repeat(np.arange(len(edges) - 1), np.diff(edges)))

    @cached_property
    def sizes(self) -> Ints:
        return self.edges[1:] - self.edges[:-1]

    @cached_property
    def firsts(self) -> Ints:
        """The first group of each band."""
        return np.flatnonzero(np.diff(self.band, prepend=-1))

    @cached_property
    def band_edges(self) -> Ints:
        return np.append(self.edges[self.firsts], self.edges[-1])

    def band_sums(self, values: Floats) -> Floats:
        """Add up the groups of each band, along the last axis."""
        return np.add.reduceat(values, self.firsts, axis=-1)
