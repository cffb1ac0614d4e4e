"""From nodes' windows of samples to what they measure and send, and the way back for the fusion centre."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sensors.arrays import Floats, Ints, Mask, edges_of, row_squares
from sensors.frames import Framing
from sensors.gaps import unbridge, without_gaps
from sensors.likelihoods import NOISE_FLOOR, Gaussian
from sensors.measurements import Measurements
from sensors.operators.base import Operator
from sensors.operators.ensemble import Ensemble
from sensors.operators.generator import key_of
from sensors.operators.rows import KeptRows
from sensors.packets import (
    COARSE_BITS,
    GAPPED,
    MOST_PLANNED_BITS,
    VERSION,
    Header,
    index_of,
    pack,
    packet_sizes,
    part_counts,
    unpack,
)
from sensors.priors.mixture import GaussianMixture
from sensors.quantiser import Quantised
from sensors.streams import Streams


@dataclass(frozen=True, eq=False)
class Encoder:
    """Of some of a network's sensors. Arrays have a row for each.

    A sensor with an offset measures its window's mean apart, and the rest in the ensemble's basis.
    One without takes its samples to be the coefficients.
    """

    ensemble: Ensemble
    edges: Ints  # of the bands
    column_power: Floats  # of each band
    payload: int | None  # the most bytes in a packet
    identity: int  # of the model, from which packets get their tags
    sensors: Ints  # their places in the network
    counts: Ints  # the rows of their matrices
    bits: Ints
    power: Floats
    offsets: Floats  # (sensors, 1), or (sensors, 0) for none

    def of(self, sensors: Ints) -> Encoder:
        parts = {
            name: getattr(self, name)[sensors] for name in ("sensors", "counts", "bits", "power", "offsets")
        }
        return replace(self, **parts)

    @property
    def measurement_counts(self) -> Ints:
        return self.counts + reserved(self.ensemble, self.offsets)

    @property
    def sent(self) -> Ints:
        """The real numbers in each sensor's measurements."""
        return self.counts * self.ensemble.parts

    @cached_property
    def parts(self) -> Ints:
        """The packets of each sensor's window."""
        return part_counts(self.sent, self.bits, bool(self.offsets.size), self.payload)

    @cached_property
    def packet_sizes(self) -> tuple[Ints, Ints]:
        """Each of a window's packets' sensor, and its bytes."""
        return packet_sizes(self.sent, self.bits, bool(self.offsets.size), self.payload)

    def matrices(self, streams: Streams, dtype: type = np.float32) -> Operator:
        power = np.outer(self.power, self.column_power)
        return self.ensemble.draw(streams, self.sensors, self.counts, power, self.edges, dtype)

    def silenced(self, heard: Mask) -> Encoder:
        """A sensor that is not heard tells fusion as much as one of zero power does."""
        return replace(self, power=self.power * heard)

    def measurements(self, operator: Operator, values: Floats, noise: Floats) -> Measurements:
        likelihood, power = Gaussian(values, operator.starts, noise), np.outer(self.power, self.column_power)
        return Measurements(self.ensemble, operator, likelihood, self.edges, power)

    def analyse(self, samples: Floats, streams: Streams) -> tuple[Floats, Floats]:
        """The measurements of the means, shaped like `offsets`, and the coefficients that matrices meet."""
        ensemble = self.ensemble
        if not (self.offsets.size and ensemble.basis):
            return self.offsets, samples
        rows = without_gaps(samples.reshape(len(samples), -1) - self.offsets)
        means = rows.mean(axis=1, keepdims=True)
        for k in range(len(rows)) if ensemble.subsamples else ():  # it knows only the samples that it takes
            means[k] = rows[k, ensemble.times(streams, int(self.sensors[k]), int(self.counts[k]))].mean()
        return means * self._mean_gains(), ensemble.basis.analyse((rows - means).reshape(samples.shape))

    def synthesise(self, means: Floats, coefficients: Floats) -> Floats:
        """The inverse of `analyse`."""
        if not (self.offsets.size and self.ensemble.basis):
            return coefficients
        levels = self.offsets + means / np.where(self.power[:, None] > 0, self._mean_gains(), np.inf)
        return np.asarray((self.ensemble.basis.synthesise(coefficients).T + levels[:, 0]).T)

    def tag(self, sensor: int, position: int) -> int:
        return int(key_of(self.identity, sensor, position)) >> 48

    @property
    def framing(self) -> Framing:
        return Framing(self.identity, self.ensemble.shape[0], self.payload)

    def payloads(
        self, samples: Floats, means: Floats, coefficients: Floats, values: Floats, position: int
    ) -> list[list[bytes]]:
        """Each sensor's, for a window that begins at this sample. `values` holds all sensors' in a row."""
        versions = (
            np.where(np.isnan(samples).any(axis=1), GAPPED, VERSION).tolist()
            if self.records
            else [VERSION] * len(means)
        )
        each, chosen = np.split(values.view(float), edges_of(self.sent)[1:-1]), self.ensemble.chosen
        rests: Any = [None] * len(each)
        weights: Any = [None] * len(each)
        if chosen is not None:
            rests = np.sqrt(row_squares(coefficients * ~chosen[self.sensors]))
            power = np.where(self.column_power > 0, self.column_power, np.inf).repeat(np.diff(self.edges))
            weights = [1 / power[own] for own in chosen[self.sensors]]
        rows = zip(
            means, each, self.bits.tolist(), self.parts.tolist(), rests, weights, versions, strict=True
        )
        return [
            pack(self.tag(sensor, position), position, *row)
            for sensor, row in zip(self.sensors.tolist(), rows, strict=True)
        ]

    @property
    def records(self) -> bool:
        """Whether the samples are a recording's, and not a picture or a synthetic signal."""
        return bool(self.offsets.size) and len(self.ensemble.shape) == 1

    def gap_payloads(self, samples: Floats, position: int) -> list[list[bytes]]:
        """Fusion is told of gaps, lest it take the straight lines across them for the signal."""
        gaps, payloads = np.isnan(samples), list[list[bytes]]([[]] * len(samples))
        for k in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)) if self.records else ():
            payloads[k] = self.framing.packets(int(self.sensors[k]), position, gaps[k])
        return payloads

    def unpack(
        self, payloads: Sequence[Sequence[bytes]], operator: Operator, noise: Floats
    ) -> tuple[Floats, Measurements]:
        """The inverse of `payloads`, from any of them. A sensor with none has measured zeros."""
        starts, means, selects = edges_of(self.sent), np.zeros(self.offsets.shape), self.ensemble.selects
        steps, rests = np.zeros((2, len(payloads)))
        values, kept = np.zeros(starts[-1]), np.repeat([not own for own in payloads], self.sent)
        for k, own in enumerate(payloads):
            for payload in own:
                parts, bits = int(self.parts[k]), int(self.bits[k])
                rows = np.arange(starts[k] + index_of(payload, parts), starts[k + 1], parts)
                found = unpack(payload, len(rows), bits, bool(means.size), parts, selects)
                means[k], values[rows], steps[k], rests[k] = found
                kept[rows] = True
        if not self.ensemble.real:
            values, kept = values.view(complex), kept[::2] & kept[1::2]
        operator = operator if kept.all() else KeptRows(operator, kept)
        likelihood = Gaussian(values[kept], operator.starts, noise)
        if selects or self.bits.min() > MOST_PLANNED_BITS:
            added = np.square(steps) / 12 * (np.square(steps) > NOISE_FLOOR * likelihood.mean_square)
            likelihood = replace(likelihood, noise=noise + added)
        else:
            likelihood = self._quantised(
                likelihood, steps, [bool(own) and Header.of(own[0]).version == 1 for own in payloads]
            )
        power = np.outer(self.power * likelihood.counts / self.counts, self.column_power)
        data = Measurements(self.ensemble, operator, likelihood, self.edges, power)
        data.unsent = np.square(rests) if selects else None
        return means, data

    def unbridged(self, means: Floats, data: Measurements, prior: GaussianMixture, gaps: Mask) -> Floats:
        """The means without the error of the lines across these gaps, which also leaves the `data`."""
        gaps = gaps & ((self.bits > COARSE_BITS) & (self.power > 0))[:, None]
        if not (gaps.any() and self.ensemble.orthonormal):
            return means
        return means - unbridge(data, prior, gaps)[:, None] * self._mean_gains()

    def _quantised(self, middles: Gaussian, steps: Floats, at_the_peak: list[bool]) -> Quantised:
        """With one bit, the middles are the mean magnitude; in version 1, half of the peak."""
        outer = np.where(self.bits > COARSE_BITS, np.inf, steps * (2.0 ** (self.bits - 1) - 1))  # is open
        half, top = (np.repeat(part, middles.counts) for part in (steps / 2, outer))
        values, magnitude = middles.values, np.where(at_the_peak, 2 / np.log(2 * self.counts + 1), np.pi / 2)
        low, high = (
            np.where(values < -top, -np.inf, values - half),
            np.where(values > top, np.inf, values + half),
        )
        guess = middles.mean_square * np.where(self.bits == 1, magnitude, 1.0)
        return Quantised.of(low, high, middles.starts, middles.noise, guess)

    def _mean_gains(self) -> Floats:
        """The mean's row has the norm of the matrix's others, or averages those of a subsampling one."""
        n, power = self.ensemble.size, self.power * (self.column_power[1] if self.ensemble.selects else 1)
        return np.asarray(np.sqrt(n * power * (1 if self.ensemble.subsamples else n / self.counts))[:, None])


def reserved(ensemble: Ensemble, offsets: Floats) -> int:
    """The measurements that a sensor spends on its mean. One that subsamples has it from its other ones."""
    return 0 if ensemble.subsamples else int(offsets.shape[1])
