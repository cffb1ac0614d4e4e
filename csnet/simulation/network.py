"""A scenario's radios: where the sensors are, how they connect, and when they fail."""

from dataclasses import dataclass

import numpy as np

from csnet.scenario.schema import Scenario
from csnet.scenario.sections import AUTO, RadioFigures
from csnet.scenario.sensors import for_each
from sensors.arrays import Floats
from sensors.errors import InputError, blaming
from sensors.links.radio import Radio
from sensors.links.topology import Topology
from sensors.links.transceivers import MULTIPLY_ADD, TRANSCEIVERS, Transceiver, first_order


@dataclass(frozen=True, eq=False)
class Network:
    radio: Radio  # with full batteries
    positions: Floats | None  # (sensors + 1, 2): the last is the fusion centre's

    @classmethod
    def of(cls, scenario: Scenario, names: list[str]) -> Network:
        link, energy, count = scenario.link, scenario.energy, len(names)
        positions, topology = None, Topology.star(np.full(count, energy.distance))
        if link.positions is not None:
            sensors = _positions(link.positions, names)
            base = np.array(link.base or sensors.mean(axis=0))
            positions = np.vstack([sensors, base])
            if link.topology == "tree":
                topology = Topology.tree(sensors, base, link.range)
            else:
                topology = Topology.star(np.linalg.norm(sensors - base, axis=1))
        fail_round = np.full(count, np.inf)
        places = {name: k for k, name in enumerate(names)} if link.failures else {}
        for failure in link.failures or []:
            k = places.get(failure.sensor, count) if isinstance(failure.sensor, str) else failure.sensor - 1
            if k >= count:
                raise InputError(f"link.failures: there is no sensor {failure.sensor!r} among the {count}")
            fail_round[k] = min(fail_round[k], failure.round)
        radio = Radio(
            sensors=np.arange(count),
            network_size=count,
            topology=topology,
            loss=for_each(link.loss, count, "link.loss"),
            burst=link.burst,
            retries=link.retries,
            delay=for_each(link.delay, count, "link.delay").astype(np.int64),
            confirmed=link.confirmed is not False,
            bits=link.bits if isinstance(link.bits, int) else None,
            coded=link.bits == AUTO,
            transceiver=_transceiver(scenario),
            battery=for_each(energy.battery_joules, count, "energy.battery_joules"),
            fail_round=fail_round,
        )
        return cls(radio, positions)


def _transceiver(scenario: Scenario) -> Transceiver:
    radio, energy = scenario.link.radio, scenario.energy
    if isinstance(radio, RadioFigures):
        like = TRANSCEIVERS.get(radio.like or "", Transceiver(0, 0, 0, compute_joules=MULTIPLY_ADD))
        found = like._replace(**radio.model_dump(exclude={"like"}, exclude_none=True))
    else:
        found = TRANSCEIVERS.get(radio or "") or first_order(
            energy.electronics_joules, energy.amplifier_joules
        )
    return found if energy.compute_joules is None else found._replace(compute_joules=energy.compute_joules)


def _positions(given: str | list[list[float]], names: list[str]) -> Floats:
    if not isinstance(given, str):
        if len(given) != len(names):
            raise InputError(
                f"link.positions: should have one entry for each of the {len(names)} sensors, not "
                f"{len(given)}"
            )
        return np.array(given)
    from csnet.reading.positions import read_positions

    with blaming("link.positions"):
        return read_positions(given, names)
