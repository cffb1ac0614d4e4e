"""A basis and a prior for real input, from its training part."""

from collections.abc import Iterator

import numpy as np

from csnet.fitting.parts import Part, fitted
from csnet.fitting.problem import Statistics
from csnet.learning import LearnedDictionary
from csnet.model.model import Model
from csnet.model.windows import has_values, spread
from csnet.priors import Fitted, own_prior
from csnet.reading.recording import ASSUMED, Recording, listed
from csnet.scenario.schema import Scenario
from csnet.simulation.recorded import Recorded
from csnet.simulation.results import GENERIC
from fusion.dictionaries.basis import DictionaryBasis, learn_basis
from fusion.fitting import generic_prior
from fusion.recordings.profile import Profile
from sensors.arrays import Floats, Mask, row_squares
from sensors.bases import Basis, Cosines, Wavelets, named_basis
from sensors.errors import InputError
from sensors.gaps import without_gaps
from sensors.priors.mixture import GaussianMixture

LONGEST_ATOM = 2048


def train(scenario: Scenario, signals: Recorded, subsampled: bool) -> Statistics:
    recording, count, picture = signals.input.recording, len(signals.names), len(signals.shape) > 1
    choice = scenario.signal.prior or ("fitted" if signals.training else "learned")
    basis, notes = _basis(scenario, signals, subsampled), _told(scenario, recording)

    def name(sensors: Mask | np.bool_, note: str) -> None:
        if sensors.any():
            notes.append(f"{note}: {listed([signals.names[k] for k in np.flatnonzero(sensors)])}.")

    if choice == "fitted" and not (picture or signals.training):
        raise InputError("signal.prior: 'fitted' needs a training part; raise signal.train")
    if choice != "fitted" and not basis.orthonormal:
        raise InputError("signal.prior: must be 'fitted' with a dictionary")
    saved = (
        None if choice in ("fitted", "learned") else Fitted.load(choice, signals.names, int(basis.edges[-1]))
    )
    profile = None
    if signals.training:
        part = Part(signals, 0, signals.training)
        profile = part.profile
        places = [f"sensor {signals.names[k]}, sample {t:,}" for k, t in np.transpose(signals.glitches)]
        notes += [f"Taken for a glitch, and left out of training: {listed(places, '; ')}."] * bool(places)
    if choice == "fitted" and profile:
        if part.silent.all():
            notes += ["Every sensor is constant or missing in training.", GENERIC]
        else:
            name(part.silent, "Constant or missing in training, so taken to be like the others")
        free = isinstance(basis, Cosines) and not isinstance(scenario.allocation.column_power, list)
        prior = part.prior(basis, None if free else basis.edges, subsampled)
        # State evolution knows nothing of atoms that overlap.
        planned = (
            prior
            if basis.orthonormal
            else part.prior(cosines := Cosines(signals.shape), cosines.edges, subsampled)
        )
        energy = planned.energy * (not part.silent.all())
    else:
        starts = [start for start, _ in signals.spans] or [0]
        energy = (
            sum(row_squares(_centred(signals, start)) for start in starts) / len(starts) / basis.edges[-1]
        )
        if choice == "learned":
            size = (recording.peak / 4) ** 2 if recording.peak else energy.mean() or 1.0
            prior = generic_prior(basis.edges, count, len(signals.shape), size)
            notes.append(GENERIC)
        elif choice == "fitted":
            prior = fitted(_centred(signals, 0).reshape(1, count, *signals.shape), basis, basis.edges)
            notes.append("The prior was fitted on the picture itself, which flatters the result.")
        else:
            prior = saved.prior if saved else own_prior(choice, "signal.prior", count, int(basis.edges[-1]))
        planned = prior
    if signals.windows:
        name(~has_values(signals.values[:, signals.training :]), "Not scored, for lack of values")
    if gaps := int(np.isnan(signals.values).sum()):
        notes.append(f"{gaps:,} values are missing, and left out of the score.")
    profile = saved.profile if saved else profile
    offsets = profile.offsets[:, None] if profile else np.zeros((count, 1))
    return Statistics(basis, prior, planned, choice != "learned", energy, offsets, notes, profile, saved)


def _told(scenario: Scenario, recording: Recording) -> list[str]:
    """What was made of the input."""
    count, length, *width = recording.values.shape
    seconds = scenario.signal.sample_seconds or recording.sample_seconds
    interval = f"one every {seconds:.6g} s" if seconds else f"at an unknown interval. {ASSUMED}"
    sensors = f"{count} sensor{'s' * (count > 1)} ({listed(recording.names)})"
    read = f"Read {sensors} of {length:,} samples, {interval}."
    return [read] * (not width) + [f"Reading: {note}." for note in recording.notes]


def folds(
    signals: Recorded, model: Model, refit: bool, most: int
) -> Iterator[tuple[Recorded, GaussianMixture, Profile]]:
    """The `most` windows of each half of the training part as signals, with what the other half shows."""
    length, ensemble = signals.shape[0], model.ensemble
    times = np.flatnonzero(has_values(signals.past.T))
    middle = int(times[len(times) // 2]) if len(times) >= 2 * length else 0
    halves = (0, middle), (middle, signals.training)
    for seen, (start, stop) in (halves, halves[::-1]) if middle else ():
        firsts = start + spread(signals.past[:, start:stop], length, length, most)
        part, prior = Part(signals, *seen), model.prior
        if refit and ensemble.basis:
            prior = part.prior(ensemble.basis, prior.edges, ensemble.subsamples)
        yield signals.excerpts(firsts), prior, part.profile


def _basis(scenario: Scenario, signals: Recorded, subsampled: bool) -> Basis:
    shape = signals.shape
    halves_well = len(shape) > 1 and all(side % 16 == 0 for side in shape)
    name = scenario.signal.basis or ("db4" if halves_well and not subsampled else "dct")
    if name != "learned" and not name.lower().endswith(".npz"):
        if isinstance(basis := named_basis(name.lower(), shape), Wavelets) and subsampled:
            raise InputError(
                "sensors.matrix: subsampling misses the wavelets between its samples; use basis 'dct'"
            )
        return basis
    if not signals.training or shape[0] > LONGEST_ATOM:
        raise InputError(
            "signal.basis: a dictionary needs a recording with a training part, and windows of "
            f"{LONGEST_ATOM} at most"
        )
    windows = Part(signals, 0, signals.training).for_atoms(subsampled).reshape(-1, *shape)
    if not len(windows := windows[windows.any(axis=1)]):
        raise InputError("signal.basis: the training part is constant, so there is nothing to learn from")
    if name == "learned":
        return DictionaryBasis(learn_basis(windows, scenario.signal.atoms, scenario.seed), windows)
    return DictionaryBasis(LearnedDictionary.load(name).dictionary, windows)


def _centred(signals: Recorded, start: int) -> Floats:
    rows = without_gaps(signals.samples(start)).reshape(len(signals.names), -1)
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))
