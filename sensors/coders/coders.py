"""Transform coding and send on change: each node takes the coarsest step that keeps it within its limits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import fft

from sensors.arrays import Floats, Ints, Mask
from sensors.coders import symbols
from sensors.compiled import kernel
from sensors.frames import Framing
from sensors.gaps import without_gaps

OCTAVE = 8  # step codes to a doubling
FINEST = 44  # octaves below a window's peak
ROUGHEST = 0.6  # of a step: the RMSE of error code 0. Each further code has half the mean square
PASSES = 12  # over a window, in the search for its step


@dataclass(frozen=True, eq=False)
class Coder(ABC):
    """Arrays have a row for each sensor. A limit that is not set is infinite."""

    name: ClassVar[str]
    styles: ClassVar[tuple[float, ...]]  # of quantising, of which a node sends the shortest

    offsets: Floats
    resolution: Floats  # the step of code 0
    codes: Ints  # of the usual steps
    sizes: Floats  # (sensors, n): the usual magnitude of each value, in the signal's units
    rmse: Floats
    nmse: Floats  # against the window's energy about its mean
    max_error: Floats
    traffic: Floats  # the mean bytes of a window, in training

    def payloads(self, samples: Floats, position: int, overlap: int, framing: Framing) -> list[list[bytes]]:
        """Each sensor's. The limits hold for the window, and for its part beyond the `overlap`."""
        gaps, rows, usual = np.isnan(samples), without_gaps(samples - self.offsets[:, None]), self._usual()
        candidates = []
        for style in self.styles:
            codes, numbers, rmse = self.search(rows, gaps, overlap, style)
            share = np.maximum(rmse / (ROUGHEST * self.steps(codes)), 2.0**-30)
            facts = zip(
                codes - self.codes, np.rint(np.maximum(-2 * np.log2(share), 0)).astype(int), strict=True
            )
            candidates.append(
                [symbols.written(*own, OCTAVE) for own in zip(facts, numbers, usual, strict=True)]
            )
        return [
            [] if gaps[k].all() else framing.packets(k, position, gaps[k], min(messages, key=len))
            for k, messages in enumerate(zip(*candidates, strict=True))
        ]

    def unpack(self, payloads: Sequence[Sequence[bytes]], framing: Framing) -> tuple[Floats, Floats, Mask]:
        """The samples, each sensor's mean squared error, and the samples of which nothing is known."""
        numbers, missing = np.zeros(self.sizes.shape, np.int64), np.ones(self.sizes.shape, bool)
        facts, known, usual = (
            np.zeros((len(numbers), 2), np.int64),
            np.zeros(len(numbers), int),
            self._usual(),
        )
        for k, own in enumerate(payloads):
            missing[k], message, whole = framing.message(k, own)
            facts[k], numbers[k], known[k] = symbols.read(message, whole, usual[k], OCTAVE)
        facts[known == 0] = 0
        steps, unknown = self.steps(self.codes + facts[:, 0]), np.arange(framing.length) >= known[:, None]
        unreached, more = self._cut_short(unknown)
        mse = np.square(ROUGHEST * steps) * 0.5 ** facts[:, 1] + more
        return self._restored(numbers, steps) + self.offsets[:, None], mse, missing | unreached

    def search(self, rows: Floats, gaps: Mask, overlap: int, style: float) -> tuple[Ints, Ints, Floats]:
        """By bisection: the steps' codes, the numbers to send, and the RMSE that they leave."""
        counted = np.stack([~gaps, ~gaps & (np.arange(gaps.shape[1]) >= overlap)][: 1 + bool(overlap)])
        counts, values = np.maximum(counted.sum(axis=2), 1), self._values(rows)
        energy = (counted * np.square(rows - rows.mean(axis=1, keepdims=True))).sum(axis=2)
        relative = np.where(np.isfinite(self.nmse), energy, 1.0) * self.nmse
        allowed = (1 - 1e-6) * np.minimum(np.square(self.rmse) * counts, relative)

        def tried(codes: Ints) -> tuple[Ints, Floats, Mask]:
            numbers = self._numbers(values, codes, style)
            errors = np.abs(self._restored(numbers, self.steps(codes)) - rows) * counted
            squares = np.square(errors).sum(axis=2)
            within = (squares <= allowed).all(axis=0) & (errors[0].max(axis=1) <= (1 - 1e-6) * self.max_error)
            return numbers, np.sqrt(squares[0] / counts[0]), within

        peak = np.maximum(np.abs(values).max(axis=1), self.resolution)
        high = np.ceil(OCTAVE * np.log2(4 * peak / self.resolution)).astype(np.int64)
        low = high - OCTAVE * FINEST
        middle = np.maximum(
            low, 0
        )  # at the data's resolution, the error may be nil where finer steps leave some
        while (high - low > 1).any():
            within = tried(middle)[2]
            low, high = np.where(within, middle, low), np.where(within, high, middle)
            middle = (low + high) // 2
        return low, *tried(low)[:2]

    def steps(self, codes: Ints) -> Floats:
        return np.asarray(self.resolution * 2.0 ** (codes / OCTAVE))

    @property
    def operations(self) -> float:
        """About a node's multiply-adds for a window."""
        n = self.sizes.shape[1]
        return float(len(self.styles) * n * (PASSES * self._pass(n) + 30))

    def _usual(self, codes: Ints | None = None) -> Floats:
        return self.sizes / self.steps(self.codes if codes is None else codes)[:, None]

    @abstractmethod
    def _values(self, rows: Floats) -> Floats: ...

    @abstractmethod
    def _numbers(self, values: Floats, codes: Ints, style: float) -> Ints: ...

    @abstractmethod
    def _restored(self, numbers: Ints, steps: Floats) -> Floats: ...

    @abstractmethod
    def _cut_short(self, unknown: Mask) -> tuple[Mask, Floats | float]:
        """The samples that are lost with these numbers, and what that adds to the others' squared error."""

    @abstractmethod
    def _pass(self, n: int) -> float:
        """The multiply-adds for each sample, to try one step."""


