"""Keys that contradict each other, or that would be ignored, are refused."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from csnet.scenario.files import ALTERNATIVES
from csnet.scenario.sections import MAX_SENSORS, ROUND_KEYS, AllocationRules, Fusion, RadioFigures, SensorKeys
from fusion.decoders.columns import OwnDecoder
from fusion.decoders.message_passing import Joint
from sensors.errors import InputError
from sensors.links.transceivers import FIRST_ORDER, TRANSCEIVERS
from sensors.operators.ensemble import KINDS

if TYPE_CHECKING:
    from csnet.scenario.schema import Scenario

Refusal = Callable[["Scenario", list[str], str], None]  # of those keys, for this reason
PRIOR = ["signal.sparsity", "signal.blocks", "signal.correlation", "signal.variance", "signal.path_loss"]
DRAWING = ["signal.private_sparsity", "signal.amplitudes", "signal.drift"]
SYNTHETIC = [
    "signal.n",
    "signal.windows",
    "signal.source",
    "signal.complex",
    "fusion.track",
    "allocation.finite_size",
    *PRIOR,
    *DRAWING,
]
READING = ["columns", "exclude", "time", "quantity", "missing", "resample_seconds", "size"]
REAL = [f"signal.{key}" for key in (*READING, "window", "train", "basis", "atoms", "mixed")]
MEASURING = [  # what means nothing to a coder on the node
    *(f"sensors.{key}" for key in ("matrix", "shared_matrix", "power", "cost", "min_rate", "max_rate")),
    *(f"allocation.{key}" for key in AllocationRules.model_fields if key != "bytes"),
    *(f"fusion.{key}" for key in Fusion.model_fields),
    *["signal.basis", "signal.atoms", "signal.prior", "link.bits"],
]
PACKED = ["link.bits", "link.confirmed", "allocation.bytes"]  # what rounds or loses an upload's values
ITERATING = [f"fusion.{key}" for key in ROUND_KEYS]


def check(scenario: Scenario) -> None:
    for group in ALTERNATIVES:
        if len(both := given(scenario, group)) > 1:
            raise InputError(f"{both[0]}: give this or {both[1]}, not both")
    _apply(scenario, refuse)


def without_effect(scenario: Scenario) -> set[str]:
    """The keys that would be refused if they were set."""
    keys = {
        key for group in ALTERNATIVES if (own := given(scenario, group)) for key in group if key not in own
    }
    _apply(scenario, lambda _, names, reason: keys.update(names))
    return keys - set(given(scenario, list(keys)))


def _apply(scenario: Scenario, refusal: Refusal) -> None:
    for section in (_signal, _sensors, _encoder, _fusion, _link, _complex, _tracked, _coupled):
        section(scenario, refusal)


def _signal(scenario: Scenario, refuse: Refusal) -> None:
    signal = scenario.signal
    if signal.file is not None:
        refuse(scenario, SYNTHETIC, "applies only to synthetic signals, not with signal.file")
    else:
        refuse(scenario, [*REAL, "target_max_error"], "applies only to real input (signal.file)")
        if signal.prior is not None:
            refuse(scenario, PRIOR, "cannot go with signal.prior")
    if signal.source is not None:
        refuse(scenario, DRAWING[: 3 - (scenario.fusion.track is True)], "cannot go with signal.source")
    if signal.windows == 1:
        refuse(scenario, ["signal.drift"], "needs signal.windows above 1")
    if signal.basis != "learned":
        refuse(scenario, ["signal.atoms"], "applies only with signal.basis = 'learned'")
    if signal.amplitudes != "gaussian":
        refuse(scenario, ["signal.correlation"], "needs Gaussian amplitudes")
    if signal.blocks and not math.isclose(
        total := sum(block.share for block in signal.blocks), 1, abs_tol=2e-3
    ):
        raise InputError(f"signal.blocks: the shares should add up to 1, not {total:g}")


def _sensors(scenario: Scenario, refuse: Refusal) -> None:
    classes = scenario.sensors.classes or []
    if len({kind.name for kind in classes}) < len(classes):
        raise InputError("sensors.classes: each class needs a name of its own")
    if sum(kind.count for kind in classes) > MAX_SENSORS:
        raise InputError(f"sensors.classes: a network may have {MAX_SENSORS:,} sensors at most")
    noise = {"noise_variance", "snr_db"}
    for key in SensorKeys.model_fields if classes else ():
        if all(kind.model_fields_set & (noise if key in noise else {key}) for kind in classes):
            refuse(scenario, [f"sensors.{key}"], "has no effect, since every class sets its own")
    if (
        scenario.signal.file is None
        and isinstance(matrix := scenario.sensors.matrix, str)
        and matrix == "staggered"
    ):
        raise InputError("sensors.matrix: even steps alias a synthetic signal's frequencies; use 'subsample'")
    for index, kind in enumerate(classes):
        if kind.snr_db is not None and kind.noise_variance:
            raise InputError(f"sensors.classes[{index}].noise_variance: give this or snr_db, not both")
        if scenario.allocation.power_budget and "power" in kind.model_fields_set and kind.power != 1:
            raise InputError(
                f"sensors.classes[{index}].power: give this or allocation.power_budget, not both"
            )


def _encoder(scenario: Scenario, refuse: Refusal) -> None:
    for key in ("target_rmse", *["target_max_error"] * (not scenario.coded)):
        value = getattr(scenario, key)
        if 0 in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        ):
            lossless = "for lossless coding, set target_max_error = 0 and sensors.encoder = 'delta'"
            raise InputError(f"{key}: should be greater than 0; {lossless}")
    if not (scenario.coded or scenario.selects):
        return
    key = "sensors.encoder" if scenario.coded else "sensors.matrix"
    what = f"{key} = '{scenario.sensors.encoder if scenario.coded else scenario.sensors.matrix}'"
    if not scenario.real:
        raise InputError(f"{what}: needs a recording (signal.file)")
    if scenario.link.mode == "message-passing":
        raise InputError(f"link.mode: with {what}, only 'upload' will do")
    refuse(
        scenario, MEASURING if scenario.coded else against_coefficients(scenario), f"does not go with {what}"
    )
    if scenario.coded and scenario.has_target:
        refuse(scenario, ["allocation.bytes"], f"{what} keeps to a target or to bytes, not to both")


def against_coefficients(scenario: Scenario) -> list[str]:
    """The keys that rule out chosen coefficients, which are the DCT's and are decoded without rounds."""
    keys = ["sensors.shared_matrix", *ITERATING]
    keys += ["signal.basis"] * ((scenario.signal.basis or "dct").lower() != "dct")
    keys += ["allocation.column_power"] * (scenario.allocation.column_power != "uniform")
    return given(scenario, keys + ["fusion.decoder"] * (scenario.fusion.kind is not OwnDecoder))


