"""Synthetic signals for a scenario."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csnet.planning.plans import Plan
from csnet.scenario.plugins import is_reference, resolve
from csnet.scenario.schema import Scenario
from csnet.scenario.sections import SUBSAMPLING
from csnet.scenario.sensors import sensor_count
from csnet.simulation.signals import Canvas, Signals, Source, Totals, Window
from sensors.arrays import Floats, Ints
from sensors.bases import Basis, Cosines
from sensors.denoisers.minimax import NEARLY, minimax, nearly_worst_amplitude
from sensors.errors import InputError
from sensors.operators.drawing import Design
from sensors.priors import BernoulliGaussian, GaussianMixture, Prior
from sensors.sources.synthetic import OwnSource, Synthetic
from sensors.streams import Streams


def own_prior(value: Any, sensors: int, n: int) -> GaussianMixture:
    """From a saved file, an object or `module:name`."""
    try:
        is_file = isinstance(value, str) and not is_reference(value)
        prior = GaussianMixture.load(value) if is_file else resolve(value, "signal.prior")
        if not isinstance(prior, Prior):
            raise InputError("should have a method mixture(sensors, n), as csnet.BernoulliGaussian has")
        return prior.mixture(sensors, n).mixture(sensors, n)
    except InputError as error:
        raise InputError(f"signal.prior: {str(error).removeprefix('signal.prior: ')}") from None


class SyntheticSignals:
    reserved, learn = 0, False

    def __init__(self, scenario: Scenario) -> None:
        signal, count = scenario.signal, sensor_count(scenario)
        if signal.prior in ("fitted", "learned"):
            raise InputError(
                f"signal.prior: {signal.prior!r} is for real input; here, set fusion.learn = true"
            )
        if signal.prior is not None:
            self.prior = own_prior(signal.prior, count, signal.n)
        else:
            sparsity = [block.sparsity for block in signal.blocks] if signal.blocks else signal.sparsity
            shares = [block.share for block in signal.blocks] if signal.blocks else None
            try:
                self.prior = BernoulliGaussian(sparsity, 1.0, signal.correlation, shares).mixture(
                    count, signal.n
                )
            except InputError as error:
                raise InputError(f"signal.{'blocks: ' if 'block' in str(error) else ''}{error}") from None
        self.source: Source = Synthetic(signal.amplitudes, signal.private_sparsity, signal.drift)
        if signal.source is not None:
            if not callable(function := resolve(signal.source, "signal.source")):
                raise InputError("signal.source: should be a function of (random, count, n)")
            self.source = OwnSource(function, count)
        self.planning_prior = self.prior
        self.worst_case = signal.amplitudes == "three-point"
        self.names, self.windows = [str(k + 1) for k in range(count)], signal.windows
        self.energy, self.sample_seconds = self.prior.energy, signal.sample_seconds or 1.0
        self.shape: tuple[int, ...] = (signal.n,)
        # Samples of the non-zeros themselves would miss most of them, so these are taken to be frequencies.
        subsampled = isinstance(scenario.sensors.matrix, str) and scenario.sensors.matrix in SUBSAMPLING
        self.basis: Basis | None = Cosines(self.shape) if subsampled else None
        self.notes: list[str] = []

    def prior_for(self, plan: Plan) -> GaussianMixture:
        """Three-point amplitudes are set against the noise at which soft thresholding will end."""
        if not self.worst_case:
            return self.prior
        prior = self.prior.uncorrelated()
        needed = prior.shares @ [minimax(chance)[0] for chance in prior.sparsity.tolist()]
        if plan.rates.min() <= needed or not plan.noise_variance.all() or not plan.column_power.all():
            raise InputError(
                "signal.amplitudes: 'three-point' needs noise, power in every block and rates above "
                f"{needed:.4g}"
            )
        noise = plan.noise_variance / (1 - NEARLY * needed / plan.rates) / plan.power
        sizes = np.square([nearly_worst_amplitude(chance) for chance in prior.sparsity.tolist()])
        return replace(prior, variances=np.outer(noise, sizes / plan.column_power)[..., None])

    def held_out(self) -> Iterator[Signals]:
        return iter(())

    def canvas(self, kept: int) -> Canvas:
        return Canvas(*np.empty((2, kept, self.windows * self.prior.n)))

    def window(self, streams: Streams, plan: Plan, design: Design) -> Window:
        return SyntheticWindow(self.source, streams.window * plan.n, plan.n)


@dataclass(frozen=True, eq=False)
class SyntheticWindow:
    generator: Source
    start: int
    n: int

    def source(self, sensors: Ints) -> Source:
        return self.generator

    def score(self, totals: Totals, signals: Floats, estimates: Floats, canvas: Canvas | None) -> Totals:
        if canvas:
            span = slice(self.start, self.start + self.n)
            canvas.signals[:, span], canvas.estimates[:, span] = signals, estimates
        return totals | {"samples": np.full(len(totals["error"]), float(self.n))}
