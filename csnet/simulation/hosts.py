"""A group of simulated sensors in one window. It alone knows their true signals, to measure and to score."""

import numpy as np

from csnet.model.model import Model, Window
from csnet.model.windows import has_values
from csnet.results.totals import Totals
from csnet.simulation.jobs import Job, Report
from csnet.simulation.recorded import Excerpt
from csnet.simulation.scoring import Watcher
from fusion.decoders.checking import checked
from fusion.decoders.columns import ColumnDecoder
from fusion.reconstruction import Ending, Reconstruction
from sensors import computing
from sensors.arrays import Floats, Mask
from sensors.group import SensorGroup
from sensors.links import delivery
from sensors.links.changes import ChangeCoder
from sensors.links.coded import CodedLink
from sensors.links.hops import Hops
from sensors.links.lossy import LossyLink
from sensors.links.perfect import PerfectLink
from sensors.links.protocol import Link
from sensors.links.upload import upload
from sensors.measurements import Measurements
from sensors.messages import Belief, Evidence
from sensors.method import Method
from sensors.steps.vamp import VampStep
from sensors.streams import Purpose


class SensorHost:
    def __init__(self, job: Job) -> None:
        self.job, encoder = job, job.encoder
        self.signals = job.source.draw(job.prior, job.streams, encoder.sensors)
        self.means, self.coefficients = encoder.analyse(self.signals, job.streams)
        self.hops = Hops(job.radio, job.streams)
        self.watch = Watcher(job, self.coefficients)

    def start(self, method: Method) -> None:
        """Measure, and make ready to pass messages."""
        job, operator = self.job, self.job.encoder.matrices(self.job.streams)
        data = job.encoder.measurements(operator, self._noisy(operator.forward(self.coefficients)), job.noise)
        if job.encoder.records:
            data.bridged = (gaps := np.isnan(self.signals)).mean(axis=1)
            self.means = job.encoder.unbridged(self.means, data, job.prior, gaps & (not method.learn))
        link = self._link(method, data)
        self.group = SensorGroup(data, job.prior, method, link, job.is_lead, self.watch.wanted)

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
        gaps = encoder.gap_payloads(self.signals, self._position)
        came = self._carried(gaps, ending.rounds + 1)
        told = [sent == own for sent, own in zip(gaps, came, strict=True)]  # or else any sample may be a line
        missing = (np.isnan(self.signals).T | ~(heard & told)).T
        window = Window(encoder.synthesise(means, signals), missing, found)
        return self._report(window, ~heard, self._measuring + computing.iterating(*steps), group.method.learn)

    def upload(self, model: Model) -> tuple[Ending, Report]:
        """Send packets over the link, and have the model decode those that arrive."""
        job, has_any = self.job, has_values(self.signals)
        if coder := model.coder:
            assert isinstance(job.source, Excerpt)
            noise = (
                job.streams.of(Purpose.NOISE).standard_normal(self.signals.shape)
                * np.sqrt(job.noise)[:, None]
            )
            sent = coder.payloads(
                self.signals + noise, self._position, job.source.overlap, job.encoder.framing
            )
            window = model.receive(self._carried(sent), job.streams)
        else:
            window = self._measured(model, has_any)
        found, unheard = window.found, window.missing.reshape(len(has_any), -1).all(axis=1)
        operations = np.full(len(has_any), coder.operations) if coder else self._measuring
        support = (
            found.signals.any(axis=0) * 1.0 if isinstance(model.decoder, ColumnDecoder) else found.support
        )
        return Ending(found.status, found.rounds, None, support), self._report(
            window, has_any & unheard, operations, model.rounds.method.learn or not model.known
        )

    def _measured(self, model: Model, has_any: Mask) -> Window:
        """The packets' fates come first, so that the matrices which measure can also serve to decode."""
        job, encoder, (senders, sizes) = self.job, self.job.encoder, self.job.encoder.packet_sizes
        arrived = has_any[senders]
        arrived[arrived] = upload(self.hops, senders[arrived], sizes[arrived])
        operator = encoder.silenced(np.bincount(senders, arrived) > 0).matrices(job.streams)
        values, fates = self._noisy(operator.forward(self.coefficients)), iter(arrived)
        sent = encoder.payloads(self.signals, self.means, self.coefficients, values, self._position)
        gaps = self._carried(encoder.gap_payloads(self.signals, self._position))
        payloads = [
            [part for part in own if next(fates)] + told for own, told in zip(sent, gaps, strict=True)
        ]
        support = self.coefficients != 0 if model.decoder.needs_support else None
        return model.receive(payloads, job.streams, operator, support, self.watch.wanted)

    def _carried(self, payloads: list[list[bytes]], first_round: int = 0) -> list[list[bytes]]:
        """Those of each sensor's that arrive."""
        if not any(payloads):
            return payloads
        senders, sizes = np.transpose([(k, len(part)) for k, own in enumerate(payloads) for part in own])
        fates = iter(upload(self.hops, senders, sizes, first_round))
        return [[part for part in own if next(fates)] for own in payloads]

    @property
    def _position(self) -> int:
        job = self.job
        return job.streams.window * job.encoder.ensemble.shape[0] - getattr(job.source, "overlap", 0)

    @property
    def _measuring(self) -> Floats:
        return computing.measuring(self.job.encoder.ensemble, self.job.encoder.counts)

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
        parts = encoder.ensemble.parts
        for k in np.flatnonzero(self.job.noise):
            m, random = encoder.counts[k], self.job.streams.of(Purpose.NOISE, encoder.sensors[k])
            noise = random.normal(0, (self.job.noise[k] / parts) ** 0.5, parts * m + extra).view(values.dtype)
            values[stops[k] - m : stops[k]] += noise[:m]
            if extra:
                self.means[k] += noise[m:]
        return values

    def _report(self, window: Window, failed: Mask, operations: Floats, learns: bool) -> Report:
        job, encoder, (estimates, missing, found) = self.job, self.job.encoder, window
        updates, diverged, residual, expected = (
            np.zeros(len(estimates)) if part is None else part * 1.0
            for part in (found.updates, found.diverged, found.residual, found.expected_nmse)
        )
        spent = encoder.measurement_counts, self.hops, job.sensing_joules, operations, updates
        totals = Totals.of(job.source.score(self.signals, estimates), *spent, failed, diverged)
        if encoder.records:
            estimates = np.where(missing, np.nan, estimates)
        mse = np.full(len(estimates), np.nan) if found.expected_mse is None else found.expected_mse
        kept = encoder.sensors[job.keep], self.signals[job.keep], estimates[job.keep]
        learned, active = found.prior if job.watch and learns else None, self.coefficients.any(axis=0)
        return Report(
            encoder.sensors,
            totals,
            mse,
            residual,
            expected,
            *kept,
            self.watch.history,
            np.concatenate(self.watch.traces),
            found.first_solve,
            learned,
            found.status,
            active,
        )
