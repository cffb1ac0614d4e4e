"""Orthogonal matching pursuit: the simultaneous one, with each sensor alone.

scikit-learn's stops at a count or at a residual, never at whichever comes first, which noise requires.
"""

from fusion.decoders.defaults import check_nonzeros
from fusion.decoders.somp import pursue
from fusion.decoders.systems import separately
from fusion.decoders.task import Decoded, Task


def decode(task: Task) -> Decoded:
    check_nonzeros(task, min(map(len, task.measurements)))
    return separately(task, lambda task, system: pursue(task, [system])[0])
