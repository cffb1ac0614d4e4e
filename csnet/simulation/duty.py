"""Whether the sensors keep to their radio's duty cycle, and what would."""

from csnet.simulation.simulation import Simulation
from sensors.arrays import Floats
from sensors.links.hops import DOWN, UP, Hops
from sensors.links.upload import upload
from sensors.packets import HEADER
from sensors.streams import Streams

EXCHANGES, CODED_SHARE = 8, 0.015  # of a usual run; and a coded message's size over a plain one's


def planned_sending(simulation: Simulation) -> Floats:
    """The seconds that each sensor transmits in a window, from one dry run of the link."""
    radio, model = simulation.network.radio, simulation.model
    hops = Hops(radio.undying(), Streams(model.seed))
    if simulation.scenario.uploads:
        upload(hops, *model.packet_sizes)
        return hops.traffic.sending
    share = CODED_SHARE if radio.coded else (radio.bits or 64) / 64
    for direction in (UP, DOWN):
        hops.cross(direction, radio.sensors, int(share * simulation.message_bytes) + 1, EXCHANGES)
    return hops.traffic.sending


def over_duty(simulation: Simulation, sending: Floats) -> float:
    """The most that a sensor sends in a window, over what it may."""
    return float(
        sending.max() / (simulation.network.radio.transceiver.duty_cycle * simulation.window_seconds)
    )


def duty_notes(simulation: Simulation, sending: Floats, subject: str, size: float | None = None) -> list[str]:
    """`sending` is each sensor's seconds in a window, and `size` all sensors' bytes if they upload."""
    limit, window = simulation.network.radio.transceiver.duty_cycle, simulation.window_seconds
    model, assumed = (
        simulation.model,
        "" if simulation.model.sample_seconds else ", at an assumed second a sample",
    )
    if (over := 1.005 * over_duty(simulation, sending)) <= 1.005:
        return []
    fewer = f"{1 / over:.2g} of the bytes, or "
    if size:
        fewer = f"about {size / over:,.0f} bytes a window, or "
        fewer *= bool(size / over > 2 * HEADER * len(model.names))
    return [
        f"{subject} exceeds the duty cycle of {100 * limit:g}%: sensor {model.names[int(sending.argmax())]} "
        f"sends for {sending.max():.3g} s in a window of {window:.4g} s{assumed}. "
        f"What would fit: {fewer}signal.sample_seconds = {over * (model.sample_seconds or 1):.3g}."
    ]
