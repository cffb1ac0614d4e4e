"""Who sends to whom: a star, or a multi-hop tree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.errors import InputError

FUSION = -1  # as a parent


@dataclass(frozen=True, eq=False)
class Topology:
    parent: Ints
    distance: Floats  # to the parent, in metres

    @classmethod
    def star(cls, distance: Floats) -> Topology:
        return cls(np.full(len(distance), FUSION), distance)

    @classmethod
    def tree(cls, positions: Floats, base: Floats, reach: float | None = None) -> Topology:
        """Routes with the fewest hops no longer than `reach`, and among those the shortest hops."""
        from scipy.sparse import coo_array, csgraph
        from scipy.spatial import KDTree

        points = np.vstack([positions, base])
        index = KDTree(points)
        tried = reach or max(
            index.query(points, k=2)[0][:, 1].max() * (1 + 1e-9), 1e-9 * (np.ptp(points) + 1)
        )
        while True:
            pairs = index.query_pairs(tried, output_type="ndarray")
            lengths = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
            graph = coo_array((1 + 0.01 * (lengths / tried) ** 2, pairs.T), shape=(len(points),) * 2)
            parent = csgraph.dijkstra(graph.tocsr(), False, len(positions), return_predecessors=True)[1][:-1]
            if (parent >= 0).all():
                distance = np.linalg.norm(positions - points[parent], axis=1)
                return cls(np.where(parent == len(positions), FUSION, parent).astype(np.int64), distance)
            if reach:
                enough = cls.tree(positions, base).distance.max()
                raise InputError(
                    f"link.range: {reach:g} m leaves sensor {parent.argmin() + 1} cut off; "
                    f"{1.005 * enough:.3g} m would do"
                )
            tried *= 1.2

    @cached_property
    def levels(self) -> list[Ints]:
        """The sensors one hop from fusion, then two hops, and so on."""
        levels: list[Ints] = [np.flatnonzero(self.parent == FUSION)]
        while len(children := np.flatnonzero(np.isin(self.parent, levels[-1]))):
            levels.append(children)
        return levels

    @cached_property
    def depth(self) -> Ints:
        """The hops to fusion, from each sensor and, last, from fusion itself."""
        depth = np.zeros(len(self.parent) + 1, np.int64)
        for hops, level in enumerate(self.levels, start=1):
            depth[level] = hops
        return depth

    @cached_property
    def branch(self) -> Ints:
        """For each sensor, the last one on its way to fusion."""
        branch = np.arange(len(self.parent))
        for level in self.levels[1:]:
            branch[level] = branch[self.parent[level]]
        return branch

    def of(self, sensors: Ints) -> Topology:
        """Restricted to whole subtrees, given in rising order."""
        parent = self.parent[sensors]
        return Topology(
            np.where(parent == FUSION, FUSION, np.searchsorted(sensors, parent)), self.distance[sensors]
        )
