"""The planner beside direct quadrature, and a sweep on one core and on two."""

import math

import numpy as np
from scipy.integrate import dblquad

import csnet
from benchmarks.timing import Row, race


def by_quadrature(first=0.05, second=0.7, sparsity=0.1):
    """Equation (5.18) for K = 2: the energy, less that of the posterior mean."""

    def density(z, variance):
        return math.exp(-z * z / (2 * variance)) / math.sqrt(2 * math.pi * variance)

    def integrand(b, a):
        active = sparsity * density(a, 1 + first) * density(b, 1 + second)
        return (active * a / (1 + first)) ** 2 / (
            active + (1 - sparsity) * density(a, first) * density(b, second)
        )

    return sparsity - dblquad(integrand, -9, 9, -9, 9)[0]


def different(count):
    random = np.random.default_rng(0)
    sensors = {"noise_variance": 10 ** random.uniform(-5, -3, count), "cost": random.uniform(1, 3, count)}
    return csnet.Scenario(sensors=sensors, allocation={"mean_rate": 0.2})


def rows():
    small, large = different(1000), different(10_000)
    timed = race(
        {
            "small": lambda: csnet.plan(small),
            "large": lambda: csnet.plan(large),
            "quadrature": lambda: [by_quadrature() for _ in range(10)],
        },
        repeats=3,
    )
    ratio = timed["quadrature"].seconds / timed["small"].seconds
    other = f"10 evaluations of (5.18) by `dblquad`: {timed['quadrature']}"
    yield Row(
        "An optimal plan, 1,000 sensors that all differ", str(timed["small"]), other, f"{ratio:.1f}x", "1x"
    )
    growth = f"{timed['large'].seconds / timed['small'].seconds:.1f} times the time"
    yield Row(
        "The same for 10,000 sensors",
        str(timed["large"]),
        f"1,000 sensors: {timed['small']}",
        growth,
        "about 10",
    )

    scenario = {"trials": 40, "signal": {"n": 4000}, "sensors": {"noise_variance": 1e-4}}
    over = {"allocation.budget": np.linspace(0.36, 0.6, 8)}
    with csnet.session():
        timed = race(
            {count: lambda count=count: csnet.sweep(scenario, over, workers=count) for count in (2, 1)}, 7
        )
    ratio = timed[1].seconds / timed[2].seconds
    yield Row(
        "A sweep of 320 trials on Ray, two workers",
        str(timed[2]),
        f"one worker: {timed[1]}",
        f"{ratio:.2f}x",
        "1.7x",
    )
