"""Activity detection beside a plain NumPy script, and what tracking and coupling save."""

import numpy as np
from scipy.special import expit

import csnet
from benchmarks.timing import Row, duration, race

TRIALS = 400


def script(variances, pilots, noise, activity, seed, rounds):
    """Joint AMP on one pilot matrix. Gives the devices that it misses or reports falsely."""
    random, (antennas, devices) = np.random.default_rng(seed), variances.shape

    def circular(*shape):
        return (random.standard_normal(shape) + 1j * random.standard_normal(shape)) / 2**0.5

    active, matrix = random.random(devices) < activity, circular(pilots, devices)
    matrix /= np.linalg.norm(matrix, axis=0)
    y = (circular(antennas, devices) * variances**0.5 * active) @ matrix.T + noise**0.5 * circular(
        antennas, pilots
    )
    x, residual, conjugate = np.zeros(variances.shape, complex), y, matrix.conj()
    for _ in range(rounds):
        tau, z = np.mean(abs(residual) ** 2, axis=1, keepdims=True), x + residual @ conjugate
        gain = variances / (variances + tau)
        evidence = gain * abs(z) ** 2 / tau
        chance = expit(np.log(activity / (1 - activity)) + (evidence - np.log1p(variances / tau)).sum(axis=0))
        x = chance * gain * z
        slope = (chance * gain * (1 + (1 - chance) * evidence)).sum(axis=1, keepdims=True)
        residual = y - x @ matrix.T + slope / pilots * residual
    return np.count_nonzero(active != (chance > 0.5))


def rows():
    scenario = csnet.Scenario.load("activity-detection", {"trials": TRIALS})
    result = sorted((csnet.run(scenario, backend="local") for _ in range(3)), key=lambda run: run.seconds)[1]
    prior, activity = result.prior, scenario.signal.sparsity
    setting = (
        prior.variances[:, 0] * prior.gains,
        result.plan.measurements[0],
        scenario.sensors.noise_variance,
    )
    errors = prior.n * (activity * result.missed_detection + (1 - activity) * result.false_alarm)
    for rounds, aim in ((30, "3x, with no more errors"), (10, "")):
        other = race(
            {"script": lambda r=rounds: [script(*setting, activity, s, r) for s in range(TRIALS)]}, 1
        )["script"]
        yield Row(
            "A trial of `activity-detection`",
            f"{duration(result.seconds / TRIALS)}, {errors:.2f} errors",
            f"NumPy script, {rounds} rounds: {duration(other.seconds / TRIALS)}, "
            f"{np.mean(other.value):.2f} errors",
            f"{other.seconds / result.seconds:.1f}x",
            aim,
        )
    for name, trials, plain in (("tracking", 100, "fusion.track"), ("coupled", 20, "sensors.matrix")):
        scenario = csnet.Scenario.load(name, {"trials": trials})
        result, other = csnet.run(scenario, backend="local"), csnet.plan(scenario.updated({plain: None}))
        yield Row(
            f"The budget of `{name}`",
            f"{result.plan.budget:.4f}; {result.successes.sum()} of {trials} trials succeed",
            f"without `{plain}`: {other.budget:.4f}",
            f"{result.plan.budget / other.budget:.2f} of it",
        )
