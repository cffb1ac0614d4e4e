"""A group of simulated sensors in one window. It alone knows their true signals, to measure and to score."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csnet.model.model import Model, has_values
from csnet.results.totals import Totals
from csnet.simulation.recorded import Excerpt
from csnet.simulation.synthetic import Synthetic
from fusion.decoders.checking import checked
from fusion.reconstruction import Ending, Reconstruction, Status
from sensors import computing
from sensors.arrays import Floats, Mask, row_squares
from sensors.encoder import Encoder
from sensors.group import SensorGroup
from sensors.links import delivery
from sensors.links.changes import ChangeCoder
from sensors.links.coded import CodedLink
from sensors.links.hops import Hops
from sensors.links.lossy import LossyLink
from sensors.links.perfect import PerfectLink
from sensors.links.protocol import Link
from sensors.links.radio import Radio
from sensors.links.upload import upload
from sensors.measurements import Measurements
from sensors.messages import Belief, Evidence
from sensors.method import Method
from sensors.priors.mixture import GaussianMixture
from sensors.steps.vamp import VampStep
from sensors.streams import Purpose, Streams


@dataclass(frozen=True, eq=False)
class Job:
    """All that a group needs for a window. Arrays have one entry for each of its sensors."""

    encoder: Encoder
    prior: GaussianMixture
    source: Synthetic | Excerpt
    streams: Streams
    noise: Floats
    sensing_joules: Floats
    radio: Radio
    perfect: bool  # nothing can go wrong on any group's links
    is_lead: Mask
    keep: Mask  # whose signals and estimates to send back
    watch: bool  # score every round

    @property
    def hears_solo(self) -> bool:
        """On an imperfect link every group has messages in flight, so none can sit a round out."""
        return bool(self.is_lead.any()) or not self.perfect


class Report(NamedTuple):
    totals: Totals
    signals: Floats  # of the sensors that are kept
    estimates: Floats
    residual: Floats  # what the sensors themselves know of their errors
    expected_nmse: Floats
    history: dict[tuple[int, int], float]  # the group's squared error after each round and step that it took
    prior: GaussianMixture | None  # as it stood at the end, in a window that is watched
    status: Status


class SensorHost:
    def __init__(self, job: Job) -> None:
        self.job, encoder = job, job.encoder
        self.signals = job.source.draw(job.prior, job.streams, encoder.sensors)
        self.means, self.coefficients = encoder.analyse(self.signals, job.streams)
        self.hops = Hops(job.radio, job.streams)
        self.history: dict[tuple[int, int], float] = {}

    def start(self, method: Method) -> None:
        """Measure, and make ready to pass messages."""
        job, operator = self.job, self.job.encoder.matrices(self.job.streams)
        data = job.encoder.measurements(operator, self._noisy(operator.forward(self.coefficients)), job.noise)
        link = self._link(method, data)
        self.group = SensorGroup(
            data, job.prior, method, link, job.is_lead, self._watch if job.watch else None
        )

    def exchange(self, belief: Belief | None) -> Evidence:
        return self.group.exchange(belief)

    def finish(self, ending: Ending) -> Report:
        """Deliver the estimates. Of one that does not arrive, fusion knows nothing."""
        group, encoder, radio = self.group, self.job.encoder, self.job.radio
        found, heard = checked(Reconstruction.of(group, ending), group.data), ~group.link.close()
        signals, sizes = delivery.sent(
            group.state.posterior, group.data.groups, bool(radio.coded or radio.bits)
        )
        heard[heard] = upload(
            self.hops, np.flatnonzero(heard), sizes[heard] + 8 * self.means.shape[1], ending.rounds + 1
        )
        means, signals[~heard] = self.means * heard[:, None], 0.0
        steps = encoder.ensemble, encoder.counts, self.job.prior, group.method, group.state.progress.updates
        return self._report(encoder.synthesise(means, signals), found, ~heard, computing.iterating(*steps))

    def upload(self, model: Model) -> tuple[Ending, Report]:
        """Send packets over the link, and have the model decode those that arrive."""
        job, has_any, (senders, sizes) = self.job, has_values(self.signals), self.job.encoder.packet_sizes
        arrived = has_any[senders]
        arrived[arrived] = upload(self.hops, senders[arrived], sizes[arrived])
        heard = np.bincount(senders, arrived) > 0
        operator = job.encoder.silenced(heard).matrices(job.streams)
        values = self._noisy(operator.forward(self.coefficients))
        position, fates = job.streams.window * job.encoder.ensemble.shape[0], iter(arrived)
        payloads = [
            [part for part in own if next(fates)]
            for own in job.encoder.payloads(self.means, values, position)
        ]
        support = self.coefficients != 0 if model.decoder.needs_support else None
        estimates, found = model.receive(
            payloads, job.streams, operator, support, self._watch if job.watch else None
        )
        ending = Ending(found.status, found.rounds, None, found.support)
        return ending, self._report(estimates, found, has_any & ~heard, 0.0)

    def _link(self, method: Method, data: Measurements) -> Link:
        job, radio = self.job, self.job.radio
        if job.perfect:
            return PerfectLink(len(job.noise), self.hops)
        denoiser = method.denoiser(job.prior, data.groups)
        if radio.coded and denoiser.sends:
            fine = method.step is VampStep or not job.prior.sparse
            return CodedLink(
                self.hops, ChangeCoder(denoiser, job.prior, data.groups, radio.network_size, fine)
            )
        return LossyLink(self.hops)

    def _noisy(self, values: Floats) -> Floats:
        """Add each sensor's noise to its measurements, the mean's included."""
        encoder, stops, extra = self.job.encoder, np.cumsum(self.job.encoder.counts), self.means.shape[1]
        for k in np.flatnonzero(self.job.noise):
            m, random = encoder.counts[k], self.job.streams.of(Purpose.NOISE, encoder.sensors[k])
            noise = random.normal(0, self.job.noise[k] ** 0.5, m + extra)
            values[stops[k] - m : stops[k]] += noise[:m]
            if extra:
                self.means[k] += noise[m:]
        return values

    def _watch(self, when: tuple[int, int], estimates: Floats) -> None:
        self.history[when] = float(row_squares(estimates - self.coefficients).sum())

    def _report(
        self, estimates: Floats, found: Reconstruction, failed: Mask, iterating: Floats | float
    ) -> Report:
        job, encoder = self.job, self.job.encoder
        updates, diverged, residual, expected = (
            np.zeros(len(estimates)) if part is None else part * 1.0
            for part in (found.updates, found.diverged, found.residual, found.expected_nmse)
        )
        scores, operations = (
            job.source.score(self.signals, estimates),
            computing.measuring(encoder.ensemble, encoder.counts) + iterating,
        )
        spent = encoder.measurement_counts, self.hops, job.sensing_joules, operations, updates
        totals = Totals.of(scores, *spent, failed, diverged)
        kept = self.signals[job.keep], estimates[job.keep]
        prior = found.prior if job.watch else None
        return Report(totals, *kept, residual, expected, self.history, prior, found.status)
