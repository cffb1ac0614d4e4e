"""The entropy code of a window's whole numbers, whose size is foreseen from training and those before."""

import math
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.coders.arithmetic import LONGEST, PLACE, bit, closed, digits, number, signed, started
from sensors.compiled import kernel

KEPT = 1.0, 0.92, 0.55  # of each of three running sums, at every number
TRUST = 1.5, 3.0, 6.0  # in the slower sum's verdict, as so many numbers
TAIL = 20.0  # the less, the heavier
BUCKETS = 12  # beyond which a magnitude escapes to a Golomb code
PRICE = 0.16  # of a bit, in squared steps


@kernel
def expected(sums: Floats, usual: float) -> float:
    """The mean magnitude of the next number, which in training was `usual`."""
    mean = usual
    for j in range(3):
        mean = usual * (sums[0, j] + TRUST[j] * mean) / (sums[1, j] + TRUST[j] * usual)
    return min(max(mean, 1e-4), 1e14)


@kernel
def learn(sums: Floats, magnitude: int, usual: float) -> None:
    for j in range(3):
        sums[0, j] = KEPT[j] * (sums[0, j] + magnitude)
        sums[1, j] = KEPT[j] * (sums[1, j] + usual)


@kernel
def dead_zone(values: Floats, usual: Floats) -> Ints:
    """Whole numbers near the `values`, but nearer to zero where the bits saved are worth the error."""
    found, sums = np.zeros(values.shape, np.int64), np.empty((2, 3))
    for k in range(len(values)):
        found[k, 0], sums[:], gain, best, last = round(values[k, 0]), 0.0, 0.0, 0.0, 0
        end = values.shape[1]
        while end > 1 and abs(values[k, end - 1]) < 0.5:
            end -= 1
        for i in range(1, end):
            size, mean = abs(values[k, i]), expected(sums, usual[k, i])
            whole = int(size + 0.5)
            dearer = min(math.log2(1 + 1 / mean), 6.0) if whole else 0.0
            if whole and 2 * (size - whole) + 1 < PRICE * (dearer + (whole == 1)):
                whole -= 1
            bits = math.log2(1 + mean) + whole * dearer + (whole > 0)
            gain += size**2 - (size - whole) ** 2 - PRICE * bits
            if gain > best:
                best, last = gain, i
            found[k, i] = whole if values[k, i] > 0 else -whole
            learn(sums, whole, usual[k, i])
        found[k, last + 1 :] = 0
    return found


def written(facts: tuple[int, int], values: Ints, usual: Floats, octave: int) -> bytes:
    data = np.zeros(14 * len(values) + 64, np.uint8)
    return data[: _walk(data, np.array(facts), values, usual, octave, True, True)].tobytes()


def read(message: bytes, whole: bool, usual: Floats, octave: int) -> tuple[Ints, Ints, int]:
    """The facts, the numbers, and how many of those are known: fewer, unless the message is `whole`."""
    facts, values = np.zeros(2, np.int64), np.zeros(len(usual), np.int64)
    known = _walk(np.frombuffer(message, np.uint8).copy(), facts, values, usual, octave, False, whole)
    return facts, values, known


@kernel
def _walk(
    data: Any, facts: Ints, values: Ints, usual: Floats, octave: int, writing: bool, whole: bool
) -> int:
    """The facts are the step's code, against that at which sizes are `usual`, and the error's code.

    Gives the bytes written, or the numbers read.
    """
    state, sums, count = started(data, writing), np.zeros((2, 3)), len(values)
    facts[0] = signed(state, data, facts[0], number(state, data, abs(facts[0]), 2))
    facts[1] = number(state, data, facts[1], 1)
    while count > 1 and not values[count - 1]:
        count -= 1
    count = min(number(state, data, count - 1, max(math.frexp(len(values))[1] - 5, 0)) + 1, len(values))
    scale = 2.0 ** min(max(-facts[0] / octave, -200), 200)
    for i in range(count):
        size = _magnitude(state, data, abs(values[i]), expected(sums, scale * usual[i]))
        value = signed(state, data, values[i], size)
        if not whole and state[PLACE] > len(data):
            return i
        values[i] = value
        if i:  # the level says little of the others
            learn(sums, size, scale * usual[i])
    return closed(state, data) if writing else len(values)


@kernel
def _magnitude(state: Ints, data: Any, value: int, mean: float) -> int:
    """Its bucket in unary, under a geometric law with a heavy tail, and then its place in the bucket."""
    order = max(math.frexp(0.97 * mean)[1] - 1, 0)
    buckets, bucket = (mean + 0.5) / (1 << order) - 0.5, 0
    while bucket < BUCKETS:
        more = TAIL * buckets + bucket
        if not bit(state, data, int(value >> order > bucket), more / (more + TAIL)):
            return (bucket << order) + digits(state, data, value, order)
        bucket += 1
    return (BUCKETS << order) + number(state, data, value - (BUCKETS << order), min(order + 2, LONGEST))
