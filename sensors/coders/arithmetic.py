"""A binary arithmetic coder that a small node can run. docs/node-coders.md specifies it.

Each function both writes and reads, so that a code is described once. It gives the value either way.
"""

from typing import Any

import numpy as np

from sensors.arrays import Ints
from sensors.compiled import kernel

# A state holds the interval's width, its low end or the reader's offset in it, and the bytes so far.
WIDTH, LOW, PLACE, WRITING = range(4)
FULL = 2**32
LONGEST = 50  # binary digits of a number


@kernel
def started(data: Any, writing: bool) -> Ints:
    state = np.array([FULL, 0, 0, int(writing)])
    for _ in range(0 if writing else 4):
        _shift(state, data)
    return state


@kernel
def bit(state: Ints, data: Any, value: int, chance: float) -> int:
    """`chance` is that of a one."""
    zero = state[WIDTH] * int(1.3 + 65533 * (1 - chance)) >> 16
    if not state[WRITING]:
        value = int(state[LOW] >= zero)
    state[LOW] += value * (zero if state[WRITING] else -zero)
    state[WIDTH] = state[WIDTH] - zero if value else zero
    while state[WIDTH] < FULL >> 8:
        state[WIDTH] <<= 8
        _shift(state, data)
    return value


@kernel
def digits(state: Ints, data: Any, value: int, count: int) -> int:
    found = 0
    for place in range(count - 1, -1, -1):
        found = 2 * found + bit(state, data, value >> place & 1, 0.5)
    return found


@kernel
def number(state: Ints, data: Any, value: int, order: int) -> int:
    """In the exponential Golomb code of this order."""
    below = 0
    while order < LONGEST and bit(state, data, int(value >= below + (1 << order)), 0.5):
        below, order = below + (1 << order), order + 1
    return below + digits(state, data, value - below, order)


@kernel
def signed(state: Ints, data: Any, value: int, magnitude: int) -> int:
    return -magnitude if magnitude and bit(state, data, int(value < 0), 0.5) else magnitude


@kernel
def closed(state: Ints, data: Any) -> int:
    """The length of the shortest message. A reader takes it to go on in zeros."""
    unit = FULL
    while -state[LOW] % unit >= state[WIDTH]:
        unit >>= 8
    state[LOW] += -state[LOW] % unit
    _shift(state, data)
    length = state[PLACE]
    while length and not data[length - 1]:
        length -= 1
    return int(length)


@kernel
def _shift(state: Ints, data: Any) -> None:
    place = state[PLACE]
    if not state[WRITING]:
        state[LOW] = state[LOW] << 8 | (data[place] if place < len(data) else 0)
    else:
        data[place], carry = state[LOW] >> 24 & 255, state[LOW] >= FULL
        while carry:
            place -= 1
            carry, data[place] = data[place] == 255, (data[place] + 1) & 255
        state[LOW] = state[LOW] << 8 & FULL - 1
    state[PLACE] += 1
