"""Refusing, before anything starts, what cannot fit in memory."""

from collections.abc import Sequence
from pathlib import Path

import psutil

from fusion.centre import Rounds
from fusion.decoders.base import Decoder
from fusion.decoders.columns import ColumnDecoder
from sensors.encoder import Encoder
from sensors.errors import InputError
from sensors.priors.mixture import GaussianMixture
from sensors.steps.linear import solved_directly
from sensors.steps.vamp import VampStep

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
WORKING_ARRAYS = 12  # of n float64 values, for each sensor


def available_memory() -> float:
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    return float(min(psutil.virtual_memory().available, float("inf") if limit == "max" else int(limit)))


def working_bytes(decoder: Decoder, rounds: Rounds, encoder: Encoder, prior: GaussianMixture) -> float:
    """What these sensors' matrices and decoding take, at the greatest number of rounds."""
    n, counts, ensemble = prior.n, encoder.counts.astype(float), encoder.ensemble
    needed = ensemble.bytes_needed(encoder.counts, n) + 8.0 * WORKING_ARRAYS * n * len(counts)
    if isinstance(decoder, ColumnDecoder):
        return needed + 24 * n * float(counts.sum())
    if rounds.method.step is VampStep and (ensemble.independent or solved_directly(int(counts.max()), n)):
        return needed + float(8 * n * counts.sum() + (8 * len(prior.weights) + 16) * counts @ counts)
    return needed


def check_memory(groups: Sequence[float], nodes: Sequence[float]) -> None:
    """`groups` need these bytes, and are dealt out in turn to `nodes` that have those."""
    for place, available in enumerate(nodes):
        needed = sum(groups[place :: len(nodes)])
        if needed > available:
            raise InputError(
                f"this needs about {needed / 1e9:,.1f} GB on a node that has {available / 1e9:,.1f} GB; "
                "lower signal.n or signal.window, sensors.count or fusion.max_rounds, or add nodes"
            )
