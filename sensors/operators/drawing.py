"""Drawing the matrices of simulated sensors, and choosing how they are held."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from sensors.arrays import Floats, Ints, edges_of
from sensors.bases import Basis
from sensors.compiled import in_threads
from sensors.errors import InputError
from sensors.operators import structured
from sensors.operators.implicit import Implicit, mean_column_power
from sensors.operators.lazy import STORABLE, LazyGaussian, history_length
from sensors.operators.normals import fill_normal
from sensors.operators.protocol import Operator
from sensors.operators.stack import Stack
from sensors.operators.stored import Stored
from sensors.streams import Purpose, Streams

FEW_SENSORS = 16  # beyond this, a Python call for each sensor costs more than lazy drawing saves


def lazy_pays(counts: Ints, n: int) -> bool:
    """Decided for the whole network, so that the placement of sensors changes no result."""
    return bool(counts.mean() * n > (50_000 if len(counts) <= FEW_SENSORS else 2_000_000))


@dataclass(frozen=True, eq=False)
class Design:
    """The kind of matrix that every sensor has, and how it is held."""

    kind: Any = "gaussian"  # a name, a matrix or operator, or a function (m, n, random) that makes one
    lazy_rounds: int = 0  # if not 0: Gaussian matrices are drawn lazily, for at most this many rounds
    shared: bool = False  # all sensors draw the same numbers
    basis: Basis | None = None  # in which the samples' coefficients are sought
    shape: tuple[int, ...] = ()  # of the samples

    @property
    def name(self) -> str:
        return self.kind if isinstance(self.kind, str) else "own"

    @property
    def independent(self) -> bool:
        """Whether the entries are, as AMP assumes."""
        return self.name in ("gaussian", "rademacher")

    @property
    def subsamples(self) -> bool:
        return self.name in ("subsample", "staggered")

    @property
    def most_measurements(self) -> float:
        if self.subsamples or self.name == "dct":
            return math.prod(self.shape)
        return float(getattr(self.kind, "shape", [math.inf])[0])

    def draw(self, streams: Streams, sensors: Ints, counts: Ints, power: Floats, edges: Ints) -> Operator:
        """Matrices of `counts` rows, whose columns in each band have the squared norm `power`."""
        if self.independent and not self.lazy_rounds:
            return self._stored(streams, sensors, counts, power, edges)
        members: list[Operator] = []
        for sensor, m, own_power in zip(sensors.tolist(), counts.tolist(), power, strict=True):
            scale = np.repeat(np.sqrt(own_power), np.diff(edges))
            if self.lazy_rounds:
                members.append(LazyGaussian(m, scale, self.lazy_rounds, self._random(streams, sensor)))
            else:
                on_samples = self._on_samples(streams, sensor, m)
                members.append(
                    Implicit(structured.on_coefficients(on_samples, self.basis, self.shape, scale))
                )
        return Stack(members)

    def times(self, streams: Streams, sensor: int, m: int) -> Ints:
        """The samples that a subsampling sensor takes."""
        if self.name == "staggered":
            return structured.staggered_times(m, math.prod(self.shape), 0 if self.shared else sensor)
        return structured.random_times(m, math.prod(self.shape), self._random(streams, sensor))

    def bytes_needed(self, counts: Ints, n: int) -> float:
        """At the greatest number of rounds."""
        if self.independent and not self.lazy_rounds:
            return 4.0 * n * float(counts.sum())
        completed = [m * n for m in counts.tolist() if m * n <= STORABLE]
        histories = sum(16.0 * (m + n) * history_length(m, n, self.lazy_rounds) for m in counts.tolist())
        return histories + 4.0 * sum(completed) + 8.0 * max(completed, default=0)

    def _random(self, streams: Streams, sensor: int) -> np.random.Generator:
        return streams.of(Purpose.MATRIX, 0 if self.shared else sensor)

    def _stored(self, streams: Streams, sensors: Ints, counts: Ints, power: Floats, edges: Ints) -> Stored:
        starts, sizes, samples = edges_of(counts), np.diff(edges), math.prod(self.shape)
        matrix = np.empty((starts[-1], edges[-1]), dtype=np.float32)
        # A Gaussian matrix is the same in every orthonormal basis, so it can meet the coefficients directly.
        basis = (
            None if self.name == "gaussian" and (self.basis is None or self.basis.orthonormal) else self.basis
        )

        def fill(places: Ints) -> None:
            for k in places:
                rows, random = matrix[starts[k] : starts[k + 1]], self._random(streams, sensors[k])
                entries = rows if basis is None else np.empty((len(rows), samples), dtype=np.float32)
                fill_normal(random, entries)
                if self.name == "rademacher":
                    np.copysign(1, entries, out=entries)
                if basis is not None:
                    rows[:] = basis.correlate(entries.reshape(-1, *self.shape))
                rows *= np.repeat(np.sqrt(power[k] / counts[k]), sizes).astype(np.float32)

        in_threads(fill, np.arange(len(sensors)), 10 * matrix.size)
        return Stored(matrix, starts)

    def _on_samples(self, streams: Streams, sensor: int, m: int) -> Any:
        n, random = math.prod(self.shape), self._random(streams, sensor)
        if self.subsamples:
            return structured.subsampling(self.times(streams, sensor, m), n)
        if self.name != "own":
            return {"sparse-binary": structured.sparse_binary, "dct": structured.randomised_dct}[self.name](
                m, n, random
            )
        own = aslinearoperator(self.kind if hasattr(self.kind, "shape") else self.kind(m, n, random))
        if own.shape[0] < m or own.shape[1] != n or own.dtype.kind == "c":
            raise InputError(
                f"sensors.matrix: sensor {sensor + 1} needs a real {m} x {n} matrix, not {own.shape}"
            )
        first_rows = structured.subsampling(np.arange(m), own.shape[0]) @ own
        power = mean_column_power(first_rows)
        if not 0 < power < math.inf:
            raise InputError(
                f"sensors.matrix: sensor {sensor + 1}'s is all zeros, or contains NaN or infinity"
            )
        return first_rows * power**-0.5
