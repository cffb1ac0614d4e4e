from . import plots, policies, theory
from .errors import InputError, WorkerLost
from .experiments.grids import compare, sweep
from .experiments.lifetimes import lifetime
from .learning import LearnedDictionary, learn_dictionary
from .model.decoded import Decoded
from .model.model import Model, Packet
from .output.presentable import Experiment, Plan, Result, load
from .planning.problem import Allocation, Observation, Problem
from .priors import BernoulliGaussian, GaussianMixture
from .reconstruction import Data, Reconstruction, reconstruct
from .running import fit, plan, run
from .runtime.sessions import session
from .scenario.schema import Scenario
from .separating import Separation, SeparationScore, score_separation, separate

__all__ = [
    "Allocation",
    "BernoulliGaussian",
    "Data",
    "Decoded",
    "Experiment",
    "GaussianMixture",
    "InputError",
    "LearnedDictionary",
    "Model",
    "Observation",
    "Packet",
    "Plan",
    "Problem",
    "Reconstruction",
    "Result",
    "Scenario",
    "Separation",
    "SeparationScore",
    "WorkerLost",
    "compare",
    "fit",
    "learn_dictionary",
    "lifetime",
    "load",
    "plan",
    "plots",
    "policies",
    "reconstruct",
    "run",
    "score_separation",
    "separate",
    "session",
    "sweep",
    "theory",
]
