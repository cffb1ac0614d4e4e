"""Real input as the signals of a scenario."""

from pathlib import Path

import numpy as np

from csnet.scenario.files import SAMPLE
from csnet.scenario.schema import Scenario
from csnet.simulation.signals import Score, Window
from fusion.fitting import fit_prior
from sensors.arrays import Floats, Ints
from sensors.bases import named_basis
from sensors.sources.pictures import read_pictures
from sensors.streams import Streams


class RealSignals:
    reserved = 1

    def __init__(self, scenario: Scenario) -> None:
        from matplotlib.cbook import get_sample_data

        name = scenario.signal.file
        path = (
            get_sample_data(name.removeprefix(SAMPLE), asfileobj=False) if name.startswith(SAMPLE) else name
        )
        self.recording = read_pictures([Path(str(path))], scenario.signal.size)
        values = self.recording.values
        self.names, self.windows = self.recording.names, 1
        self.basis = named_basis(scenario.signal.basis or "db4", values.shape[1:])
        self.means = values.mean(axis=(1, 2), keepdims=True)
        self.coefficients = self.basis.analyse(values - self.means)
        self.prior = fit_prior(self.coefficients[None], self.basis.edges)
        self.notes = ["The prior was fitted on the picture itself."]

    def window(self, streams: Streams, counts: Ints) -> Window:
        return self

    def source(self, sensors: Ints) -> Floats:
        return np.ascontiguousarray(self.coefficients[sensors])

    def score(self, reported: Score) -> Score:
        estimates = self.basis.synthesise(reported.estimates) + self.means
        return Score(reported.error, reported.energy, reported.samples, self.recording.values, estimates)
