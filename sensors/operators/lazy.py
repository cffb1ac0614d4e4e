"""A Gaussian matrix that is drawn only along the directions it is asked about.

After some products the matrix is `images' inputs + outputs' preimages` plus a Gaussian part, orthogonal to
all inputs and outputs so far, that nobody has seen. A new product draws one more slice of that part, so
the distribution is exactly that of a stored matrix (Y. M. Lu, "Householder Dice", 2021).
"""

import math

import numpy as np

from sensors.arrays import Floats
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
        length = history_length(m, self.n, rounds)
        # Memory that is never written is never claimed, so a short run pays only for its own rounds.
        # In float32, the order in which groups are summed would change results in their sixth digit.
        self.wide = np.empty((2, length, self.n))  # inputs, preimages
        self.tall = np.empty((2, length, m))  # outputs, images
        self.inputs = self.outputs = self.drawn = 0
        self.stored: Stored | None = None

    def matvec(self, x: Floats) -> Floats:
        if self._full():
            return self.completed().forward(x[None])
        fresh = self._normals(self.m)
        self.inputs = _product(x * self.scale, self.wide, self.inputs, self.tall, self.outputs, fresh)
        return fresh

    def rmatvec(self, residual: Floats) -> Floats:
        correlation = np.empty(self.n)
        self.fused(np.zeros(self.n), residual.copy(), correlation)
        return correlation

    def fused(self, x: Floats, residual: Floats, correlation: Floats) -> None:
        """In place: `residual -= A x`, then `correlation = A' residual`."""
        if self._full():
            residual[:], correlation[:] = (stored := self.completed()).fused(
                x[None], residual, stored.everyone
            )
            return
        history = self.wide, self.inputs, self.tall, self.outputs
        fresh = self._normals(self.m + self.n)
        self.inputs, self.outputs = _fused(x, self.scale, *history, fresh, residual, correlation)

    def _normals(self, *shape: int) -> Floats:
        fresh = np.empty(shape)
        self.drawn = normals(self.key, self.drawn, self.table, fresh.reshape(-1))
        return fresh

    def _full(self) -> bool:
        return self.stored is not None or max(self.inputs, self.outputs) == self.wide.shape[1]

    def completed(self) -> Stored:
        """Draw the rest of the matrix, in agreement with every product so far."""
        if self.stored is None:
            inputs, images = self.wide[0, : self.inputs], self.tall[1, : self.inputs]
            outputs, preimages = self.tall[0, : self.outputs], self.wide[1, : self.outputs]
            matrix = self._normals(self.m, self.n)
            along_inputs = inputs @ matrix.T
            along_outputs = outputs @ matrix - (outputs @ along_inputs.T) @ inputs
            left = np.concatenate([images - along_inputs, outputs]).T
            right = np.concatenate([inputs, preimages - along_outputs])
            entries = np.empty((self.m, self.n), dtype=np.float32)
            for row in range(0, self.m, 64):
                entries[row : row + 64] = (matrix[row : row + 64] + left[row : row + 64] @ right) * self.scale
            self.stored = Stored(entries, np.array([0, self.m]))
            self.wide = self.tall = np.empty((2, 0, 0))
        return self.stored


@kernel
def _fused(
    x: Floats,
    scale: Floats,
    wide: Floats,
    inputs: int,
    tall: Floats,
    outputs: int,
    fresh: Floats,
    residual: Floats,
    correlation: Floats,
) -> tuple[int, int]:
    forward, backward = fresh[: len(residual)], fresh[len(residual) :]
    inputs = _product(x * scale, wide, inputs, tall, outputs, forward)
    for a in range(len(residual)):
        residual[a] -= forward[a]
    outputs = _product(residual.copy(), tall, outputs, wide, inputs, backward)
    for i in range(len(scale)):
        correlation[i] = backward[i] * scale[i]
    return inputs, outputs


@kernel
def _product(vector: Floats, near: Floats, asked: int, far: Floats, answered: int, fresh: Floats) -> int:
    """Turn the Gaussian draw `fresh` into the product with `vector`, and return the new count `asked`.

    `near[0]` holds the orthonormal directions asked from this side and `far[1]` what was drawn for them;
    `far[0]` and `near[1]` are the same for the other side. `vector` is used up.
    """
    from_other_side = _dots(near[1, :answered], vector)
    length = np.sqrt(_dots(vector.reshape(1, -1), vector)[0])
    weights = np.zeros(asked + 1)
    for _ in range(2):  # once leaves rounding errors that are large beside a small new part
        part = _dots(near[0, :asked], vector)
        _add(near[0, :asked], -part, vector)
        weights[:asked] += part
    new = np.sqrt(_dots(vector.reshape(1, -1), vector)[0])
    if new > 1e-13 * length:
        _add(far[0, :answered], -_dots(far[0, :answered], fresh), fresh)
        direction, image = near[0, asked], far[1, asked]
        for i in range(len(vector)):
            direction[i] = vector[i] / new
        for i in range(len(fresh)):
            image[i] = fresh[i]
        weights[asked] = new
        asked += 1
    fresh[:] = 0.0
    _add(far[1, :asked], weights, fresh)
    _add(far[0, :answered], from_other_side, fresh)
    return asked


@kernel
def _dots(rows: Floats, vector: Floats) -> Floats:
    """rows @ vector, four rows to a pass over the vector."""
    result = np.empty(len(rows) + 3)
    last = len(rows) - 1
    for j in range(0, len(rows), 4):
        a, b, c, d = rows[j], rows[min(j + 1, last)], rows[min(j + 2, last)], rows[min(j + 3, last)]
        pa = pb = pc = pd = 0.0
        for i in range(len(vector)):
            pa += a[i] * vector[i]
            pb += b[i] * vector[i]
            pc += c[i] * vector[i]
            pd += d[i] * vector[i]
        result[j], result[j + 1], result[j + 2], result[j + 3] = pa, pb, pc, pd
    return result[: len(rows)]


@kernel
def _add(rows: Floats, weights: Floats, total: Floats) -> None:
    """total += weights @ rows, four rows to a pass over the total."""
    whole = len(rows) // 4 * 4
    for j in range(0, whole, 4):
        a, b, c, d = rows[j], rows[j + 1], rows[j + 2], rows[j + 3]
        wa, wb, wc, wd = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for i in range(len(total)):
            total[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
    for j in range(whole, len(rows)):
        a, wa = rows[j], weights[j]
        for i in range(len(total)):
            total[i] += wa * a[i]
