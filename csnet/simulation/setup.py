"""A scenario made ready to run."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from csnet.planning.planner import Brief
from csnet.planning.posing import brief_of
from csnet.scenario.plugins import resolve
from csnet.scenario.schema import Scenario
from csnet.simulation.network import Network
from csnet.simulation.signals import Signals
from csnet.simulation.synthetic import SyntheticSignals
from sensors.arrays import Floats, finite_array
from sensors.errors import InputError
from sensors.operators.drawing import Design


@dataclass(frozen=True, eq=False)
class Setup:
    scenario: Scenario
    signals: Signals
    design: Design
    network: Network
    brief: Brief

    @classmethod
    def of(cls, scenario: Scenario) -> "Setup":
        """Read the input and check all that can be checked before any process starts."""
        signals: Signals
        if scenario.signal.file is None:
            signals = SyntheticSignals(scenario)
        else:
            from csnet.simulation.real import RealSignals

            signals = RealSignals(scenario)
        matrix = _matrix(scenario.sensors.matrix, math.prod(signals.shape))
        design = Design(
            matrix, shared=scenario.sensors.shared_matrix, basis=signals.basis, shape=signals.shape
        )
        return cls(
            scenario,
            signals,
            design,
            Network.of(scenario, signals.names),
            brief_of(scenario, signals, design),
        )

    @property
    def real(self) -> bool:
        return self.scenario.signal.file is not None

    @property
    def window_seconds(self) -> float:
        """A picture is taken all at once."""
        return self.signals.sample_seconds * (self.signals.shape[0] if len(self.signals.shape) == 1 else 1)

    def sensing_joules(self, samples: Floats) -> Floats:
        """What each sensor uses in a window besides its radio, if it takes this many samples."""
        energy = self.scenario.energy
        return energy.idle_watts * self.window_seconds + energy.sample_joules * samples


def _matrix(value: Any, samples: int) -> Any:
    if isinstance(value, str) and value.lower().endswith(".npy"):
        try:
            value = np.load(value)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"sensors.matrix: cannot read {value}: {error}") from None
    value = resolve(value, "sensors.matrix")
    if isinstance(value, np.ndarray):
        value = finite_array(value, "sensors.matrix", 2)
    if hasattr(value, "shape") and value.shape[1] != samples:
        raise InputError(f"sensors.matrix: should have {samples} columns, not {value.shape[1]}")
    return value
