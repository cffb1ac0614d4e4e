"""Compressive sampling matching pursuit, which tries twice as many new columns as it keeps."""

from fusion.decoders.pruning import prune
from fusion.decoders.task import Decoded, Task


def decode(task: Task) -> Decoded:
    return prune(task, widening=2, widest=0.5, refit=False)