def _fusion(scenario: Scenario, refuse: Refusal) -> None:
    fusion, allowed = scenario.fusion, scenario.fusion.option_names
    if unknown := [option for option in fusion.options or {} if option not in allowed]:
        raise InputError(
            f"fusion.options: {fusion.name} does not use {unknown[0]}; "
            f"it takes {', '.join(allowed) or 'none'}"
        )
    refuse(scenario, unused_by(fusion), f"does not apply to the decoder {fusion.name}")
    if fusion.options:
        fusion.made()
    if fusion.kind.needs_upload and scenario.link.mode == "message-passing":
        raise InputError(
            f"link.mode: the decoder {fusion.name} needs all measurements in one place, "
            "so only 'upload' will do"
        )


def unused_by(fusion: Fusion) -> list[str]:
    """The keys of the rounds that mean nothing to its decoder."""
    used = fusion.kind.model_fields
    return [f"fusion.{key}" for key in ROUND_KEYS if key not in used]


def _link(scenario: Scenario, refuse: Refusal) -> None:
    link = scenario.link
    if link.mode == "message-passing":
        keys = ["allocation.bytes", *["link.confirmed"] * (link.confirmed is False)]
        refuse(scenario, keys, "applies to uploads, not to message passing")
    if scenario.allocation.bytes:
        refuse(scenario, ["sensors.cost"], "has no effect on a budget in bytes")
    if scenario.uploads and link.bits in (1, 2) and str(scenario.sensors.matrix) == "sparse-binary":
        raise InputError(
            "link.bits: 'sparse-binary' measurements are not centred on zero, and need 3 or more"
        )
    _radio(scenario, refuse)
    if scenario.uploads:
        refuse(scenario, ["link.delay"], "has no effect in upload mode")
        if any(failure.round for failure in link.failures or []):
            raise InputError("link.failures: in upload mode a sensor sends once, so only round 0 will do")
    if link.positions is None:
        refuse(scenario, ["link.topology", "link.base"], "needs link.positions")
    if link.topology == "star":
        refuse(scenario, ["link.range"], "applies only to link.topology = 'tree'")
    worst = max(link.loss, default=0) if isinstance(link.loss, list) else link.loss
    if link.burst and link.burst / (link.burst + 1) < worst < 1:
        raise InputError(f"link.burst: a loss of {worst:g} needs runs of at least {worst / (1 - worst):.3g}")


