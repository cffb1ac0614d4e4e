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
    yield from detection()
    yield from budgets()


def detection():
    scenario, results = csnet.Scenario.load("activity-detection", {"trials": TRIALS}), {}
    with csnet.session():
        for where, backend in (("on Ray", "ray"), ("in process", "local")):
            runs = (csnet.run(scenario, backend=backend) for _ in range(3))
            results[where] = result = sorted(runs, key=lambda run: run.seconds)[1]
    prior, activity = result.prior, scenario.signal.sparsity
    setting = (
        prior.variances[:, 0] * prior.gains,
        result.plan.measurements[0],
        scenario.sensors.noise_variance,
    )
    errors = prior.n * (activity * result.missed_detection + (1 - activity) * result.false_alarm)
    scripts = race(
        {r: lambda r=r: [script(*setting, activity, s, r) for s in range(TRIALS)] for r in (30, 10)}, 1
    )
    for where, rounds, aim in (
        ("on Ray", 30, "3x, with no more errors"),
        ("in process", 30, ""),
        ("on Ray", 10, ""),
    ):
        ours, other = results[where].seconds, scripts[rounds]
        yield Row(
            f"A trial of `activity-detection` {where}",
            f"{duration(ours / TRIALS)}, {errors:.2f} errors",
            f"NumPy script, {rounds} rounds: {duration(other.seconds / TRIALS)}, "
            f"{np.mean(other.value):.2f} errors",
            f"{other.seconds / ours:.1f}x",
            aim,
        )


def budgets():
    for name, trials, plain in (("tracking", 100, "fusion.track"), ("coupled", 20, "sensors.matrix")):
        scenario = csnet.Scenario.load(name, {"trials": trials})
        result, other = csnet.run(scenario, backend="local"), csnet.plan(scenario.updated({plain: None}))
        yield Row(
            f"The budget of `{name}`",
            f"{result.plan.budget:.4f}; {result.successes.sum()} of {trials} trials succeed",
            f"without `{plain}`: {other.budget:.4f}",
            f"{result.plan.budget / other.budget:.2f} of it",
        )
