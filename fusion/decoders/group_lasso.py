"""The group LASSO with a matrix for each sensor.

It minimises sum_k |y_k - A_k x_k|^2 / 2 + penalty sum_i |z[:, i]|, where z_k is x_k times the norms of A_k's
columns.
"""

from fusion.decoders.blocks import Blocks
from fusion.decoders.defaults import default_penalty
from fusion.decoders.systems import Solution, gather, systems_of
from fusion.decoders.task import Decoded, Task


def decode(task: Task) -> Decoded:
    systems = systems_of(task)
    blocks = Blocks(systems)
    converged = blocks.approach(task.options.penalty or default_penalty(task, systems, blocks.largest))
    return gather(systems, [Solution(own, converged, blocks.sweeps) for own in blocks.amplitudes.T])
