"""From nodes' windows of samples to what they measure and send, and the way back for the fusion centre."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sensors.arrays import Floats, Ints, Mask, edges_of
from sensors.likelihoods import NOISE_FLOOR, Gaussian
from sensors.measurements import Measurements
from sensors.operators.base import Operator
from sensors.operators.ensemble import Ensemble
from sensors.operators.generator import key_of
from sensors.packets import pack, payload_size, unpack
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
    bits: int
    identity: int  # of the model, from which packets get their tags
    sensors: Ints  # their places in the network
    counts: Ints  # the rows of their matrices
    power: Floats
    offsets: Floats  # (sensors, 1), or (sensors, 0) for none

    def of(self, sensors: Ints) -> "Encoder":
        parts = {name: getattr(self, name)[sensors] for name in ("sensors", "counts", "power", "offsets")}
        return replace(self, **parts)

    @property
    def measurement_counts(self) -> Ints:
        return self.counts + reserved(self.ensemble, self.offsets)

    @property
    def sizes(self) -> Ints:
        """Of each sensor's payload."""
        return payload_size(self.counts, self.bits, bool(self.offsets.size))

    def matrices(self, streams: Streams, dtype: type = np.float32) -> Operator:
        power = np.outer(self.power, self.column_power)
        return self.ensemble.draw(streams, self.sensors, self.counts, power, self.edges, dtype)

    def silenced(self, heard: Mask) -> "Encoder":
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

    def payloads(self, means: Floats, values: Floats, position: int) -> list[bytes]:
        """For a window that begins at this sample. `values` holds all sensors' measurements end to end."""
        parts = zip(self.sensors.tolist(), means, np.split(values, edges_of(self.counts)[1:-1]), strict=True)
        return [pack(self.tag(k, position), position, mean, own, self.bits) for k, mean, own in parts]

    def unpack(self, payloads: Sequence[bytes | None]) -> tuple[Floats, Floats, Floats]:
        """The inverse of `payloads`, with zeros for None; and the variance that quantising has added."""
        starts, means = edges_of(self.counts), np.zeros(self.offsets.shape)
        values, added = np.zeros(starts[-1]), np.zeros(len(means))
        for k, payload in enumerate(payloads):
            if payload:
                means[k], own, step = unpack(payload, int(self.counts[k]), self.bits, bool(means.size))
                values[starts[k] : starts[k + 1]] = own
                added[k] = step**2 / 12 * (step**2 > NOISE_FLOOR * np.square(own).mean())
        return means, values, added

    def _mean_gains(self) -> Floats:
        """The mean's row has the norm of the matrix's others, or averages those of a subsampling one."""
        n = self.ensemble.size
        return np.asarray(
            np.sqrt(n * self.power * (1 if self.ensemble.subsamples else n / self.counts))[:, None]
        )


def reserved(ensemble: Ensemble, offsets: Floats) -> int:
    """The measurements that a sensor spends on its mean. One that subsamples has it from its other ones."""
    return 0 if ensemble.subsamples else int(offsets.shape[1])


def without_gaps(samples: Floats) -> Floats:
    """With straight lines across each gap. A sensor with no value at all reads zero."""
    gaps = np.isnan(samples).reshape(len(samples), -1)
    if not gaps.any():
        return samples
    filled, times = np.nan_to_num(samples).reshape(gaps.shape), np.arange(gaps.shape[1])
    for row, missing in zip(filled, gaps, strict=True):
        if not missing.all():
            row[missing] = np.interp(times[missing], times[~missing], row[~missing])
    return filled.reshape(samples.shape)