class Transform(Coder):
    name, styles = "transform", (0.0,)

    def _values(self, rows: Floats) -> Floats:
        return np.asarray(fft.dct(rows, norm="ortho"))

    def _numbers(self, values: Floats, codes: Ints, style: float) -> Ints:
        return symbols.dead_zone(values / self.steps(codes)[:, None], self._usual(codes))

    def _restored(self, numbers: Ints, steps: Floats) -> Floats:
        return np.asarray(fft.idct(numbers * steps[:, None], norm="ortho"))

    def _cut_short(self, unknown: Mask) -> tuple[Mask, Floats | float]:
        return unknown[:, :1], 2 * (np.square(self.sizes) * unknown).mean(axis=1)

    def _pass(self, n: int) -> float:
        """By Parseval's theorem, only a greatest error needs the inverse transform."""
        return 5 + math.log2(2 * n) * (1 if np.isfinite(self.max_error).any() else 1 / PASSES)


class Delta(Coder):
    name, styles = "delta", (0.5, 0.9)  # the change, in steps, from which it is sent

    def _values(self, rows: Floats) -> Floats:
        return rows

    def _numbers(self, values: Floats, codes: Ints, style: float) -> Ints:
        return _changes(values / self.steps(codes)[:, None], style)

    def _restored(self, numbers: Ints, steps: Floats) -> Floats:
        return np.asarray(numbers.cumsum(axis=1) * steps[:, None])

    def _cut_short(self, unknown: Mask) -> tuple[Mask, Floats | float]:
        return unknown, 0.0

    def _pass(self, n: int) -> float:
        return 3


@kernel
def _changes(values: Floats, threshold: float) -> Ints:
    changes = np.zeros(values.shape, np.int64)
    for k in range(len(values)):
        held = 0
        for t in range(values.shape[1]):
            if not t or abs(values[k, t] - held) >= threshold:
                changes[k, t] = round(values[k, t] - held)
                held += changes[k, t]
    return changes


CODERS: dict[str, type[Coder]] = {kind.name: kind for kind in (Transform, Delta)}
