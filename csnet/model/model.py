"""The model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csnet.model.decoded import Decoded, sorted_out
from csnet.model.files import FORMAT, arrays_of, parts_of
from csnet.model.memory import available_memory, check_memory, working_bytes
from csnet.model.stream import complete
from csnet.model.windows import has_values, spans
from csnet.reading.inputs import read_named
from csnet.reading.recording import MAX_VALUES, Recording, Wishes, listed
from csnet.results.plans import Plan
from csnet.scenario.plugins import has_name
from csnet.scenario.sections import Fusion
from fusion.centre import Rounds
from fusion.decoders.base import Decoder, Received
from fusion.decoders.message_passing import Joint, MessagePassing
from fusion.reconstruction import Reconstruction
from fusion.recordings.profile import Profile
from sensors.archives import read_archive, write_archive
from sensors.arrays import Floats, Ints, Mask, whole
from sensors.coders.coders import Coder
from sensors.encoder import Encoder, reserved
from sensors.errors import InputError
from sensors.frames import is_frame
from sensors.gaps import without_gaps
from sensors.group import Watch
from sensors.operators.base import Operator
from sensors.operators.ensemble import Ensemble
from sensors.packets import FIELDS, FULL_BITS, GAPPED, Header, Packet
from sensors.priors.mixture import GaussianMixture
from sensors.streams import Streams

__all__ = ["Model", "Packet"]

PER_PARAMETER = 2  # measurements, from which a learned prior tells its error within about a factor of two


class Window(NamedTuple):
    """What fusion makes of one window's packets."""

    samples: Floats
    missing: Mask  # where those mean nothing
    found: Reconstruction


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that nodes and fusion agree on beforehand. `csnet.fit` makes one, and nothing changes it.

    Attributes:
        plan: each sensor's name, measurements and power, with the predicted error.
        prior: on a window's coefficients.
        known: whether that describes the signals; otherwise each window learns its own from there.
        ensemble: the recipe of the matrices, with the basis and the shape of a window.
        seed: of the matrices.
        offsets: (sensors, 1), each one's usual level; (sensors, 0) for synthetic signals, which send no mean.
        bits: the scenario's `link.bits`. Those of each sensor's packets are the plan's.
        payload: the most bytes in a packet, if the radio has a limit.
        sample_seconds: the time between samples, if it is known.
        fusion: the decoder and its settings, as the scenario gives them.
        profile: what training showed of a recording's sensors.
        coder: what the nodes run in place of a matrix, if they compress.
        reading: the scenario's keys on how to read a file, which hold for `encode` too.
        identity: ties packets to this model.
    """

    plan: Plan
    prior: GaussianMixture
    known: bool
    ensemble: Ensemble
    seed: int
    offsets: Floats
    bits: int | str | None
    payload: int | None
    sample_seconds: float | None
    fusion: Fusion
    profile: Profile | None = None
    coder: Coder | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    identity: int = 0
    loaded: Decoder | None = None  # the decoder, where a user's module has been loaded already
    log_odds: Floats | None = None  # in a simulation that tracks: what fusion knows of the next window

    def encode(self, values: Any, start: int = 0) -> list[Packet]:
        """The packets that the sensors would send of these samples: one or more for each sensor and window.

        Args:
            values: an array (sensors, samples), a DataFrame or a file. Named sensors are matched by name.
                Fusion is told of gaps, and a window with no value is not sent.
            start: the place of the first sample in the stream, where a stream is encoded piece by piece.
        """
        samples, (length, *_) = self.read(values).values, self.ensemble.shape
        start = whole(start, "start", 0, 2 ** FIELDS[2] - samples.shape[1])
        check_memory([2 * self.ensemble.bytes_needed(self.counts, self.plan.n)], [available_memory()])
        packets = []
        for first, new in spans(0, samples.shape[1], length):
            window = samples[:, first : first + length]
            payloads = self._payloads(window, start + first, new - first)
            packets += [
                Packet(self.names[k], part)
                for k in np.flatnonzero(has_values(window))
                for part in payloads[k]
            ]
        return packets

    def read(self, values: Any) -> Recording:
        """What `encode` makes of its input: `.values`, and `.notes` on what was decided."""
        if isinstance(values, Recording):
            return values
        return read_named(
            values, self.names, self.ensemble.shape, self.sample_seconds, Wishes(**self.reading)
        )

    def decode(self, packets: Iterable[Packet], start: int = 0) -> Decoded:
        """The signals, from sample `start` to the end of the last window that has a packet.

        Packets may come in any order, with repeats and gaps. Those that are truncated, or from another model,
        are named in the notes and left out.
        """
        start, (length, *rest) = whole(start, "start", 0), self.ensemble.shape
        windows, notes = sorted_out(packets, self.names, self.encoder, bool(self.coder), start)
        shape = len(self.names), max(windows, default=start - length) + length - start, *rest
        if np.prod(shape, dtype=float) > MAX_VALUES:
            raise InputError(
                f"the packets lie between samples {min(windows):,} and {max(windows) + length:,}, which from "
                f"{start:,} is over the limit of {MAX_VALUES:,} values; give a later start, or fewer packets"
            )
        check_memory(
            [working_bytes(self.decoder, self.rounds, self.encoder, self.prior)], [available_memory()]
        )
        kept, unsettled = np.full((2, *shape), np.nan), []
        for position, payloads in windows.items():
            samples, missing, found = self.receive(
                [payloads.get(k, []) for k in range(shape[0])], self._streams(position)
            )
            std = self.deviations(found.expected_mse, samples)
            new = np.stack([samples, np.full(samples.T.shape, std).T])
            span = kept[:, :, position - start : position - start + length]
            np.copyto(
                span, new, where=np.isnan(span[0]) & ~missing
            )  # where windows overlap, the first stands
            if found.status != "converged":
                unsettled.append(f"the window at sample {position:,} ({found.status})")
        filled, more = complete(self.plan, self.profile, kept[0], kept[1], start, self.decoder.predicted)
        notes += [f"Did not converge: {listed(unsettled)}."] if unsettled else []
        return Decoded(self.names, kept[0], kept[1], filled, start, self.sample_seconds, notes + more)

    def receive(
        self,
        payloads: Sequence[Sequence[bytes]],
        streams: Streams,
        operator: Operator | None = None,
        support: Mask | None = None,
        watch: Watch | None = None,
    ) -> Window:
        """One window, from those of each sensor's payloads that have come.

        A simulator may hand over the `operator`, to spare drawing it again.
        """
        framing = self.encoder.framing
        if self.coder:
            samples, mse, missing = self.coder.unpack(payloads, framing)
            mse += self.plan.noise_variance
            return Window(samples, missing, Reconstruction(samples, "converged", 0, expected_mse=mse))
        values = [[payload for payload in own if not is_frame(payload)] for own in payloads]
        encoder = self.encoder.silenced(heard := np.array([bool(own) for own in values]))
        means, data = encoder.unpack(values, operator or encoder.matrices(streams), self.plan.noise_variance)
        missing = np.full((*self.ensemble.shape[::-1], len(heard)), ~heard).T
        for k in (k for k, own in enumerate(values) if own and Header.of(own[0]).version == GAPPED):
            gaps, _, told = framing.message(k, list(filter(is_frame, payloads[k])))
            missing[k] = gaps | (not told)  # any of it may then be a straight line
        if encoder.records:  # a gap that all have is bridged alike by all, and they still foretell each other
            data.bridged = (missing & ~missing.all(axis=0)).mean(axis=1) * heard
            means = encoder.unbridged(means, data, self.prior, missing & self.known)
        received = Received(
            data, self.prior, self.known, self._target, self.log_odds, support, watch, self.profile
        )
        found = self.decoder.decode(received)
        if (
            found.expected_mse is None and encoder.records
        ):  # it errs by its distance from the posterior mean too
            best = Joint().decode(replace(received, watch=None))
            found = replace(
                found,
                expected_mse=np.square(found.signals - best.signals).mean(axis=1)
                + np.asarray(best.expected_mse),
            )
        return Window(encoder.synthesise(means, found.signals), missing, found)

    def deviations(self, expected_mse: Floats | None, estimates: Floats) -> Floats:
        """Of each sensor's samples in a window, from what a decoder expects of its coefficients."""
        if expected_mse is None or not self.ensemble.orthonormal:
            return np.full(len(self.names), np.nan)
        if self.plan.unforeseen is not None:
            expected_mse = expected_mse + self.plan.unforeseen * without_gaps(estimates).var(axis=1)
        return np.where(self.overfitted, np.nan, np.sqrt(expected_mse))

    @cached_property
    def overfitted(self) -> Mask:
        """The sensors that learn their prior from so few measurements that it hides most of their error."""
        learns = not self.coder and (not self.known or self.rounds.method.learn)
        return self.counts < learns * PER_PARAMETER * self.prior.weights.size * (1 + self.prior.rank)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write a NumPy .npz file under exactly this name, for `csnet.load`."""
        if not isinstance(self.ensemble.kind, str | np.ndarray):
            raise InputError(
                "sensors.matrix: a model is saved with a named matrix or an array, not with code"
            )
        for key in ("decoder", "denoiser"):
            if not has_name(getattr(self.fusion, key)):
                raise InputError(
                    f"fusion.{key}: is saved by its name; make it a function of a module, or give module:name"
                )
        write_archive(path, overwrite, **arrays_of(self))

    @classmethod
    def load(cls, path: str | Path) -> Model:
        """The model that was saved to this file."""
        with read_archive(path, "a model", FORMAT) as stored:
            return cls(**parts_of(stored))

    def sealed(self) -> Model:
        """With an identity that follows from its contents."""
        digest = sha256()
        for name, part in sorted(arrays_of(self).items()):
            digest.update(name.encode() + np.asarray(part).tobytes())
        return replace(self, identity=int.from_bytes(digest.digest()[:8]))

    @property
    def names(self) -> list[str]:
        """Of the sensors."""
        return self.plan.names

    @property
    def counts(self) -> Ints:
        """The rows of each sensor's matrix. Unless it subsamples, one more measurement is of its mean."""
        return self.plan.measurements - reserved(self.ensemble, self.offsets)

    @cached_property
    def encoder(self) -> Encoder:
        plan, edges = self.plan, self.prior.edges
        shared = (
            replace(self.ensemble, chosen=plan.chosen, coupling=plan.coupling),
            edges,
            np.resize(plan.column_power, len(edges) - 1),
            self.payload,
        )
        bits = np.full(len(plan.names), FULL_BITS) if plan.bits is None else plan.bits
        return Encoder(
            *shared, self.identity, np.arange(len(plan.names)), self.counts, bits, plan.power, self.offsets
        )

    @property
    def packet_sizes(self) -> tuple[Ints, Ints]:
        """The senders and the bytes of a usual window's packets."""
        if self.coder:
            return np.arange(len(self.names)), np.maximum(np.rint(self.coder.traffic), 1).astype(np.int64)
        return self.encoder.packet_sizes

    @cached_property
    def decoder(self) -> Decoder:
        return self.loaded or self.fusion.made()

    @cached_property
    def rounds(self) -> Rounds:
        """The decoder's over a link or, if it has none, those in which it would learn what it needs."""
        decoder = self.decoder if isinstance(self.decoder, MessagePassing) else Joint()
        network = self.prior, self.known, self.counts, self.encoder.ensemble, self._target
        return decoder.rounds(
            *network, self.bits if isinstance(self.bits, int) else None, self.log_odds, linked=True
        )

    def __repr__(self) -> str:
        window = " x ".join(map(str, self.ensemble.shape))
        cost = "about" if self.coder else f"{self.plan.measurements.sum():,} measurements, and"
        return (
            f"A model for {listed(self.names)}. A window of {window} samples "
            f"takes {cost} {self.packet_sizes[1].sum():,} bytes."
        )

    @property
    def _target(self) -> float:
        return 0.0 if self.plan.target is None else float(self.plan.target[self.plan.lead])

    def _streams(self, position: int) -> Streams:
        return Streams(self.seed, 0, -(-position // self.ensemble.shape[0]))

    def _payloads(self, window: Floats, position: int, overlap: int) -> list[list[bytes]]:
        encoder, streams = self.encoder, self._streams(position)
        if self.coder:
            return self.coder.payloads(window, position, overlap, encoder.framing)
        means, coefficients = encoder.analyse(window, streams)
        measured = encoder.matrices(streams, np.float64).forward(coefficients)
        parts = (
            encoder.payloads(window, means, coefficients, measured, position),
            encoder.gap_payloads(window, position),
        )
        return [values + gaps for values, gaps in zip(*parts, strict=True)]
