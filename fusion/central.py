"""Decoding where the fusion centre holds every sensor's matrix and measurements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fusion.centre import Status, fuse, worst
from fusion.decoders.registry import decode
from fusion.decoders.task import Options, Statistics, Task
from fusion.methods import centre_for
from sensors.arrays import Floats, Ints, Mask
from sensors.compiled import serial_blas
from sensors.group import SensorGroup
from sensors.links.perfect import PerfectLink
from sensors.messages import Belief, Evidence
from sensors.method import Method
from sensors.priors import GaussianMixture
from sensors.steps.protocol import Acquisition


@dataclass(frozen=True, eq=False)
class Reconstruction:
    signals: Floats  # (sensors, n)
    status: Status  # how the iteration ended, not that the answer is good
    rounds: int
    # From the decoders that run in rounds:
    prior: GaussianMixture | None = None  # as given, or as learned
    noise_variance: Floats | None = None  # for each sensor, likewise
    support: Floats | None = None  # (n,): the probability that each position is non-zero
    updates: Ints | None = None  # for each sensor
    residual: Floats | None = None  # the mean square of each sensor's last residual
    expected_nmse: Floats | None = None  # each sensor's own estimate of its error


def in_rounds(
    data: Acquisition,
    prior: GaussianMixture,
    method: Method,
    schedule: str = "type1",
    watch: Callable[[Floats], None] | None = None,
) -> Reconstruction:
    is_lead = np.arange(len(data.counts)) == data.counts.argmax()
    with serial_blas():
        group = SensorGroup(data, prior, method, PerfectLink(len(is_lead)), is_lead)
        centre = centre_for(method, schedule, prior.weights, data.cells)

        def exchange(belief: Belief | None) -> list[Evidence]:
            evidence = group.exchange(belief)
            if watch:
                watch(group.estimate)
            return [evidence]

        ending = fuse(exchange, *centre, method.max_rounds)
    status = worst([ending.status, "diverged" if group.diverged.any() else "converged"])
    noise = group.step.noise(group.variance) * group.running if data.noise is None else data.noise
    learned = replace(group.prior, weights=prior.weights if ending.weights is None else ending.weights)
    return Reconstruction(
        group.estimate,
        status,
        ending.rounds,
        learned,
        noise,
        ending.support,
        group.link.traffic().updates,
        group.step.variance,
        group.expected_nmse,
    )


def at_once(
    decoder: str,
    matrices: Sequence[Floats],
    measurements: Sequence[Floats],
    options: Options,
    known: Statistics | None,
    joint: Callable[[], Reconstruction],
    support: Mask | None = None,
) -> Reconstruction:
    """With a decoder that has no rounds. It calls on `joint` for what is not `known`, if it needs that."""
    joint = cache(joint)

    def statistics() -> Statistics:
        if known:
            return known
        prior, noise = joint().prior, joint().noise_variance
        assert prior is not None and noise is not None
        return Statistics(prior, noise)

    task = Task(matrices, measurements, statistics, lambda: np.asarray(joint().support), options, support)
    decoded = decode(decoder, task)
    return Reconstruction(decoded.signals, decoded.status, decoded.rounds)
