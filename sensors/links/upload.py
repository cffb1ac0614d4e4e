"""Upload mode: each sensor sends its measurements once, and relays pass them on unchanged."""

import numpy as np

from sensors.arrays import Ints
from sensors.links.protocol import Traffic
from sensors.links.radio import PATIENCE, UP, Hops
from sensors.links.topology import FUSION


def upload(hops: Hops, sizes: Ints) -> Traffic:
    """Carry each sensor's payload, if it has any bytes, to fusion. What is lost is sent again next round."""
    topology, holder = hops.radio.topology, np.where(sizes > 0, np.arange(len(sizes)), FUSION)
    for round in range(PATIENCE):
        hops.start(round)
        for level in topology.levels[::-1]:
            load, waiting = (
                np.bincount(holder + 1, weights, len(sizes) + 1)[1:].astype(np.int64)
                for weights in (sizes, None)
            )
            senders = level[waiting[level] > 0]
            carried = np.isin(holder, hops.cross(UP, senders, load[senders], waiting[senders]))
            holder[carried] = topology.parent[holder[carried]]
        if (holder == FUSION).all():
            break
    return hops.traffic(holder != FUSION)
