"""Sharing power between blocks of columns, and between sensors."""

import numpy as np
import scipy

from csnet.planning.problem import Problem
from csnet.theory.minimax import contour_power, minimax_power
from sensors.arrays import Floats

# A block far weaker than the others hides below their rounding, and the rounds stop before they reach it.
WEAKEST = 0.03  # of the strongest block's column power
EVENING = 0.6  # the exponent with which the values in a packet of coefficients are brought to one size


def column_rule(problem: Problem, rule: str) -> Floats:
    """Relative powers that do not depend on the rates. For `optimal`, where its search starts."""
    prior = problem.prior
    if rule == "optimal" and problem.profile:
        noisy = problem.noise_variance.any() or problem.noise_to_signal.any()
        return _evened(problem, 0.0 if noisy else EVENING)
    if rule == "optimal":
        return _by_energy(problem, 0.4)
    if rule == "uniform" or not prior.sparsity.any():
        return np.ones(len(prior.shares))
    # A real signal has no zeros. Its bands' energies say how densely their large values lie.
    energy = _by_energy(problem, 1.0)
    sparsity = prior.sparsity if problem.sparse else np.minimum(0.1 * energy / (energy @ prior.shares), 1.0)
    return (minimax_power if rule == "minimax" else contour_power)(sparsity, prior.shares)


def best_column_power(problem: Problem, rates: Floats) -> Problem:
    """Scan powers of each block's energy; for sparse signals, then let each block go its own way."""
    if len(problem.prior.shares) == 1 or problem.profile:
        return problem
    classes, first, _ = problem.classes(rates)

    def score(columns: Floats) -> float:
        predictor = classes.with_powers(column_power=columns).predictor
        return float(np.log(predictor.score(rates[first], predictor.deviations)))

    # A fitted prior is never quite right, and a steep allocation would stake everything on it.
    exponents = np.arange(0, 1.3, 0.2) if problem.sparse else np.array([0.0, 0.3, 0.4, 0.5])
    columns = min((_by_energy(problem, exponent) for exponent in exponents), key=score)
    if not problem.sparse and np.allclose(columns / (columns @ problem.prior.shares), problem.column_power):
        return problem
    if problem.sparse and (used := columns > 0).sum() > 1:
        start = np.log(columns[used])

        def spread(logs: Floats) -> Floats:
            full = np.zeros(len(columns))
            logs = np.append(start[0], logs)
            full[used] = np.maximum(np.exp(logs - logs.max()), WEAKEST)
            return full

        simplex = start[1:] + 0.3 * np.eye(len(start), len(start) - 1, k=-1)
        options = {
            "initial_simplex": simplex,
            "maxfev": min(25 * len(start), 200),
            "xatol": 0.01,
            "fatol": 1e-4,
        }
        columns = spread(
            scipy.optimize.minimize(
                lambda logs: score(spread(logs)), start[1:], method="Nelder-Mead", options=options
            ).x
        )
    return problem.with_powers(column_power=columns)


def best_sensor_power(problem: Problem, rates: Floats) -> Problem:
    """Share the power budget. Error is about noise over power, which gives each step in closed form."""
    if problem.power_budget is None:
        return problem
    classes, first, entry = problem.classes(rates)
    rates, deviations = rates[first], classes.predictor.deviations
    for_target = problem.budget is None and problem.target is not None

    def score(problem: Problem) -> float:
        if for_target:
            return float(problem.excess(problem.predictor.tail_nmse(rates)).max())
        return problem.predictor.score(rates, deviations)

    best = score(classes)
    for _ in range(6):
        mse = classes.predictor.evolve(rates, deviations, support_known=True).mse
        pull = (classes.excess(mse) if for_target else mse) * classes.power
        pull = pull if for_target or classes.objective == "worst" else np.sqrt(pull)
        if not pull.any():
            break
        pull = np.maximum(pull, 1e-3 * pull.max())
        moved = classes.with_powers(power=pull * problem.power_budget / (pull @ classes.copies))
        if (new := score(moved)) >= best:
            break
        classes, best = moved, new
    return problem.with_powers(power=classes.power[entry])


def _evened(problem: Problem, exponent: float) -> Floats:
    """Chosen coefficients share one quantiser, whose range the strongest would otherwise set alone."""
    assert problem.profile
    profile, edges = problem.profile.hedged, problem.prior.edges
    shape = (profile.variances / profile.energy[:, None]).mean(axis=0)
    return np.asarray(np.maximum(np.maximum.reduceat(shape, edges[:-1]), 1e-6 * shape.max()) ** -exponent)


def _by_energy(problem: Problem, exponent: float) -> Floats:
    energy: Floats = problem.copies @ problem.prior.band_energy
    return (energy / energy.max()) ** exponent if energy.any() else np.ones(len(energy))
