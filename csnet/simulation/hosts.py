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
from sensors.arrays import Floats, Mask, row_squares
from sensors.encoder import Encoder
from sensors.group import SensorGroup
from sensors.links.lossy import LossyLink
from sensors.links.perfect import PerfectLink
from sensors.links.protocol import Traffic
from sensors.links.radio import Hops, Radio
from sensors.links.upload import upload
from sensors.messages import Belief, Evidence
from sensors.method import Method
from sensors.priors.mixture import GaussianMixture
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
    history: dict[int, float]  # the group's squared error after each round that it heard of
    prior: GaussianMixture | None  # as it stood at the end, in a window that is watched
    status: Status


class SensorHost:
    def __init__(self, job: Job) -> None:
        self.job, encoder = job, job.encoder
        self.signals = job.source.draw(job.prior, job.streams, encoder.sensors)
        self.means, self.coefficients = encoder.analyse(self.signals, job.streams)
        self.history: dict[int, float] = {}

    def start(self, method: Method) -> None:
        """Measure, and make ready to pass messages."""
        job, operator = self.job, self.job.encoder.matrices(self.job.streams)
        data = job.encoder.measurements(operator, self._noisy(operator.forward(self.coefficients)), job.noise)
        link = PerfectLink(len(job.noise)) if job.perfect else LossyLink(self._hops())
        self.group = SensorGroup(data, job.prior, method, link, job.is_lead)

    def exchange(self, belief: Belief | None) -> Evidence:
        evidence = self.group.exchange(belief)
        self._watch(self.group.state.posterior.mean, belief.round if belief else 0)
        return evidence

    def finish(self, ending: Ending) -> Report:
        found = checked(Reconstruction.of(self.group, ending), self.group.data)
        traffic = self.group.link.traffic()
        # The mean goes with a sensor's estimate, so it is lost with a sensor that was never heard.
        means = self.means * (~traffic.failed | (self.group.state.progress.updates > 0))[:, None]
        return self._report(self.job.encoder.synthesise(means, found.signals), found, traffic)

    def upload(self, model: Model) -> tuple[Ending, Report]:
        """Send packets over the link, and have the model decode those that arrive."""
        job, sent = self.job, has_values(self.signals)
        traffic = upload(self._hops(), job.encoder.sizes * sent)
        heard = sent & ~traffic.failed
        operator = job.encoder.silenced(heard).matrices(job.streams)
        values = self._noisy(operator.forward(self.coefficients))
        position = job.streams.window * job.encoder.ensemble.shape[0]
        payloads = job.encoder.payloads(self.means, values, position)
        estimates, found = model.receive(
            [payload if arrived else None for payload, arrived in zip(payloads, heard, strict=True)],
            job.streams,
            operator,
            self.coefficients != 0 if model.decoder.needs_support else None,
            lambda estimate: self._watch(estimate, len(self.history)),
        )
        ending = Ending(found.status, found.rounds, None, found.support)
        return ending, self._report(estimates, found, traffic)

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

    def _hops(self) -> Hops:
        return Hops(self.job.radio, self.job.streams)

    def _watch(self, estimates: Floats, round: int) -> None:
        if self.job.watch:
            self.history[round] = float(row_squares(estimates - self.coefficients).sum())

    def _report(self, estimates: Floats, found: Reconstruction, traffic: Traffic) -> Report:
        job, encoder = self.job, self.job.encoder
        updates, diverged, residual, expected = (
            np.zeros(len(estimates)) if part is None else part * 1.0
            for part in (found.updates, found.diverged, found.residual, found.expected_nmse)
        )
        joules = job.sensing_joules, job.radio.joules(traffic.bytes_sent, traffic.bytes_received)
        scores = job.source.score(self.signals, estimates)
        totals = Totals.of(scores, encoder.measurement_counts, updates, traffic, *joules, diverged)
        kept = self.signals[job.keep], estimates[job.keep]
        prior = found.prior if job.watch else None
        return Report(totals, *kept, residual, expected, self.history, prior, found.status)
