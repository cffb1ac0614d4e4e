"""Carrying messages to fusion, which relays pass on unchanged."""

import numpy as np

from sensors.arrays import Ints, Mask
from sensors.links.hops import PATIENCE, UP, Hops
from sensors.links.topology import FUSION


def upload(hops: Hops, senders: Ints, sizes: Ints, first_round: int = 0) -> Mask:
    """Which of these messages arrive. On a confirmed link, what is lost is sent again in the next round."""
    topology, holder = hops.radio.topology, senders.copy()
    for round in range(PATIENCE if hops.radio.confirmed else 1):
        hops.start(first_round + round)
        for depth in range(len(topology.levels), 0, -1):
            waiting = np.flatnonzero(topology.depth[holder] == depth)
            carried = waiting[hops.cross(UP, holder[waiting], sizes[waiting])]
            holder[carried] = topology.parent[holder[carried]]
        if (holder == FUSION).all():
            break
    return np.asarray(holder == FUSION)
