from .dictionaries import (
    atoms as atoms,
    condition_history as condition_history,
    error_history as error_history,
)
from .experiments import errors as errors, heat_map as heat_map, lifetimes as lifetimes, success as success
from .runs import (
    allocation as allocation,
    convergence as convergence,
    detection as detection,
    network as network,
)
from .samples import signals as signals
from .theory import (
    minimax_transitions as minimax_transitions,
    noise_sensitivity as noise_sensitivity,
    rate_region as rate_region,
    thresholds as thresholds,
)
