from . import plots as plots, policies as policies, theory as theory
from .errors import InputError as InputError, NotSaved as NotSaved, WorkerLost as WorkerLost
from .experiments.grids import compare as compare, sweep as sweep
from .experiments.lifetimes import lifetime as lifetime
from .learning import LearnedDictionary as LearnedDictionary, learn_dictionary as learn_dictionary
from .model.decoded import Decoded as Decoded
from .model.model import Model as Model, Packet as Packet
from .output.presentable import Experiment as Experiment, Plan as Plan, Result as Result, load as load
from .planning.problem import Allocation as Allocation, Observation as Observation, Problem as Problem
from .priors import BernoulliGaussian as BernoulliGaussian, GaussianMixture as GaussianMixture
from .reconstruction import Data as Data, Reconstruction as Reconstruction, reconstruct as reconstruct
from .running import fit as fit, plan as plan, run as run
from .runtime.sessions import session as session
from .scenario.schema import Scenario as Scenario
from .separating import (
    Separation as Separation,
    SeparationScore as SeparationScore,
    score_separation as score_separation,
    separate as separate,
)
