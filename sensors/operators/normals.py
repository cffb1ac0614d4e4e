"""Standard normal values for lazily drawn matrices, several times as fast as NumPy's own."""

import numpy as np

from sensors.arrays import Floats

BLOCK = 1 << 15  # values at a time, so that the work stays in cache


def fill_normal(random: np.random.Generator, out: Floats) -> Floats:
    """Box and Muller's method in float32, where NumPy's logarithm and sine are vectorised.

    `out` must be in C order. Its values have seven digits, and lie within 6.7 deviations.
    """
    flat = out.reshape(-1)
    for start in range(0, len(flat), BLOCK):
        block = flat[start : start + BLOCK]
        pairs = (len(block) + 1) // 2
        radius, angle = (
            random.bit_generator.random_raw(pairs).view(np.uint32).astype(np.float32).reshape(2, -1)
        )
        radius = np.sqrt(-2 * np.log((radius + 1) * 2.0**-32))
        angle *= 2 * np.pi * 2.0**-32
        np.multiply(np.cos(angle), radius, out=block[:pairs])
        rest = len(block) - pairs
        np.multiply(np.sin(angle[:rest]), radius[:rest], out=block[pairs:])
    return out
