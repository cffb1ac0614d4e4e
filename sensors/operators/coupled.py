"""Spatially coupled matrices, in which recovery starts in one block and travels along the signal.

See Krzakala and others, "Statistical-physics-based reconstruction in compressed sensing". docs/packets.md
specifies these matrices.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, sparse

from sensors.arrays import Floats, Ints
from sensors.operators.generator import permutation, words
from sensors.operators.orthogonal import Orthogonal

TAIL = 0.25  # the last block of rows, over a usual one


class Coupling(NamedTuple):
    """The design of a coupled matrix. It has one more block of rows than of columns.

    Attributes:
        blocks: of columns. With one, nothing is coupled.
        reach: how many earlier blocks of columns a block of rows meets, besides its own.
        forward: the relative power with which it meets the next one.
        seed: the first block of rows, over a usual one.
        rounds: the limit that the recovery needs, if it is not the usual one.
    """

    blocks: int = 1
    reach: int = 1
    forward: float = 0.0
    seed: float = 1.0
    rounds: int | None = None

    def edges(self, n: int) -> Ints:
        return np.arange(self.blocks + 1) * n // self.blocks

    @property
    def shares(self) -> Floats:
        """Of the rows, in each block of them."""
        sizes = np.array([self.seed, *[1.0] * (self.blocks - 1), TAIL])
        return np.asarray(sizes / sizes.sum())

    @property
    def weights(self) -> Floats:
        """(row blocks, column blocks): how a row's power is shared."""
        behind = np.arange(self.blocks + 1)[:, None] - np.arange(self.blocks)
        weights = ((behind >= 0) & (behind <= self.reach)) + self.forward * (behind == -1)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def most_measurements(self, n: int) -> int:
        """Each row that meets a block takes another value of that block's DCT."""
        rounding = self.blocks > 1
        return int((n // self.blocks - rounding) / (self.shares @ (self.weights > 0)).max() + 1e-9)

    def matrix(self, m: int, n: int, key: np.uint64) -> Any:
        edges, weights = self.edges(n), self.weights
        firsts = np.rint(np.append(0, np.cumsum(self.shares)) * m).astype(np.int64)
        rows, columns, entries = [], [], []
        for block, (start, stop) in enumerate(pairwise(edges.tolist())):
            met = np.flatnonzero(weights[:, block])
            rows.append(np.arange(firsts[met[0]], firsts[met[-1] + 1]))
            columns.append(start + permutation(key, start, stop - start)[: len(rows[-1])])
            entries.append(np.repeat(weights[met, block], np.diff(firsts)[met]))
        places = np.concatenate(rows, dtype=np.int32), np.concatenate(columns, dtype=np.int32)
        picking = sparse.csr_array((np.sqrt(np.concatenate(entries) * n / m), places), (m, n))
        signs = np.where(words(key, n, n) >> 63, 1.0, -1.0)

        def in_blocks(transform: Any, values: Floats) -> Floats:
            if n % self.blocks == 0:
                return np.reshape(transform(values.reshape(-1, n // self.blocks), norm="ortho"), values.shape)
            return np.hstack(
                [transform(part, norm="ortho") for part in np.split(values, edges[1:-1], axis=1)]
            )

        return Orthogonal(
            picking,
            edges,
            lambda x: in_blocks(fft.dct, x * signs),
            lambda u: in_blocks(fft.idct, u) * signs,
        )
