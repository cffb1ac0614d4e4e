"""Subspace pursuit, which tries as many new columns as it keeps, and fits the kept ones again."""

from fusion.decoders.pruning import prune
from fusion.decoders.task import Decoded, Task


def decode(task: Task) -> Decoded:
    return prune(task, widening=1, widest=0.8, refit=True)
