"""How the penalised decoders approach their solution: by stages, each of which starts the next."""

import numpy as np

GAP = 1e-4  # the duality gap at which to stop, as a share of about the least cost
ROUGH = 1e-1  # and for the stages before the last
SWEEPS = 10_000  # over the coefficients, in one stage
STRIDE = 3  # from one stage's penalty to the next


def stages(largest: float, wanted: float) -> list[tuple[float, float]]:
    """Falling penalties, each with the gap that it may leave as a share of the measurements' energy."""
    count = int(np.log(max(largest / wanted, 1)) / np.log(STRIDE) - 0.5)
    penalties = [wanted * STRIDE**stage for stage in range(count, -1, -1)]
    return [(penalty, (GAP if penalty == wanted else ROUGH) * penalty / largest) for penalty in penalties]
