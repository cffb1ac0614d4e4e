"""Simulate and plan compressed-sensing sensor networks.

Names load on first use, so that the command line starts without the numerical libraries.
"""

from importlib import import_module
from typing import Any

from csnet.shadowing import shadowing

if _message := shadowing():
    raise SystemExit(f"csnet: {_message}")

_HOMES = {
    "LearnedDictionary": "csnet.learning",
    "learn_dictionary": "csnet.learning",
    "Separation": "csnet.separating",
    "SeparationScore": "fusion.separation.scores",
    "score_separation": "csnet.separating",
    "separate": "csnet.separating",
    "Allocation": "csnet.planning.problem",
    "BernoulliGaussian": "sensors.priors",
    "GaussianMixture": "sensors.priors",
    "InputError": "sensors.errors",
    "Plan": "csnet.planning.plans",
    "Problem": "csnet.planning.problem",
    "Reconstruction": "fusion.central",
    "Result": "csnet.simulation.results",
    "Scenario": "csnet.scenario.schema",
    "Experiment": "csnet.experiments.outcomes",
    "Observation": "csnet.planning.problem",
    "WorkerLost": "sensors.errors",
    "compare": "csnet.experiments.grids",
    "lifetime": "csnet.experiments.lifetimes",
    "sweep": "csnet.experiments.grids",
    "load": "csnet.output.storage",
    "plan": "csnet.running",
    "reconstruct": "csnet.reconstruction",
    "run": "csnet.running",
    "session": "csnet.runtime.sessions",
}
_MODULES = {"plots": "csnet.plots", "policies": "csnet.planning.policies", "theory": "csnet.theory"}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'csnet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
