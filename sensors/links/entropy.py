"""Range coding of whole numbers, most of them small, under a model that both ends learn as they go.

A number goes as its sign and length in bits, which are modelled, and its further bits, which are not.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from constriction import stream

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.operators.generator import permutation

LARGEST = 2**23 - 1  # in magnitude: the coder's probabilities have 24 bits
FIRST_BATCH = 16  # numbers, after which the model is renewed; then whenever their count has doubled


def pack(numbers: Ints, contexts: Ints) -> bytes:
    """`contexts`, small whole numbers that the receiver knows too, each get their own model."""
    lengths = np.frexp(abs(numbers))[1]
    if not (longest := int(lengths.max(initial=0))):
        return b"\0"
    symbols, coder = (longest + np.sign(numbers) * lengths).astype(np.int32), stream.queue.RangeEncoder()
    for batch, model, chances in _batches(symbols, contexts, longest):
        coder.encode(symbols[batch], model, chances)
    leading = (1 << lengths[lengths > 1] - 1).astype(np.int32)
    coder.encode((abs(numbers[lengths > 1]) - leading).astype(np.int32), stream.model.Uniform(), leading)
    return bytes([longest]) + coder.get_compressed().astype(">u4").tobytes().rstrip(b"\0")  # type: ignore[no-any-return]


def unpack(data: bytes, contexts: Ints) -> Ints:
    """The inverse of `pack`."""
    symbols = np.zeros(len(contexts), np.int64)
    if not (longest := data[0]):
        return symbols
    words = np.frombuffer(data[1:] + bytes(8 + (1 - len(data)) % 4), ">u4").astype(np.uint32)
    coder = stream.queue.RangeDecoder(words)
    for batch, model, chances in _batches(symbols, contexts, longest):
        symbols[batch] = coder.decode(model, chances)
    lengths = abs(symbols - longest)
    sizes = (1 << lengths) // 2
    sizes[lengths > 1] += coder.decode(stream.model.Uniform(), sizes[lengths > 1].astype(np.int32))
    return np.asarray(np.sign(symbols - longest) * sizes)


def _batches(symbols: Ints, contexts: Ints, longest: int) -> Iterator[tuple[Ints, Any, Floats]]:
    """Each batch with its symbols' chances, which are counted from the batches before it.

    Batches are spread over the whole, and a context that is still rare borrows from all the others.
    """
    alphabet, model, order = 2 * longest + 1, stream.model.Categorical(perfect=False), _order(len(symbols))
    counts, seen, start = np.zeros((contexts.max() + 1, alphabet)), order[:0], 0
    while len(batch := order[start : start + min(max(start, FIRST_BATCH), 2**16)]):
        yield batch, model, _chances(counts, contexts, seen, symbols[seen].astype(np.int64), batch)
        seen, start = batch, start + len(batch)


@kernel
def _chances(counts: Floats, contexts: Ints, seen: Ints, symbols: Ints, batch: Ints) -> Floats:
    """After counting the `symbols` at the places that were last `seen`."""
    for place, symbol in enumerate(symbols):
        counts[contexts[seen[place]], symbol] += 1
    overall, chances = np.zeros(counts.shape[1]), np.empty((len(batch), counts.shape[1]))
    for context, symbol in np.ndindex(counts.shape):
        overall[symbol] += counts[context, symbol]
    overall = (overall + 1 / len(overall)) / (overall.sum() + 1)
    for place in range(len(batch)):
        for symbol in range(len(overall)):
            chances[place, symbol] = counts[contexts[batch[place]], symbol] + overall[symbol]
    return chances


@lru_cache(4)
def _order(count: int) -> Ints:
    return permutation(np.uint64(0), 0, count)
