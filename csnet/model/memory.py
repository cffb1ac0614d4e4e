"""What work needs of memory, where it fits, and refusing beforehand what fits nowhere."""

from collections.abc import Sequence
from typing import NamedTuple

from fusion.centre import Rounds
from fusion.decoders.base import Decoder
from fusion.decoders.columns import ColumnDecoder
from sensors.encoder import Encoder
from sensors.errors import InputError
from sensors.machine import available_memory
from sensors.priors.mixture import GaussianMixture
from sensors.steps.linear import factorises
from sensors.steps.vamp import VampStep

__all__ = ["Node", "available_memory", "check_memory", "placed", "working_bytes"]

WORKING_ARRAYS = 12  # of n float64 values, for each sensor


class Node(NamedTuple):
    cpus: int
    memory: float  # the bytes that are available
    id: str = ""


def working_bytes(decoder: Decoder, rounds: Rounds, encoder: Encoder, prior: GaussianMixture) -> float:
    """What these sensors' matrices and decoding take, at the greatest number of rounds."""
    n, counts, ensemble = prior.n, encoder.counts.astype(float), encoder.ensemble
    size = 8.0 * ensemble.parts  # of a value
    needed = ensemble.bytes_needed(encoder.counts, n) + size * WORKING_ARRAYS * n * len(counts)
    if isinstance(decoder, ColumnDecoder):
        return needed + 3 * size * n * float(counts.sum())
    if ensemble.selects:
        return needed
    if rounds.method.step is VampStep and factorises(ensemble, counts):
        return needed + size * float(n * counts.sum() + (len(prior.weights) + 2) * counts @ counts)
    return needed


def placed(groups: Sequence[float], nodes: Sequence[Node]) -> list[Node]:
    """A node for each of the groups that need these bytes: in proportion to the CPUs, while memory lasts."""
    counts, used, places = [0] * len(nodes), [0.0] * len(nodes), []
    for needed in groups:
        roomy = [k for k, node in enumerate(nodes) if used[k] + needed <= node.memory]
        if not roomy:
            where = "a node that has" if len(nodes) == 1 else f"{len(nodes)} nodes that have"
            parts = f", in parts of up to {max(groups) / 1e9:,.1f} GB," * (len(nodes) > 1)
            raise InputError(
                f"this needs about {sum(groups) / 1e9:,.1f} GB{parts} on {where} "
                f"{sum(node.memory for node in nodes) / 1e9:,.1f} GB; "
                "lower signal.n or signal.window, sensors.count or fusion.max_rounds, or add nodes"
            )
        best = min(roomy, key=lambda k: (counts[k] + 1) / nodes[k].cpus)
        counts[best] += 1
        used[best] += needed
        places.append(nodes[best])
    return places


def check_memory(groups: Sequence[float], nodes: Sequence[float]) -> None:
    """Refuse `groups` that need these bytes, unless they fit on `nodes` that have those."""
    placed(groups, [Node(1, memory) for memory in nodes])
