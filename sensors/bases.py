"""Bases in which real signals are compressible, with their coefficients ordered by band."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pywt
from scipy import fft

from sensors.arrays import Floats, Ints, edges_of
from sensors.errors import InputError

COARSEST = 8  # samples along the shortest side of a wavelet's coarsest band


class Basis(Protocol):
    edges: Ints  # where the bands begin
    orthonormal: bool

    def analyse(self, samples: Floats) -> Floats:
        """(signals, *shape) to (signals, n)."""

    def synthesise(self, coefficients: Floats) -> Floats:
        """(signals, n) to (signals, *shape)."""

    def correlate(self, samples: Floats) -> Floats:
        """The adjoint of `synthesise`."""


class Orthonormal(ABC):
    orthonormal = True

    @abstractmethod
    def analyse(self, samples: Floats) -> Floats: ...

    def correlate(self, samples: Floats) -> Floats:
        return self.analyse(samples)


class Cosines(Orthonormal):
    """The orthonormal DCT. The constant is a band of its own, and the others are half-octaves."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape, self.axes = tuple(shape), tuple(range(1, len(shape) + 1))
        grids = np.meshgrid(*(np.arange(side) * max(shape) / side for side in shape), indexing="ij")
        frequency = np.sqrt(np.square(grids).sum(axis=0)).ravel()
        band = np.where(frequency > 0, np.floor(2 * np.log2(np.maximum(frequency, 2))), 0)
        self.order = np.argsort(band, kind="stable")
        self.edges = edges_of(np.unique(band, return_counts=True)[1])

    def analyse(self, samples: Floats) -> Floats:
        spectrum: Floats = fft.dctn(samples, axes=self.axes, norm="ortho")
        return spectrum.reshape(len(samples), -1).take(self.order, axis=1)

    def synthesise(self, coefficients: Floats) -> Floats:
        spectrum = np.empty_like(coefficients)
        spectrum[:, self.order] = coefficients
        samples: Floats = fft.idctn(spectrum.reshape(-1, *self.shape), axes=self.axes, norm="ortho")
        return samples


class Wavelets(Orthonormal):
    """An orthogonal, periodic wavelet transform, with a band for each level and orientation."""

    def __init__(self, name: str, shape: Sequence[int]) -> None:
        if name not in pywt.wavelist(kind="discrete") or not pywt.Wavelet(name).orthogonal:
            raise InputError(f"signal.basis: {name!r} is not 'dct' or an orthogonal wavelet such as 'db4'")
        self.name, self.axes = name, tuple(range(1, len(shape) + 1))
        self.levels = min(wavelet_levels(shape), *((side & -side).bit_length() - 1 for side in shape))
        if self.levels < 1:
            raise InputError(f"signal.basis: a wavelet needs an even length of 16 or more, not {min(shape)}")
        self.keys = sorted(pywt.dwtn(np.zeros((2,) * len(shape)), "haar"))  # the approximation comes first
        self.shapes = [part.shape[1:] for part in self._parts(np.zeros((1, *shape)))]
        self.edges = edges_of([np.prod(part) for part in self.shapes])

    def _parts(self, samples: Floats) -> list[Floats]:
        details: list[Floats] = []
        for _ in range(self.levels):
            level = pywt.dwtn(samples, self.name, "periodization", self.axes)
            samples, *finer = (level[key] for key in self.keys)
            details = finer + details
        return [samples, *details]

    def analyse(self, samples: Floats) -> Floats:
        return np.concatenate([part.reshape(len(samples), -1) for part in self._parts(samples)], axis=1)

    def synthesise(self, coefficients: Floats) -> Floats:
        bands = np.split(coefficients, self.edges[1:-1], axis=1)
        samples, *details = (band.reshape(-1, *shape) for band, shape in zip(bands, self.shapes, strict=True))
        count = len(self.keys) - 1
        for first in range(0, len(details), count):
            level = dict(zip(self.keys, [samples, *details[first : first + count]], strict=True))
            samples = pywt.idwtn(level, self.name, "periodization", self.axes)
        return samples


def wavelet_levels(shape: Sequence[int]) -> int:
    return min(max((min(shape) // COARSEST).bit_length() - 1, 0), 5)


def named_basis(name: str, shape: Sequence[int]) -> Basis:
    return Cosines(shape) if name == "dct" else Wavelets(name, shape)
