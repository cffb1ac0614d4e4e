"""Bases in which real signals are compressible, with their coefficients ordered by band."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pywt
from scipy import fft

from sensors.arrays import Floats, Ints, edges_of
from sensors.errors import InputError

COARSEST = 8  # samples along the shortest side of a wavelet's coarsest band
MOST_LEVELS = 5


class Basis(ABC):
    name: str
    edges: Ints  # where the bands begin
    orthonormal = True

    @abstractmethod
    def analyse(self, samples: Floats) -> Floats:
        """(signals, *shape) to (signals, n)."""

    @abstractmethod
    def synthesise(self, coefficients: Floats) -> Floats:
        """(signals, n) to (signals, *shape)."""

    def correlate(self, samples: Floats) -> Floats:
        """The adjoint of `synthesise`."""
        return self.analyse(samples)


class Cosines(Basis):
    """The orthonormal DCT. The constant is a band of its own, and the others are half-octaves."""

    name = "dct"

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape, self.axes = tuple(shape), tuple(range(1, len(shape) + 1))
        # In whole numbers, so that a frequency on a band's edge falls the same way on every machine.
        grids = np.meshgrid(
            *(np.arange(side) * (max(shape) * min(shape) // side) for side in shape), indexing="ij"
        )
        squares = np.square(grids).sum(axis=0).ravel()
        band = (squares > 0) * np.frexp(np.maximum(squares // min(shape) ** 2, 4))[1]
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


class Wavelets(Basis):
    """An orthogonal, periodic wavelet transform, with a band for each level and orientation."""

    def __init__(self, name: str, shape: Sequence[int]) -> None:
        if name not in pywt.wavelist(kind="discrete") or not pywt.Wavelet(name).orthogonal:
            raise InputError(f"signal.basis: {name!r} is not 'dct' or an orthogonal wavelet such as 'db4'")
        self.name, self.axes = name, tuple(range(1, len(shape) + 1))
        halvings = ((side & -side).bit_length() - 1 for side in shape)
        self.levels = min((min(shape) // COARSEST).bit_length() - 1, MOST_LEVELS, *halvings)
        if self.levels < 1:
            raise InputError(f"signal.basis: a wavelet needs an even length of 16 or more, not {min(shape)}")
        self.keys = sorted(self._decomposed(np.zeros((1, *shape)))[1])
        self.shapes = [band.shape[1:] for band in self._bands(np.zeros((1, *shape)))]
        self.edges = edges_of([np.prod(band) for band in self.shapes])

    def _decomposed(self, samples: Floats) -> Any:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # long filters may wrap around
            return pywt.wavedecn(samples, self.name, "periodization", self.levels, self.axes)

    def _bands(self, samples: Floats) -> list[Floats]:
        coarsest, *levels = self._decomposed(samples)
        return [coarsest, *(level[key] for level in levels for key in self.keys)]

    def analyse(self, samples: Floats) -> Floats:
        return np.concatenate([band.reshape(len(samples), -1) for band in self._bands(samples)], axis=1)

    def synthesise(self, coefficients: Floats) -> Floats:
        parts = zip(np.split(coefficients, self.edges[1:-1], axis=1), self.shapes, strict=True)
        bands = (band.reshape(-1, *shape) for band, shape in parts)
        levels = [next(bands), *({key: next(bands) for key in self.keys} for _ in range(self.levels))]
        return np.asarray(pywt.waverecn(levels, self.name, "periodization", self.axes))


def smooth_spectrum(edges: Ints, dimensions: int) -> Floats:
    """Each band's power, where that falls as 1 / frequency^2."""
    return np.asarray(((edges[:-1] + edges[1:]) / 2 + 2.0**dimensions) ** (-2 / dimensions))


def named_basis(name: str, shape: Sequence[int]) -> Basis:
    return Cosines(shape) if name == "dct" else Wavelets(name, shape)
