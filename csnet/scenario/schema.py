"""The scenario: everything that a run depends on."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PrivateAttr, ValidationError

from csnet.scenario import files
from csnet.scenario.mistakes import explain
from csnet.scenario.rules import check, without_effect
from csnet.scenario.sections import (
    AllocationRules,
    Count,
    Decibels,
    Energy,
    Fusion,
    Link,
    Section,
    Sensors,
    Signal,
    Target,
    Whole,
)
from sensors.errors import InputError, blaming
from sensors.operators.ensemble import COEFFICIENTS, COUPLED


class Scenario(Section):
    """Everything that a run depends on, checked. docs/scenario.md lists the keys.

    Make one from keywords, as in `Scenario(signal={"n": 2000})`, or with `Scenario.load`.
    """

    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    """Of every random draw."""
    trials: Annotated[Count, Field(le=1000000)] | None = None
    """Default: 1, or 20 for `compare` and `sweep`."""
    target_db: Annotated[Decibels, Field(ge=-90, lt=0)] | None = None
    """The NMSE that every sensor must reach for a trial to succeed. Default: -40, or if higher, 10 dB above
    the noise floor, or what an upload's bits and losses allow at a rate of about 1; none for real input.
    Where a few noisy non-zeros put that out of reach, the default is held against the prior's energy in
    place of each trial's, and `Plan.target_rmse` gives it."""
    target_rmse: Target = None
    """Instead of `target_db`, in the input's units: one number, a list, or a table by sensor name."""
    target_max_error: Target = None
    """For real input, the greatest error of any sample, in the same forms. With a coder on the node, 0 means
    lossless at the data's resolution."""
    signal: Signal = Signal()
    sensors: Sensors = Sensors()
    allocation: AllocationRules = AllocationRules()
    fusion: Fusion = Fusion()
    link: Link = Link()
    energy: Energy = Energy()

    _origin: str = PrivateAttr("scenario")

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**files.anchored(files.plain(keys), Path()))
        except ValidationError as error:
            raise InputError(explain(error, Scenario)) from None
        check(self)

    @classmethod
    def load(cls, source: ScenarioLike, changes: Mapping[str, Any] | None = None) -> Scenario:
        """From a TOML file, a bundled name or a dictionary, with `changes` such as `{"signal.n": 500}`."""
        if isinstance(source, Scenario):
            if not changes:
                return source
            origin, keys = source._origin, source.to_dict()
        elif isinstance(source, Mapping):
            origin, keys = "scenario", dict(source)
        elif isinstance(source, str | os.PathLike):
            origin, keys = str(source), files.read(source)
        else:  # an array or a DataFrame, like a data file, stands for the scenario that has it as its input
            origin, keys = "scenario", {"signal": {"file": source}}
        with blaming(origin):
            scenario = cls(**files.changed(keys, changes or {}))
        scenario._origin = origin
        return scenario

    def updated(self, changes: Mapping[str, Any]) -> Scenario:
        """A copy with `changes` such as `{"signal.n": 500}`. The value None restores a key's default."""
        return Scenario.load(self, changes)

    def to_dict(self, defaults: bool = False) -> dict[str, Any]:
        """The keys that were set or, with `defaults`, all of them."""
        return dict(files.keys_of(self, defaults))

    def to_toml(self) -> str:
        """With every default spelt out that has an effect."""
        return files.to_toml(files.changed(self.to_dict(defaults=True), dict.fromkeys(without_effect(self))))

    @property
    def origin(self) -> str:
        """The file or the bundled name that it was loaded from, or "scenario"."""
        return self._origin

    @property
    def name(self) -> str:
        return Path(self._origin).stem

    @property
    def real(self) -> bool:
        """Whether the signals come from a recording or a picture."""
        return self.signal.file is not None

    @property
    def uploads(self) -> bool:
        link = self.link
        implied = self.fusion.kind.needs_upload or self.allocation.bytes or link.confirmed is False
        return link.mode == "upload" or bool(implied) or self.coded or self.selects

    @property
    def in_bytes(self) -> bool:
        """Whether what a plan spends is bytes, and not measurements."""
        return bool(self.allocation.bytes) or self.coded

    @property
    def coded(self) -> bool:
        """Whether the nodes compress their samples, in place of measuring them with a matrix."""
        return self.sensors.encoder in ("transform", "delta")

    @property
    def selects(self) -> bool:
        return isinstance(self.sensors.matrix, str) and self.sensors.matrix == COEFFICIENTS

    @property
    def coupled(self) -> bool:
        return isinstance(self.sensors.matrix, str) and self.sensors.matrix == COUPLED

    @property
    def tracks(self) -> bool:
        return self.fusion.track is not False

    @property
    def has_target(self) -> bool:
        return any(value is not None for value in (self.target_db, self.target_rmse, self.target_max_error))

    @property
    def has_budget(self) -> bool:
        rules = self.allocation
        return bool(rules.budget or rules.mean_rate or rules.bytes or isinstance(rules.rates, list))

    def uploading(self) -> Scenario:
        """In upload mode, without the keys that only rounds over a link have."""
        failures = [failure.model_dump() for failure in self.link.failures or [] if not failure.round]
        changes = {"link.mode": "upload", "link.delay": None, "link.failures": failures or None}
        return self.updated(changes | {"fusion.local_steps": None})

    def blamed(self) -> AbstractContextManager[None]:
        """Name this scenario's file in any complaint about input."""
        return blaming(self._origin)


ScenarioLike = Scenario | Mapping[str, Any] | str | Path | list[str]
