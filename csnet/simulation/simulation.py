"""A model with signals to try it on: the sensors' groups, and each one's job in a window."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from csnet.model.memory import working_bytes
from csnet.model.model import Model
from csnet.planning.planner import Planner
from csnet.results.plans import Plan
from csnet.scenario.schema import Scenario
from csnet.simulation.batches import BATCH_BYTES
from csnet.simulation.jobs import Job
from csnet.simulation.network import Network
from csnet.simulation.recorded import Recorded
from csnet.simulation.synthetic import Synthetic
from fusion.decoders.message_passing import CROWD, MessagePassing
from fusion.schedules import TypeTwo
from sensors.arrays import Floats, Ints, Mask
from sensors.encoder import Encoder
from sensors.links.radio import Radio
from sensors.priors.mixture import GaussianMixture
from sensors.steps.amp import AmpStep
from sensors.streams import Streams

Signals = Synthetic | Recorded

KEPT_VALUES, KEPT_SENSORS = 4_000_000, 64  # beyond either, only the first two sensors' signals are kept
LOCAL_COPIES = 4  # of each sensor's evidence, in a local step
ACCOUNTS = 2000  # bytes for each sensor of a network that is worked through in batches
MOST_ENTRIES = 1e12  # of one worker's matrices there: about an hour for each trial
MESSAGE_COPIES = 7  # of each sensor's evidence, on a link that treats each sensor's on its own


@dataclass(frozen=True, eq=False)
class Simulation:
    scenario: Scenario
    signals: Signals
    network: Network
    model: Model
    planner: Planner
    workers: int = 1
    keep_signals: bool = False
    keep_traces: bool = False
    # Of a recording, for its planning:
    rivals: tuple[str, ...] = ()  # matrices that may prove better than the model's
    growth: Floats | None = None  # of the measurements, as a saved prior has it
    notes: list[str] = field(default_factory=list)  # on the defaults that were taken

    def under(self, plan: Plan, planner: Planner) -> Simulation:
        prior = self.model.prior
        if plan.coupling and plan.coupling.blocks > 1:  # each block has a variance of its own
            prior = prior.cut(plan.coupling.edges(plan.n))
        model = replace(self.model, plan=plan, prior=prior, log_odds=planner.log_odds)
        return replace(self, model=model, planner=planner)

    def noted(self, notes: list[str]) -> Simulation:
        plan = self.model.plan
        return self.under(replace(plan, notes=plan.notes + notes), self.planner) if notes else self

    @property
    def window_seconds(self) -> float:
        """A picture is taken all at once."""
        shape = self.signals.shape
        return (self.model.sample_seconds or 1.0) * (shape[0] if len(shape) == 1 else 1)

    def sensing_joules(self, samples: Ints) -> Floats:
        """What each sensor uses in a window besides its radio, if it takes this many samples."""
        energy = self.scenario.energy
        return np.asarray(energy.idle_watts * self.window_seconds + energy.sample_joules * samples)

    @cached_property
    def sensing(self) -> Floats:
        counts, ensemble = self.model.counts, self.model.ensemble
        return self.sensing_joules(counts if ensemble.subsamples else np.full(len(counts), ensemble.size))

    @cached_property
    def groups(self) -> list[Ints]:
        """Of whole subtrees and about equal size. In a star, a lead that runs ahead is alone."""
        topology, sensors = self.network.radio.topology, np.arange(len(self.model.names))
        workers = 1 if self.scenario.uploads else self.workers
        sizes = np.bincount(topology.branch, minlength=len(sensors))
        group = ((np.cumsum(sizes) - sizes / 2) * workers // len(sensors))[topology.branch]
        if self.model.rounds.schedule is TypeTwo and workers > 1 and len(topology.levels) == 1:
            group[self.model.plan.lead] = -1
        return [sensors[group == index] for index in np.unique(group)]

    @cached_property
    def keep(self) -> Mask:
        """Whose signals and estimates the result holds."""
        count = len(self.model.names)
        small = count <= KEPT_SENSORS and count * self.model.plan.n * self.signals.windows <= KEPT_VALUES
        return np.arange(count) < (count if self.scenario.real or small or self.keep_signals else 2)

    def jobs(self, streams: Streams, radio: Radio, first: bool) -> list[Job]:
        """Only of the `first` trial are synthetic signals kept, and only its first window is watched."""
        plan, perfect = self.model.plan, self._perfect(radio)
        return [
            Job(
                encoder,
                prior,
                self.signals.source(streams.window, sensors),
                streams,
                plan.noise_variance[sensors],
                self.sensing[sensors],
                radio.of(sensors),
                perfect,
                is_lead=sensors == plan.lead,
                keep=self.keep[sensors] & (first or self.scenario.real),
                watch=first and not streams.window,
                trace=self.keep_traces,
                batch=self._batch if perfect else None,
            )
            for sensors, (encoder, prior) in zip(self.groups, self._parts, strict=True)
        ]

    def bytes_needed(self) -> list[float]:
        """For each group, at the greatest number of rounds."""
        model, message = self.model, self.message_bytes
        kept = 16.0 * model.ensemble.parts * model.plan.n * self.signals.windows * self.keep
        radio, local = self.network.radio, model.rounds.method.local_steps > 1 and not self.scenario.uploads
        copies = LOCAL_COPIES * local + (not self._perfect(radio)) * MESSAGE_COPIES * (1 + radio.coded)
        if self._batch and self._perfect(radio):
            return [
                (kept + ACCOUNTS)[sensors].sum() + 4 * max(BATCH_BYTES, self._each) for sensors in self.groups
            ]
        each = kept + copies * message
        return [
            working_bytes(model.decoder, model.rounds, *parts) + each[sensors].sum() + 6 * message
            for sensors, parts in zip(self.groups, self._parts, strict=True)
        ]

    @cached_property
    def _batch(self) -> int | None:
        """How many sensors to work on at once, where not on all."""
        model, drawn = self.model, isinstance(self.signals, Synthetic) and not self.signals.function
        entries = float(model.counts.sum()) * model.plan.n / self.workers
        if not drawn or self.scenario.uploads or len(model.names) < CROWD or entries > MOST_ENTRIES:
            return None
        return max(int(BATCH_BYTES / self._each), 1)

    @cached_property
    def _each(self) -> float:
        """The bytes of an average sensor."""
        model = self.model
        return sum(working_bytes(model.decoder, model.rounds, *part) for part in self._parts) / len(
            model.names
        )

    @cached_property
    def _parts(self) -> list[tuple[Encoder, GaussianMixture]]:
        """Of each group. Where rounds touch large Gaussian matrices only through products, they are lazy."""
        model, encoder = self.model, self.model.encoder
        by_products = isinstance(model.decoder, MessagePassing) and model.rounds.method.step is AmpStep
        if by_products and model.ensemble.lazy_pays(model.counts):
            encoder = replace(
                encoder, ensemble=replace(model.ensemble, lazy_rounds=model.rounds.method.most_steps)
            )
        return [(encoder.of(sensors), model.prior.of(sensors)) for sensors in self.groups]

    @property
    def message_bytes(self) -> float:
        prior = self.model.prior
        return float(8 * prior.weights.shape[1] * (1 + prior.rank) * prior.n)

    def _perfect(self, radio: Radio) -> bool:
        most = 1.1 * (self.message_bytes + 100) * (self.model.rounds.limit + 2)
        return self.scenario.uploads or radio.is_perfect(most)
