"""A Gaussian matrix that is drawn only along the directions it is asked about.

A Householder reflection turns the new part of each vector onto the next axis. In those coordinates a product
needs one more column or row, which is drawn then. What nobody has seen stays Gaussian, so the distribution
is exactly that of a stored matrix (Y. M. Lu, "Householder Dice", 2021).
"""

import math
from typing import NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.operators.generator import UNIT, levels, normals
from sensors.operators.stored import Stored

STORABLE = 50_000_000  # entries: the largest matrix that is completed to a stored one when that is faster


def history_length(m: int, n: int, rounds: int) -> int:
    """How many products to keep. Past about sqrt(20 m), drawing the whole matrix costs less than going on."""
    return min(rounds + 2, m, n, math.isqrt(20 * m) if m * n <= STORABLE else m)


class Side(NamedTuple):
    """Row j of each begins with j zeros, and is in the coordinates that j reflections give."""

    mirrors: Floats  # the `u` of `I - u u'`; in float32, results would depend on the order of sums
    drawn: Ints  # times UNIT

    @classmethod
    def of(cls, rounds: int, length: int) -> Side:
        """Memory that is never written is never claimed, so a short run pays only for its own rounds."""
        side = cls(np.empty((rounds + 1, length)), np.empty((rounds + 1, length), np.int16))
        side.mirrors[0] = side.drawn[0] = 0
        return side

    def unreflected(self, count: int, first: int) -> tuple[Floats, Floats]:
        """The directions asked, and the vectors drawn from row `first` on, in plain coordinates."""
        mirrors, drawn = self.mirrors[:count], self.drawn[first : first + count] / UNIT
        together = np.linalg.inv(np.tril(mirrors @ mirrors.T, -1) + np.eye(count))  # the compact WY form
        axes = np.eye(*mirrors.shape) - (mirrors[:, :count].T @ together) @ mirrors
        return axes, drawn - (np.tril(drawn @ mirrors.T, first - 1) @ together) @ mirrors


class LazyGaussian:
    """One sensor's matrix, with entries N(0, scale^2 / m) in each column."""

    def __init__(self, m: int, scale: Floats, rounds: int, key: np.uint64) -> None:
        self.shape = self.m, self.n = m, len(scale)
        self.scale, self.key, self.table = scale / math.sqrt(m), key, levels("gaussian")
        self.asked, self.most = 0, history_length(m, self.n, rounds)
        self.wide, self.tall = Side.of(self.most, self.n), Side.of(self.most, m)
        self.stored: Stored | None = None

    def matvec(self, x: Floats) -> Floats:
        self.fused(x, residual := np.zeros(self.m), np.empty(self.n))
        return -residual

    def rmatvec(self, residual: Floats) -> Floats:
        self.fused(np.zeros(self.n), residual.copy(), correlation := np.empty(self.n))
        return correlation

    def fused(self, x: Floats, residual: Floats, correlation: Floats) -> None:
        """In place: `residual -= A x`, then `correlation = A' residual`."""
        if self.stored or self.asked == self.most:
            stored = self.completed()
            residual[:], correlation[:] = stored.fused(x[None], residual, stored.everyone)
            return
        _fused(x, self.scale, *self.wide, *self.tall, self.asked, self.key, self.table, residual, correlation)
        self.asked += 1

    def completed(self) -> Stored:
        """Draw the rest of the matrix, in agreement with every product so far."""
        if self.stored is None:
            inputs, preimages = self.wide.unreflected(self.asked, 1)
            outputs, images = self.tall.unreflected(self.asked, 0)
            matrix = np.empty((self.m, self.n))
            normals(self.key, self.asked * (self.m + self.n), self.table, matrix.reshape(-1))
            along_inputs = inputs @ matrix.T
            along_outputs = outputs @ matrix - (outputs @ along_inputs.T) @ inputs
            left = np.concatenate([images - along_inputs, outputs]).T
            right = np.concatenate([inputs, preimages - along_outputs])
            entries = np.empty((self.m, self.n), dtype=np.float32)
            for row in range(0, self.m, 64):
                entries[row : row + 64] = (matrix[row : row + 64] + left[row : row + 64] @ right) * self.scale
            self.stored = Stored(entries, np.array([0, self.m]))
            del self.wide, self.tall
        return self.stored


@kernel
def _fused(
    x: Floats,
    scale: Floats,
    wide_mirrors: Floats,
    rows: Ints,
    tall_mirrors: Floats,
    columns: Ints,
    asked: int,
    key: np.uint64,
    table: Ints,
    residual: Floats,
    correlation: Floats,
) -> None:
    word = asked * (len(residual) + len(x))
    wide, tall = Side(wide_mirrors, rows), Side(tall_mirrors, columns)  # plain arrays are faster to pass in
    for side, index in ((tall, asked), (wide, asked + 1)):
        side.mirrors[index], side.drawn[index, :index] = 0.0, 0
        word = normals(key, word, table, side.drawn[index, index:], 1)
    for i in range(len(x)):
        correlation[i] = x[i] * scale[i]
    product = np.empty(len(residual))
    _product(correlation, wide, asked, tall, asked, product)
    for a in range(len(residual)):
        product[a] = residual[a] = residual[a] - product[a]
    _product(product, tall, asked, wide, asked + 1, correlation)
    for i in range(len(x)):
        correlation[i] *= scale[i]


@kernel
def _product(vector: Floats, near: Side, asked: int, far: Side, answered: int, result: Floats) -> None:
    """The sides have so many reflections, and `near` gains one. `vector` is used up.

    A pass ends one reflection and begins the next, so that each row is fetched once.
    """
    lag, weight = asked + 1 - answered, 0.0
    result[:] = 0.0
    for j in range(asked + 1):
        before, mirror, drawn = near.mirrors[max(j - 1, 0)], near.mirrors[j], near.drawn[j]
        along = seen = 0.0
        for i in range(len(vector)):
            vector[i] = entry = vector[i] - weight * before[i]
            along += mirror[i] * entry
            seen += drawn[i] * entry
        weight = along
        if j >= lag:
            result[j - lag] = seen / UNIT
    _reflect(vector[asked:], near.mirrors[asked, asked:])

    weight = 0.0
    for j in range(answered, -1, -1):
        mirror, drawn, following = far.mirrors[j], far.drawn[j], far.mirrors[max(j - 1, 0)]
        along, amplitude = 0.0, vector[j - 1 + lag] / UNIT if j + lag else 0.0
        for i in range(len(result)):
            result[i] = entry = result[i] - weight * mirror[i] + amplitude * drawn[i]
            along += following[i] * entry
        weight = along


@kernel
def _reflect(vector: Floats, mirror: Floats) -> None:
    """Fill in the reflection that turns `vector` onto its first axis, and leave that coordinate in it."""
    squares = 0.0
    for i in range(len(vector)):
        squares += vector[i] ** 2
    if squares > 1e-300:
        length = math.copysign(math.sqrt(squares), vector[0])
        gain = 1 / math.sqrt(length * (length + vector[0]))
        for i in range(len(vector)):
            mirror[i] = gain * vector[i]
        mirror[0] += gain * length
        vector[0] = -length
