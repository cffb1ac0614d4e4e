"""What a part of a recording shows. Each way to send it asks again, so what is fitted is kept with it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
from scipy.fft import dct

from csnet.simulation.recorded import Recorded
from fusion.fitting import fit_prior, with_lines
from fusion.recordings.profile import Profile
from fusion.recordings.profiling import fit_profile
from sensors.arrays import Floats, Ints, Mask
from sensors.bases import Basis
from sensors.encoder import without_gaps
from sensors.priors.mixture import GaussianMixture

TRAINING_VALUES = 4_000_000  # in all the overlapping windows that a prior is fitted on

_kept: WeakKeyDictionary[Recorded, dict[Hashable, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Part:
    signals: Recorded
    start: int
    stop: int
    subsampled: bool

    @cached_property
    def windows(self) -> Floats:
        """(windows, sensors, samples), overlapping, and centred as the sensors will centre theirs."""
        (length,), count = self.signals.shape, len(self.signals.names)
        most = (self.stop - self.start - length) * 16 // length + 1
        firsts = np.linspace(
            self.start, self.stop - length, min(most, max(TRAINING_VALUES // (length * count), 8))
        )
        windows = np.array([without_gaps(self.signals.samples(int(first))) for first in firsts])
        seen = windows[..., length // 32 :: max(length // 16, 1)] if self.subsampled else windows
        constant = np.ptp(windows, axis=-1) == 0
        windows -= seen.mean(axis=-1, keepdims=True)
        windows[constant] = 0.0
        return windows

    @property
    def silent(self) -> Mask:
        return self._once("silent", lambda: np.asarray(~self.windows.any(axis=(0, 2))))

    @property
    def profile(self) -> Profile:
        return self._once("profile", self._profile)

    def prior(self, basis: Basis, edges: Ints | None) -> GaussianMixture:
        """With no `edges`, the bands are the DCT's, cut further at its spectral lines."""
        if edges is None:
            edges = self._once("lines", lambda: with_lines(basis.edges, dct(self.windows, norm="ortho")))
        key = basis.name if basis.orthonormal else basis, edges.tobytes()
        return self._once(key, lambda: fitted(self.windows, basis, edges))

    def _profile(self) -> Profile:
        """The samples' statistics come from evenly spread stretches, if there are too many."""
        samples, (n,) = self.signals.values[:, self.start : self.stop], self.signals.shape
        size, length = samples.shape[1], 32 * n
        if (count := max(TRAINING_VALUES // (4 * length * len(samples)), 2)) * length < size:
            firsts = np.linspace(0, size - length, count).astype(int)
            samples = np.hstack([samples[:, first : first + length] for first in firsts])
        return fit_profile(self.signals.names, samples, self.windows, min(size / n, len(self.windows)))

    def _once[Found](self, what: Hashable, find: Callable[[], Found]) -> Found:
        known, key = _kept.setdefault(self.signals, {}), (self.start, self.stop, self.subsampled, what)
        if key not in known:
            known[key] = find()
        return cast(Found, known[key])


def fitted(windows: Floats, basis: Basis, edges: Ints) -> GaussianMixture:
    coefficients = basis.analyse(windows.reshape(-1, *windows.shape[2:])).reshape(*windows.shape[:2], -1)
    if basis.orthonormal:
        return fit_prior(coefficients, edges)
    # On atoms that overlap, the rounds diverge under a mixture or correlation. This takes one exact step.
    return fit_prior(coefficients, edges, components=1).uncorrelated()
