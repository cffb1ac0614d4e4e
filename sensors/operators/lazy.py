"""A Gaussian matrix that is drawn only along the directions it is asked about.

A Householder reflection turns the new part of each vector onto the next axis. In those coordinates a product
needs one more column or row, which is drawn then. What nobody has seen stays Gaussian, so the distribution
is exactly that of a stored matrix (Y. M. Lu, "Householder Dice", 2021).

Each side of the matrix keeps an array (rounds, 2, length): its reflections `I - u u'`, and the vectors
drawn on it. Both of index j begin with j zeros, and are in the coordinates that j reflections give.
"""

import math

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.operators.generator import levels, normals
from sensors.operators.stored import Stored

STORABLE = 50_000_000  # entries: the largest matrix that is completed to a stored one when that is faster


def history_length(m: int, n: int, rounds: int) -> int:
    """How many products to keep. Past about sqrt(20 m), drawing the whole matrix costs less than going on."""
    return min(rounds + 2, m, n, math.isqrt(20 * m) if m * n <= STORABLE else m)


class LazyGaussian:
    """One sensor's matrix, with entries N(0, scale^2 / m) in each column."""

    def __init__(self, m: int, scale: Floats, rounds: int, key: np.uint64) -> None:
        self.shape = self.m, self.n = m, len(scale)
        self.scale, self.key, self.table = scale / math.sqrt(m), key, levels("gaussian")
        self.asked, self.most = 0, history_length(m, self.n, rounds)
        # Memory that is never written is never claimed, so a short run pays only for its own rounds.
        # In float32, the order in which groups are summed would change results in their sixth digit.
        self.wide, self.tall = np.empty((self.most + 1, 2, self.n)), np.empty((self.most, 2, m))
        self.wide[0] = 0.0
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
        _fused(x, self.scale, self.wide, self.tall, self.asked, self.key, self.table, residual, correlation)
        self.asked += 1

    def completed(self) -> Stored:
        """Draw the rest of the matrix, in agreement with every product so far."""
        if self.stored is None:
            (inputs, preimages), (outputs, images) = (
                _unreflected(side[: self.asked, 0], side[first : first + self.asked, 1], first)
                for side, first in ((self.wide, 1), (self.tall, 0))
            )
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
            self.wide = self.tall = np.empty((0, 2, 0))
        return self.stored


def _unreflected(mirrors: Floats, drawn: Floats, first: int) -> tuple[Floats, Floats]:
    """The directions asked, and the vectors drawn from index `first` on, in plain coordinates."""
    count = len(mirrors)
    together = np.linalg.inv(np.tril(mirrors @ mirrors.T, -1) + np.eye(count))  # the compact WY form
    axes = np.eye(*mirrors.shape) - (mirrors[:, :count].T @ together) @ mirrors
    return axes, drawn - (np.tril(drawn @ mirrors.T, first - 1) @ together) @ mirrors


@kernel
def _fused(
    x: Floats,
    scale: Floats,
    wide: Floats,
    tall: Floats,
    asked: int,
    key: np.uint64,
    table: Ints,
    residual: Floats,
    correlation: Floats,
) -> None:
    word = asked * (len(residual) + len(x))
    for side, index in ((tall, asked), (wide, asked + 1)):
        side[index, 0], side[index, 1, :index] = 0.0, 0.0
        word = normals(key, word, table, side[index, 1, index:])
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
def _product(vector: Floats, near: Floats, asked: int, far: Floats, answered: int, result: Floats) -> None:
    """The sides have so many reflections, and `near` gains one. `vector` is used up.

    A pass ends one reflection and begins the next, so that each row is fetched once.
    """
    lag, weight = asked + 1 - answered, 0.0
    result[:] = 0.0
    for j in range(asked + 1):
        before, mirror, drawn = near[max(j - 1, 0), 0], near[j, 0], near[j, 1]
        along = seen = 0.0
        for i in range(len(vector)):
            vector[i] = entry = vector[i] - weight * before[i]
            along += mirror[i] * entry
            seen += drawn[i] * entry
        weight = along
        if j >= lag:
            result[j - lag] = seen
    _reflect(vector[asked:], near[asked, 0, asked:])

    weight = 0.0
    for j in range(answered, -1, -1):
        mirror, drawn, following = far[j, 0], far[j, 1], far[max(j - 1, 0), 0]
        along, amplitude = 0.0, vector[j - 1 + lag] if j + lag else 0.0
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
