"""The ensemble that sensors' matrices are drawn from, and how they are held."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from sensors.arrays import Floats, Ints, Mask, edges_of, row_squares
from sensors.bases import Basis
from sensors.compiled import in_threads
from sensors.errors import InputError
from sensors.operators import generator, structured
from sensors.operators.base import Operator
from sensors.operators.coupled import Coupling
from sensors.operators.lazy import STORABLE, LazyGaussian, history_length
from sensors.operators.products import Products
from sensors.operators.selection import Selection
from sensors.operators.stack import Stack
from sensors.operators.stored import Stored
from sensors.operators.users import mean_column_power
from sensors.streams import Purpose, Streams

FEW_SENSORS = 16  # beyond this, a Python call for each sensor costs more than lazy drawing saves
SUBSAMPLING = ("subsample", "staggered")
GAUSSIAN, COEFFICIENTS, COUPLED = "gaussian", "coefficients", "coupled"
KINDS = (GAUSSIAN, "rademacher", "sparse-binary", "dct", *SUBSAMPLING, COEFFICIENTS, COUPLED)


@dataclass(frozen=True, eq=False)
class Ensemble:
    kind: Any  # one of KINDS, a matrix or operator, or a function (m, n, random) that makes one
    shape: tuple[int, ...]  # of a window's samples
    basis: Basis | None = None  # in which the samples' coefficients are sought
    shared: bool = False  # all sensors draw the same numbers
    lazy_rounds: int = 0  # if not 0: Gaussian matrices are drawn lazily, for at most this many rounds
    chosen: Mask | None = None  # (the network's sensors, n): the coefficients that each sends
    real: bool = True  # otherwise signals, matrices and noise are complex
    coupling: Coupling | None = None  # as the planner has designed it

    @property
    def name(self) -> str:
        return self.kind if isinstance(self.kind, str) else "own"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def parts(self) -> int:
        """The real numbers in a value."""
        return 1 if self.real else 2

    @property
    def independent(self) -> bool:
        """Whether the entries are, as AMP assumes."""
        return self.name in ("gaussian", "rademacher")

    @property
    def subsamples(self) -> bool:
        return self.name in SUBSAMPLING

    @property
    def selects(self) -> bool:
        return self.name == COEFFICIENTS

    @property
    def signless(self) -> bool:
        return self.name == "sparse-binary"

    @property
    def orthogonal_rows(self) -> bool:
        return self.name in ("dct", COUPLED) and self.orthonormal

    @property
    def travels(self) -> bool:
        """Whether recovery moves from block to block, and so gains little in any one round."""
        return bool(self.coupling and self.coupling.blocks > 1)

    @property
    def orthonormal(self) -> bool:
        return self.basis is None or self.basis.orthonormal

    @property
    def most_measurements(self) -> float:
        if self.subsamples or self.selects or self.name in ("dct", COUPLED):
            return self.size
        return float(getattr(self.kind, "shape", [math.inf])[0])

    def lazy_pays(self, counts: Ints) -> bool:
        """Decided for the whole network, so that the placement of sensors changes no result."""
        large = counts.mean() * self.size > (50_000 if len(counts) <= FEW_SENSORS else 2_000_000)
        return bool(large and self.name == "gaussian" and self.real and not self.shared)

    def draw(
        self,
        streams: Streams,
        sensors: Ints,
        counts: Ints,
        power: Floats,
        edges: Ints,
        dtype: type = np.float32,
    ) -> Operator:
        """Matrices of `counts` rows, whose columns in each band have the squared norm `power`."""
        if self.chosen is not None:
            return Selection(self.chosen[sensors], np.repeat(power, np.diff(edges), axis=1))
        if self.independent and (self.shared or not self.real):
            return self._products(streams, sensors, counts, power, edges)
        if self.independent and not self.lazy_rounds:
            return self._stored(streams, sensors, counts, power, edges, dtype)
        members: list[Any] = []
        for sensor, m, own_power in zip(sensors.tolist(), counts.tolist(), power, strict=True):
            scale = np.repeat(np.sqrt(own_power), np.diff(edges))
            if self.lazy_rounds:
                members.append(LazyGaussian(m, scale, self.lazy_rounds, self._key(streams, sensor)))
            elif self.coupling:
                members.append(
                    structured.on_coefficients(
                        self.coupling.matrix(m, self.size, self._key(streams, sensor)), None, (), scale
                    )
                )
            else:
                on_samples = self._on_samples(streams, sensor, m)
                members.append(structured.on_coefficients(on_samples, self.basis, self.shape, scale))
        return Stack(members, self.signless)

    def times(self, streams: Streams, sensor: int, m: int) -> Ints:
        """The samples that a subsampling sensor takes."""
        if self.name == "staggered":
            return structured.staggered_times(m, self.size, self._drawer(sensor))
        return structured.random_times(m, self.size, self._key(streams, sensor))

    def bytes_needed(self, counts: Ints, n: int) -> float:
        """At the greatest number of rounds."""
        if self.independent and (self.shared or not self.real):
            return 12.0 * self.parts * n * float((np.unique(counts) if self.shared else counts).sum())
        if self.independent and not self.lazy_rounds:
            return 4.0 * n * float(counts.sum())
        if self.selects:
            return 8.0 * n * len(counts)
        completed = [m * n for m in counts.tolist() if m * n <= STORABLE]
        histories = sum(10.0 * (m + n) * history_length(m, n, self.lazy_rounds) for m in counts.tolist())
        return histories + 4.0 * sum(completed) + 8.0 * max(completed, default=0)

    def _drawer(self, sensor: int) -> int:
        return 0 if self.shared else sensor

    def _key(self, streams: Streams, sensor: int) -> np.uint64:
        return generator.key_of(streams.seed, streams.trial, streams.window, self._drawer(sensor))

    def _stored(
        self, streams: Streams, sensors: Ints, counts: Ints, power: Floats, edges: Ints, dtype: type
    ) -> Stored:
        starts, sizes, table = edges_of(counts), np.diff(edges), generator.levels(self.name)
        matrix: Floats = np.empty((starts[-1], edges[-1]), dtype)
        # A Gaussian matrix is the same in every orthonormal basis, so it meets the coefficients directly.
        basis = None if self.name == "gaussian" and self.orthonormal else self.basis

        def fill(places: range) -> None:
            for k in places:
                rows, key = matrix[starts[k] : starts[k + 1]], self._key(streams, int(sensors[k]))
                scale = np.repeat(np.sqrt(power[k] / counts[k]), sizes)
                if basis is None:
                    generator.fill(key, table, scale, rows)
                else:
                    entries: Floats = np.empty((len(rows), self.size), dtype)
                    generator.fill(key, table, np.ones(self.size), entries)
                    rows[:] = basis.correlate(entries.reshape(-1, *self.shape)) * scale

        in_threads(fill, range(len(sensors)), 3 * matrix.size)
        return Stored(matrix, starts)

    def _products(
        self, streams: Streams, sensors: Ints, counts: Ints, power: Floats, edges: Ints
    ) -> Products:
        """A complex matrix has columns of exactly equal norm, as pilots do."""
        _, firsts, which = np.unique(
            counts if self.shared else sensors, return_index=True, return_inverse=True
        )
        matrices, width = [], edges[[0, -1]] * self.parts
        for k in firsts:
            matrix = self._stored(streams, sensors[[k]], counts[[k]], np.ones((1, 1)), width, float).entries
            if not self.real:
                matrix = matrix.view(complex)
                matrix /= np.sqrt(row_squares(matrix.T))
            matrices.append(matrix)
        scale = None if (power == 1).all() else np.repeat(np.sqrt(power), np.diff(edges), axis=1)
        return Products(matrices, which, scale)

    def _on_samples(self, streams: Streams, sensor: int, m: int) -> Any:
        n, kind = self.size, self.kind
        if self.subsamples:
            return structured.subsampling(self.times(streams, sensor, m), n)
        if self.name != "own":
            make = structured.randomised_dct if self.name == "dct" else structured.sparse_binary
            return make(m, n, self._key(streams, sensor))
        own = kind if hasattr(kind, "shape") else kind(m, n, streams.of(Purpose.MATRIX, self._drawer(sensor)))
        operator = aslinearoperator(own)
        if operator.shape[0] < m or operator.shape[1] != n or (self.real and operator.dtype.kind == "c"):
            raise InputError(
                f"sensors.matrix: sensor {sensor + 1} needs a {'real ' * self.real}{m} x {n} matrix, "
                f"not {operator.shape}"
            )
        rows = (
            own[:m]
            if isinstance(own, np.ndarray)
            else structured.subsampling(np.arange(m), own.shape[0]) @ operator
        )
        if not 0 < (power := mean_column_power(rows)) < math.inf:
            raise InputError(
                f"sensors.matrix: sensor {sensor + 1}'s is all zeros, or contains NaN or infinity"
            )
        return aslinearoperator(rows) * power**-0.5
