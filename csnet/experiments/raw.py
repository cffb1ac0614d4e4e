"""The way that every other is held against: each sample as it is."""

from dataclasses import replace

import numpy as np

from csnet.model.windows import has_values
from csnet.results.totals import Totals
from csnet.simulation.recorded import Recorded
from csnet.simulation.simulation import Simulation
from fusion.recordings.profiling import lattice
from sensors.arrays import Ints
from sensors.links.hops import Hops
from sensors.links.upload import upload
from sensors.packets import FULL_BITS, packet_sizes
from sensors.quantising import Quantised
from sensors.streams import Purpose, Streams

RAW_BITS = 16  # of a synthetic sample, where the planner chooses the others' bits


def raw_totals(simulation: Simulation) -> Totals:
    """Samples are sent until they arrive. They have noise of the same SNR as the plan's measurements."""
    signals, model, plan = simulation.signals, simulation.model, simulation.model.plan
    radio, sensors = replace(simulation.network.radio, confirmed=True), np.arange(len(plan.names))
    counts, zeros = np.full(len(sensors), model.ensemble.size), np.zeros(len(sensors))
    coarse = (
        None if isinstance(signals, Recorded) else radio.bits or (None if plan.bits is None else RAW_BITS)
    )
    bits = (
        _real_bits(signals) if isinstance(signals, Recorded) else np.full(len(sensors), coarse or FULL_BITS)
    )
    (senders, sizes), windows = packet_sizes(counts, bits, False, radio.transceiver.payload), []
    for streams in (Streams(model.seed, 0, window) for window in range(signals.windows)):
        source, hops = signals.source(streams.window, sensors), Hops(radio, streams)
        values = source.draw(model.prior, streams, sensors)
        noisy = (
            streams.of(Purpose.BASELINE)
            .normal(values.T, np.sqrt(plan.noise_variance * plan.rates / plan.power))
            .T
        )
        sent = has_values(values)[senders]  # as with every other way, an empty window is not sent
        failed = np.bincount(senders[sent], ~upload(hops, senders[sent], sizes[sent]), len(sensors)) > 0
        noisy[failed] = (
            model.offsets[failed].reshape(-1, *[1] * (values.ndim - 1)) if model.offsets.size else 0.0
        )
        scores = source.score(values, Quantised.of(noisy, coarse).values() if coarse else noisy)
        windows.append(
            Totals.of(scores, counts, hops, simulation.sensing_joules(counts), zeros, zeros, failed, zeros)
        )
    return sum(windows[1:], windows[0])


def _real_bits(signals: Recorded) -> Ints:
    """That span each sensor's range at its resolution."""
    ends = np.array([(np.nanmin(row), np.nanmax(row)) for row in signals.values])
    steps = np.array([lattice(row, least)[0] for row, least in zip(signals.values, ends[:, 0], strict=True)])
    return np.asarray(
        np.clip(np.ceil(np.log2(np.rint(np.ptp(ends, axis=1) / steps) + 1)), 1, FULL_BITS), np.int64
    )
