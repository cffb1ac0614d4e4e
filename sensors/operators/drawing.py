"""Drawing the matrices of simulated sensors, and choosing how they are held."""

from dataclasses import dataclass

import numpy as np

from sensors.arrays import Floats, Ints, edges_of
from sensors.compiled import in_threads
from sensors.operators.lazy import STORABLE, LazyGaussian, history_length
from sensors.operators.protocol import Operator
from sensors.operators.stack import Stack
from sensors.operators.stored import Stored
from sensors.streams import Purpose, Streams

FEW_SENSORS = 16  # beyond this, a Python call for each sensor costs more than lazy drawing saves


@dataclass(frozen=True)
class Design:
    """The kind of matrix that every sensor has, and how it is held."""

    lazy: bool
    rounds: int

    @classmethod
    def choose(cls, counts: Ints, n: int, rounds: int) -> "Design":
        """Decided for the whole network, so that the placement of sensors changes no result."""
        entries = counts.mean() * n
        return cls(bool(entries > (50_000 if len(counts) <= FEW_SENSORS else 2_000_000)), rounds)

    def draw(self, streams: Streams, sensors: Ints, counts: Ints, power: Floats, edges: Ints) -> Operator:
        """Matrices of `counts` rows, whose columns in each band have the squared norm `power`."""
        sizes = np.diff(edges)
        if self.lazy:
            return Stack(
                [
                    LazyGaussian(
                        int(m), np.repeat(np.sqrt(p), sizes), self.rounds, streams.of(Purpose.MATRIX, k)
                    )
                    for k, m, p in zip(sensors, counts, power, strict=True)
                ]
            )
        starts = edges_of(counts)
        matrix = np.empty((starts[-1], edges[-1]), dtype=np.float32)

        def fill(places: Ints) -> None:
            for k in places:
                rows = matrix[starts[k] : starts[k + 1]]
                streams.of(Purpose.MATRIX, sensors[k]).standard_normal(out=rows, dtype=np.float32)
                rows *= np.repeat(np.sqrt(power[k] / counts[k]), sizes).astype(np.float32)

        in_threads(fill, np.arange(len(sensors)), 10 * matrix.size)
        return Stored(matrix, starts)

    def bytes_needed(self, counts: Ints, n: int) -> float:
        """At the greatest number of rounds."""
        if not self.lazy:
            return 4.0 * n * float(counts.sum())
        histories = sum(16.0 * (m + n) * history_length(m, n, self.rounds) for m in counts.tolist())
        completed = [m * n for m in counts.tolist() if m * n <= STORABLE]
        return histories + 4.0 * sum(completed) + 8.0 * max(completed, default=0)
