"""After message passing, each sensor holds its estimate, and fusion has yet to get it."""

import struct

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.links import entropy
from sensors.priors.groups import VarianceGroups
from sensors.state import Posterior

ROUNDING = 0.01  # of the error that a sensor expects: what rounding its estimate may add


def sent(posterior: Posterior, groups: VarianceGroups, coded: bool) -> tuple[Floats, Ints]:
    """The estimates as they arrive, and each one's bytes: `coded`, or eight for each real number."""
    if not coded:
        return posterior.mean, np.full(len(posterior.mean), posterior.mean[0].nbytes)
    numbers, errors = posterior.mean.view(float), posterior.variance.sum(axis=1)
    groups = VarianceGroups(groups.edges * (1 + np.iscomplexobj(posterior.mean)), groups.band)
    messages = [encode(own, error, groups) for own, error in zip(numbers, errors, strict=True)]
    arrived = np.array([decode(data, groups) for data in messages])
    return arrived.view(posterior.mean.dtype), np.array(list(map(len, messages)))


def encode(estimate: Floats, error: float, groups: VarianceGroups) -> bytes:
    """In the coarsest steps that add little to this squared `error`."""
    step = peak = float(abs(estimate).max()) or 1.0
    while step > 2 * peak / entropy.LARGEST:
        if np.square(estimate - step * np.rint(estimate / step)).sum() <= ROUNDING * error:
            break
        step *= 0.8
    return struct.pack("<d", step) + entropy.pack(np.rint(estimate / step).astype(np.int64), _bands(groups))


def decode(data: bytes, groups: VarianceGroups) -> Floats:
    return np.asarray(struct.unpack_from("<d", data)[0] * entropy.unpack(data[8:], _bands(groups)))


def _bands(groups: VarianceGroups) -> Ints:
    return np.repeat(groups.band, groups.sizes)
