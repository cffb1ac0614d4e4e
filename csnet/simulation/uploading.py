"""A window in upload mode, where the fusion centre hosts the sensors' half of the work too."""

from dataclasses import replace

import numpy as np

from csnet.simulation.hosts import FusionOrder, GroupOrder, GroupReport, measure, scored
from fusion.central import at_once, in_rounds
from fusion.centre import Ending
from fusion.decoders.names import OPTIONS
from fusion.decoders.task import Options, Statistics
from sensors.arrays import Floats
from sensors.links.upload import quantise_measurements, upload


def decode_upload(order: GroupOrder, fusion: FusionOrder) -> tuple[Ending, GroupReport]:
    """`order` is for all sensors."""
    hops = order.hops()
    traffic = upload(hops, order.counts + fusion.means)
    # An upload that never arrives tells fusion as much as measurements of zero power do.
    signals, data = measure(replace(order, power=order.power * ~traffic.failed[:, None]))
    noise = order.noise
    if hops.radio.bits:
        noise = noise + quantise_measurements(data.measurements, data.operator.starts, hops.radio.bits)
        data = replace(data, noise=noise)

    errors: list[float] = []

    def watch(estimate: Floats) -> None:
        errors.append(float(np.square(estimate - signals).sum()))

    if fusion.decoder in OPTIONS:
        entries, first = data.operator.rows(order.sensors)
        matrices = [
            entries[row : row + m].astype(np.float64) for row, m in zip(first, order.counts, strict=True)
        ]
        result = at_once(
            fusion.decoder,
            matrices,
            np.split(data.measurements, data.operator.starts[1:-1]),
            Options(**(fusion.options or {})),
            None if order.method.learn else Statistics(order.prior, noise),
            lambda: in_rounds(data, order.prior, order.method),
            support=signals != 0,
        )
    else:
        result = in_rounds(data, order.prior, order.method, fusion.schedule, watch if order.watch else None)
    zeros = np.zeros(len(signals))
    totals = vars(traffic) | {"diverged": zeros}
    for key in ("updates", "residual", "expected_nmse"):
        totals[key] = zeros if getattr(result, key) is None else getattr(result, key) * ~traffic.failed
    report = replace(
        scored(order, signals, result.signals, totals, result.prior), history=dict(enumerate(errors))
    )
    return Ending(
        result.status, result.rounds, result.prior.weights if result.prior else None, result.support
    ), report
