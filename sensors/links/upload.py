"""Upload mode: each sensor sends its measurements once, and relays pass them on unchanged."""

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.links.protocol import Traffic
from sensors.links.quantising import Quantised
from sensors.links.radio import PATIENCE, UP, Hops
from sensors.links.topology import FUSION
from sensors.messages import Upload, encode


def upload(hops: Hops, counts: Ints) -> Traffic:
    """Carry `counts` values from each sensor to fusion. What is lost is sent again in the next round."""
    topology = hops.radio.topology
    distinct, which = np.unique(counts, return_inverse=True)
    sizes = np.array([len(encode(Upload(np.zeros(count)), hops.radio.bits)) for count in distinct])[which]
    holder = np.arange(len(counts))
    for round in range(PATIENCE):
        hops.start(round)
        for level in topology.levels[::-1]:
            load, waiting = (
                np.bincount(holder + 1, weights, len(counts) + 1)[1:].astype(np.int64)
                for weights in (sizes, None)
            )
            senders = level[waiting[level] > 0]
            carried = np.isin(holder, hops.cross(UP, senders, load[senders], waiting[senders]))
            holder[carried] = topology.parent[holder[carried]]
        if (holder == FUSION).all():
            break
    return hops.traffic(np.zeros(len(counts), dtype=np.int64), holder != FUSION)


def quantise_measurements(measurements: Floats, starts: Ints, bits: int) -> Floats:
    """In place, each sensor between its own extremes. Gives the noise variance that this adds."""
    added = np.empty(len(starts) - 1)
    for k in range(len(added)):
        codes = Quantised.of(measurements[starts[k] : starts[k + 1]], bits)
        measurements[starts[k] : starts[k + 1]], added[k] = codes.values(), codes.step[0] ** 2 / 12
    return added
