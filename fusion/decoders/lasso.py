"""The LASSO: the elastic net with no ridge."""

from functools import partial

from fusion.decoders.elastic_net import solve
from fusion.decoders.systems import separately
from fusion.decoders.task import Decoded, Task


def decode(task: Task) -> Decoded:
    return separately(task, partial(solve, ridge=0.0))
