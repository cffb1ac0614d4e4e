"""Basis pursuit: the least |z|_1 with |y - A x|^2 <= m * noise variance, where z is x times A's column norms.

That is the LASSO at the penalty whose residual is just so large. While the support stays the same, the
squared residual is linear in the squared penalty, so the secant method finds it in a few solves. With no
noise the penalty falls until the residual is negligible.
"""

import numpy as np

from fusion.decoders.blocks import GAP, ROUGH, STRIDE, Blocks
from fusion.decoders.columns import ColumnDecoder, Data
from fusion.decoders.lasso_path import lasso_path
from fusion.decoders.systems import Solution, System, separately
from fusion.reconstruction import Reconstruction
from sensors.arrays import Floats

LEAST = 1e-5  # the penalty that stands for zero, as a share of the one that leaves only zeros
CLOSE = 2e-3  # the relative error in the squared residual at which to stop
SOLVES = 30
STALLED = 600  # sweeps in one solve


class BasisPursuit(ColumnDecoder):
    def solve(self, data: Data) -> Reconstruction:
        return separately(data, _solve)


def _solve(data: Data, system: System) -> Solution:
    allowed = len(system.y) * float(data.noise_variance[system.sensor])
    blocks = Blocks([system])
    largest = blocks.largest
    if allowed >= system.energy or not largest:
        return Solution(np.zeros(data.n), True, 0)
    share, left, slope, near = 1.0, system.energy, system.energy, False
    for _ in range(SOLVES):
        aim = np.sqrt(max(share**2 + (allowed - left) / slope, 0))
        before, share = (share, left), max(np.clip(aim, share / STRIDE, share * STRIDE), LEAST)
        near = near or share == LEAST or abs(left - allowed) < 0.2 * allowed
        if not blocks.solve(share * largest, GAP if near else ROUGH, STALLED):
            break
        left = float(blocks.residual @ blocks.residual)
        if near and (abs(left - allowed) <= CLOSE * allowed or (share == LEAST and left > allowed)):
            return Solution(blocks.amplitudes[:, 0], True, blocks.sweeps)
        rise, run = left - before[1], share**2 - before[0] ** 2
        slope = rise / run if rise * run > 0 else left / share**2
    return _homotopy(system.columns(np.arange(data.n)), system.y, allowed)


def _homotopy(atoms: Floats, y: Floats, allowed: float) -> Solution:
    """Follow the LASSO's exact path, for supports so near the number of measurements that descent stalls."""
    penalties, path = lasso_path(atoms, y, 10 * min(atoms.shape) + 100)
    penalties, path = penalties[::-1], path[:, ::-1]
    squares = np.square(y[:, None] - atoms @ path).sum(axis=0)
    penalty = np.sqrt(np.interp(allowed, squares, np.square(penalties)))
    amplitudes = np.array([np.interp(penalty, penalties, entry) for entry in path])
    return Solution(amplitudes, bool(squares[0] <= allowed or penalties[0] <= LEAST), len(penalties))