def _radio(scenario: Scenario, refuse: Refusal) -> None:
    if (radio := scenario.link.radio) in (None, FIRST_ORDER):
        return
    keys = ["energy.electronics_joules", "energy.amplifier_joules", "energy.distance"]
    refuse(scenario, keys, "applies only to the first-order radio")
    if not isinstance(radio, RadioFigures):
        return
    if radio.like in (None, FIRST_ORDER):
        if missing := [
            key for key in ("bit_rate", "transmit_watts", "receive_watts") if getattr(radio, key) is None
        ]:
            raise InputError(
                f"link.radio: needs {', '.join(missing)}, or `like` with one of {', '.join(TRANSCEIVERS)}"
            )
    elif radio.bit_rate and TRANSCEIVERS[radio.like].spreading_factor:
        raise InputError("link.radio.bit_rate: LoRa's follows from its spreading factor")


def _complex(scenario: Scenario, refuse: Refusal) -> None:
    if not scenario.signal.complex:
        return
    matrix, keys = scenario.sensors.matrix, ["signal.correlation", *PACKED * scenario.uploads]
    keys += ["sensors.matrix"] * (isinstance(matrix, str) and matrix in KINDS[2:])
    keys += ["signal.amplitudes"] * (scenario.signal.amplitudes == "three-point")
    refuse(
        scenario, keys + ["fusion.decoder"] * scenario.fusion.kind.needs_real, "cannot go with signal.complex"
    )


def _tracked(scenario: Scenario, refuse: Refusal) -> None:
    if not scenario.tracks:
        return
    if scenario.signal.windows == 1:
        raise InputError("fusion.track: needs signal.windows above 1")
    keys = ["allocation.bytes", *["allocation.rates"] * (scenario.allocation.rates == "adaptive")]
    keys += ["fusion.decoder", "fusion.denoiser"] * (scenario.fusion.kind is not Joint)
    refuse(scenario, keys + ["sensors.matrix"] * scenario.coupled, "cannot go with fusion.track")


def _coupled(scenario: Scenario, refuse: Refusal) -> None:
    if not scenario.coupled:
        return
    keys = ["signal.file", "signal.blocks", "signal.path_loss", "sensors.shared_matrix", "fusion.schedule"]
    keys += [
        "allocation.column_power",
        "allocation.power_budget",
        "fusion.denoiser",
        *PACKED * scenario.uploads,
    ]
    keys += ["fusion.step"] * (scenario.fusion.step == "amp")
    keys += ["allocation.rates"] * (scenario.allocation.rates in ("corner", "adaptive"))
    refuse(scenario, keys, "cannot go with sensors.matrix = 'coupled'")


def given(scenario: Scenario, names: list[str]) -> list[str]:
    """Those of the dotted `names` whose value is not the default."""
    found = []
    for name in names:
        title, _, key = name.rpartition(".")
        section = getattr(scenario, title) if title else scenario
        if key in section.model_fields_set:
            value, default = getattr(section, key), type(section).model_fields[key].default
            if type(value) is not type(default) or value != default:
                found.append(name)
    return found


def refuse(scenario: Scenario, names: list[str], reason: str) -> None:
    if found := given(scenario, names):
        raise InputError(f"{found[0]}: {reason}")
