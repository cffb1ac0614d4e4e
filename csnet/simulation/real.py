"""Real input as the signals of a scenario: its windows, its basis and its prior."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from csnet.planning.plans import Plan
from csnet.scenario.rules import refuse
from csnet.scenario.schema import Scenario
from csnet.scenario.sections import SUBSAMPLING
from csnet.simulation.inputs import read_input
from csnet.simulation.real_window import RealWindow, centred, without_gaps
from csnet.simulation.signals import GENERIC, Canvas, Window
from csnet.simulation.synthetic import own_prior
from fusion.fitting import fit_prior, generic_prior
from sensors.arrays import Floats
from sensors.bases import Basis, Cosines, Wavelets, named_basis
from sensors.errors import InputError
from sensors.operators.drawing import Design
from sensors.priors import GaussianMixture
from sensors.sources.recording import listed
from sensors.streams import Streams

WINDOW = 512
TRAINING_VALUES = 4_000_000  # in all the overlapping windows that a prior is fitted on
HELD_OUT = 4  # windows of each half of the training part, on which a budget is checked
LONGEST_ATOM = 2048


class RealSignals:
    def __init__(self, scenario: Scenario) -> None:
        signal, matrix = scenario.signal, scenario.sensors.matrix
        self.input = read_input(scenario)
        recording = self.input.recording
        self.values, self.names, self.notes = recording.values, recording.names, list(recording.notes)
        self.picture = self.values.ndim == 3
        self.sample_seconds = signal.sample_seconds or recording.sample_seconds or 1.0
        self.subsampled = isinstance(matrix, str) and matrix in SUBSAMPLING
        self.reserved = int(not self.subsampled)
        self._divide(scenario)
        self.basis: Basis | None = self._basis(scenario)
        if self.subsampled and isinstance(self.basis, Wavelets):
            raise InputError(
                "sensors.matrix: subsampling misses the wavelets between its samples; use basis 'dct'"
            )
        self._choose_prior(signal.prior or ("fitted" if self.training else "learned"))
        self._name(
            np.isnan(self.values[:, self.training :]).all(axis=tuple(range(1, self.values.ndim))),
            "Not scored, for lack of values",
        )
        if gaps := int(np.isnan(self.values).sum()):
            self.notes.append(
                f"{gaps:,} values are missing. They were interpolated for sensing and left out of the score."
            )

    def _name(self, sensors: Any, note: str) -> None:
        if sensors.any():
            self.notes.append(f"{note}: {listed([self.names[k] for k in np.flatnonzero(sensors)])}.")

    def _divide(self, scenario: Scenario) -> None:
        """Into a training part and windows. The last window overlaps the one before, to take in the tail."""
        signal, length = scenario.signal, self.values.shape[1]
        if self.picture:
            refuse(scenario, ["signal.window", "signal.train"], "applies to recordings, not to pictures")
            self.shape, self.training, self.spans = self.values.shape[1:], 0, [(0, 0)]
        else:
            trains = signal.prior in (None, "fitted") or signal.basis == "learned"
            self.training = round((0.5 * trains if signal.train is None else signal.train) * length)
            room = min(length - self.training, self.training // 2 or length)
            window = signal.window or min(WINDOW, 2 ** max(room.bit_length() - 1, 3))
            if window > length - self.training or 0 < self.training < window:
                raise InputError(
                    f"signal.window: {window} samples do not fit in each of the training part "
                    f"({self.training}) "
                    f"and the rest ({length - self.training})"
                )
            self.shape = (window,)
            self.spans = [(min(new, length - window), new) for new in range(self.training, length, window)]
        self.windows = len(self.spans)

    def _basis(self, scenario: Scenario) -> Basis:
        halves_well = all(side % 16 == 0 for side in self.shape)
        name = scenario.signal.basis or (
            "db4" if self.picture and halves_well and not self.subsampled else "dct"
        )
        if name != "learned" and not name.lower().endswith(".npz"):
            return named_basis(name.lower(), self.shape)
        from csnet.learning import LearnedDictionary
        from fusion.dictionaries.basis import DictionaryBasis, learn_basis

        if not self.training or self.shape[0] > LONGEST_ATOM:
            raise InputError(
                "signal.basis: a dictionary needs a recording with a training part, and windows of "
                f"{LONGEST_ATOM} at most"
            )
        windows = self._training_windows(0, self.training).reshape(-1, *self.shape)
        windows = windows[windows.any(axis=1)]
        if not len(windows):
            raise InputError("signal.basis: the training part is constant, so there is nothing to learn from")
        atoms = (
            learn_basis(windows, scenario.signal.atoms, scenario.seed)
            if name == "learned"
            else LearnedDictionary.load(name).dictionary
        )
        return DictionaryBasis(atoms, windows)

    def _choose_prior(self, choice: object) -> None:
        assert self.basis
        edges, count, self.learn = self.basis.edges, len(self.names), choice == "learned"
        self.fitted = choice == "fitted" and not self.picture
        if choice == "fitted" and not (self.picture or self.training):
            raise InputError("signal.prior: 'fitted' needs a training part; raise signal.train")
        if not (self.fitted or self.basis.orthonormal):
            raise InputError("signal.prior: must be 'fitted' with a dictionary")
        if self.fitted:
            windows = self._training_windows(0, self.training)
            self._name(
                ~windows.any(axis=(0, 2)), "Constant or missing in training, so taken to be like the others"
            )
            self.prior = self.planning_prior = _fit(windows, self.basis)
            if not self.basis.orthonormal:  # state evolution knows nothing of atoms that overlap
                self.planning_prior = _fit(windows, Cosines(self.shape))
            self.energy = self.planning_prior.energy
            return
        squares = sum(
            np.square(centred(self._samples(start))).reshape(count, -1).sum(axis=1) for start, _ in self.spans
        )
        self.energy = np.asarray(squares) / self.windows / edges[-1]
        if self.learn:
            peak = self.input.recording.peak
            self.prior = generic_prior(edges, count, len(self.shape), (peak / 4) ** 2 if peak else 1.0)
            self.notes.append(GENERIC)
        elif choice == "fitted":
            self.prior = _fit(centred(self._samples(0))[None], self.basis)
            self.notes.append("The prior was fitted on the picture itself, which flatters the result.")
        else:
            self.prior = own_prior(choice, count, int(edges[-1]))
        self.planning_prior = self.prior

    def _training_windows(self, start: int, stop: int) -> Floats:
        """(windows, sensors, samples), overlapping, and centred as the sensors will centre theirs."""
        (length,), count = self.shape, len(self.names)
        most = min((stop - start - length) * 16 // length + 1, max(TRAINING_VALUES // (length * count), 8))
        windows = np.array(
            [self._samples(first) for first in np.linspace(start, stop - length, most).astype(int)]
        )
        seen = windows[..., length // 32 :: max(length // 16, 1)] if self.subsampled else windows
        return np.where(
            np.ptp(windows, axis=-1, keepdims=True) > 0, windows - seen.mean(axis=-1, keepdims=True), 0.0
        )

    def _samples(self, start: int) -> Floats:
        return without_gaps(self.values[:, start : start + self.shape[0]])

    def held_out(self) -> Iterator["RealSignals"]:
        """Each half of the training part as signals to decode, under a prior fitted on the other half."""
        middle, length = self.training // 2, self.shape[0]
        if not self.fitted or middle < length:
            return
        assert self.basis
        for seen, unseen in (((0, middle), (middle, self.training)), ((middle, self.training), (0, middle))):
            fold = copy.copy(self)
            fold.prior = _fit(self._training_windows(*seen), self.basis)
            fold.windows = min(math.ceil((unseen[1] - unseen[0]) / length), HELD_OUT)
            starts = np.linspace(unseen[0], unseen[1] - length, fold.windows).astype(int).tolist()
            fold.spans = [(start, start) for start in starts]
            yield fold

    def prior_for(self, plan: Plan) -> GaussianMixture:
        return self.prior

    def canvas(self, kept: int) -> Canvas:
        return Canvas(self.values, self.values.copy())

    def window(self, streams: Streams, plan: Plan, design: Design) -> Window:
        start, new = self.spans[streams.window]
        return RealWindow(
            self.values[:, start : start + self.shape[0]], start, new - start, streams, plan, design
        )


def _fit(windows: Floats, basis: Basis) -> GaussianMixture:
    coefficients = basis.analyse(windows.reshape(-1, *windows.shape[2:]))
    coefficients = coefficients.reshape(*windows.shape[:2], -1)
    if basis.orthonormal:
        return fit_prior(coefficients, basis.edges)
    # On atoms that overlap, the rounds diverge under a mixture or correlation. This takes one exact step.
    return fit_prior(coefficients, basis.edges, components=1).uncorrelated()
