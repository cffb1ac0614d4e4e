"""A scenario made ready to run."""

from dataclasses import dataclass

from csnet.planning.posing import pose
from csnet.planning.problem import Problem
from csnet.scenario.schema import Scenario
from csnet.simulation.signals import Signals, SyntheticSignals


@dataclass(frozen=True, eq=False)
class Setup:
    scenario: Scenario
    signals: Signals
    problem: Problem

    @classmethod
    def of(cls, scenario: Scenario) -> "Setup":
        """Read the input and check all that can be checked before any process starts."""
        signals: Signals
        if scenario.signal.file is None:
            signals = SyntheticSignals(scenario)
        else:
            from csnet.simulation.real import RealSignals

            signals = RealSignals(scenario)
        return cls(scenario, signals, pose(scenario, signals.prior))
