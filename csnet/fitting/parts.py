"""What a part of a recording shows. Each way to send it asks again, so what is fitted is kept with it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
from scipy.fft import dct

from csnet.model.windows import has_values, spread, typical
from csnet.simulation.recorded import Recorded
from fusion.fitting import fit_prior, generic_prior, with_lines
from fusion.recordings.profile import Profile
from fusion.recordings.profiling import fit_profile
from sensors.arrays import Floats, Ints, Mask
from sensors.bases import Basis
from sensors.gaps import without_gaps
from sensors.priors.mixture import GaussianMixture

TRAINING_VALUES = 4_000_000  # in all the overlapping windows that a prior is fitted on
FEWEST_TAKEN = 4  # samples of a window

_kept: WeakKeyDictionary[Recorded, dict[Hashable, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Part:
    signals: Recorded
    start: int
    stop: int

    @cached_property
    def windows(self) -> Floats:
        """(windows, sensors, samples), overlapping and centred."""
        (length,), count = self.signals.shape, len(self.signals.names)
        most = max(TRAINING_VALUES // (length * count), 8)
        windows = typical(self._samples, length, max(length / 16, 1), most)
        windows = without_gaps(windows.reshape(-1, length)).reshape(windows.shape)
        constant = np.ptp(windows, axis=-1) == 0
        windows -= windows.mean(axis=-1, keepdims=True)
        windows[constant] = 0.0
        return windows

    @property
    def silent(self) -> Mask:
        return self._once("silent", lambda: np.asarray(~self.windows.any(axis=(0, 2))))

    @property
    def profile(self) -> Profile:
        return self._once("profile", self._profile)

    def prior(self, basis: Basis, edges: Ints | None, subsampled: bool) -> GaussianMixture:
        """With no `edges`, the bands are the DCT's, cut further at its spectral lines."""
        if edges is None:
            edges = self._once("lines", lambda: with_lines(basis.edges, dct(self.windows, norm="ortho")))
        if self.silent.all():
            return generic_prior(edges, len(self.silent), 1, self.profile.energy[0]).uncorrelated()
        if basis.orthonormal:
            return self._once((basis.name, edges.tobytes()), lambda: fitted(self.windows, basis, edges))
        return self._once((basis, subsampled), lambda: fitted(self.for_atoms(subsampled), basis, edges))

    def for_atoms(self, subsampled: bool) -> Floats:
        """The windows. Atoms keep no level apart, so they must learn what a subsampling node leaves of it."""
        if not subsampled:
            return self.windows
        *rows, length = self.windows.shape
        taken = np.random.default_rng(0).integers(length, size=(*rows, FEWEST_TAKEN))
        return np.asarray(self.windows - np.take_along_axis(self.windows, taken, 2).mean(2, keepdims=True))

    @property
    def _samples(self) -> Floats:
        return self.signals.past[:, self.start : self.stop]

    def _profile(self) -> Profile:
        """The samples' statistics come from evenly spread stretches, if there are too many."""
        samples, (n,) = self._samples, self.signals.shape
        independent, length = np.count_nonzero(has_values(samples.T)) / n, 32 * n
        if (count := max(TRAINING_VALUES // (4 * length * len(samples)), 2)) * length < samples.shape[1]:
            firsts = spread(samples, length, length, count)
            samples = np.hstack([samples[:, first : first + length] for first in firsts])
        return fit_profile(self.signals.names, samples, self.windows, min(independent, len(self.windows)))

    def _once[Found](self, what: Hashable, find: Callable[[], Found]) -> Found:
        known, key = _kept.setdefault(self.signals, {}), (self.start, self.stop, what)
        if key not in known:
            known[key] = find()
        return cast(Found, known[key])


def fitted(windows: Floats, basis: Basis, edges: Ints) -> GaussianMixture:
    coefficients = basis.analyse(windows.reshape(-1, *windows.shape[2:])).reshape(*windows.shape[:2], -1)
    if basis.orthonormal:
        return fit_prior(coefficients, edges)
    # On atoms that overlap, the rounds diverge under a mixture or correlation. This takes one exact step.
    return fit_prior(coefficients, edges, components=1).uncorrelated()
