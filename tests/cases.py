"""Small problems and shorthands that several test files use."""

import numpy as np
from scipy.signal import lfilter

import csnet

COEFFICIENTS = {"sensors__matrix": "coefficients"}


def problem(seed=0, sensors=3, n=400, m=200, sparsity=0.1, noise=1e-4, correlation=0.0, shape=None):
    """Matrices, measurements and signals. `shape` changes the matrices before they measure."""
    random = np.random.default_rng(seed)
    own, common = random.standard_normal((sensors, n)), random.standard_normal(n)
    signals = ((1 - correlation) ** 0.5 * own + correlation**0.5 * common) * (random.random(n) < sparsity)
    matrices = random.standard_normal((sensors, m, n)) / m**0.5
    matrices = shape(matrices) if shape else matrices
    measurements = np.einsum("kmn,kn->km", matrices, signals) + random.normal(0, noise**0.5, (sensors, m))
    return matrices, measurements, signals


def nmse_db(estimates, signals):
    return 10 * np.log10(np.square(estimates - signals).sum() / np.square(signals).sum() + 1e-30)


def scenario(base=None, **changes):
    """`signal__n=500` sets signal.n."""
    return csnet.Scenario.load(base or {}, {key.replace("__", "."): value for key, value in changes.items()})


def run(base=None, workers=None, **changes):
    return csnet.run(scenario(base, **changes), backend="local", workers=workers)


def plan(base=None, **changes):
    return csnet.plan(scenario(base, **changes))


def waves(sensors=4, length=1024, seed=0):
    """Smooth, correlated signals with large means: a stand-in for a recording."""
    random = np.random.default_rng(seed)
    walks = random.standard_normal((sensors + 1, length)).cumsum(axis=1)
    return 20 + 0.1 * walks[0] + 0.03 * walks[1:]


def network(sensors=6, length=4096, seed=0):
    """Stationary: two smooth sources that all sensors share, and a little of their own."""
    random = np.random.default_rng(seed)
    smooth = lfilter([0.2], [1, -0.98], random.normal(size=(sensors + 2, length)))
    return 20 + random.uniform(0.5, 1.5, (sensors, 2)) @ smooth[:2] + 0.15 * smooth[2:]


def recording(values=None, **changes):
    base = scenario(signal__file=network() if values is None else values, signal__window=128)
    return scenario(base, **changes)
