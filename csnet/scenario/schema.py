"""The scenario: everything that a run depends on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PrivateAttr, ValidationError

from csnet.scenario import files
from csnet.scenario.mistakes import explain
from csnet.scenario.rules import check
from csnet.scenario.sections import (
    ROUND_DECODERS,
    AllocationRules,
    Count,
    Decibels,
    Energy,
    Fusion,
    Link,
    Positive,
    Section,
    Sensors,
    Signal,
    Whole,
)
from sensors.errors import InputError


class Scenario(Section):
    """Make one from keywords, as in `Scenario(signal={"n": 2000})`, or with `Scenario.load`."""

    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = Field(default=0, description="Of every random draw.")
    trials: Annotated[Count, Field(le=1_000_000)] | None = Field(
        default=None, description="Default: 1, or 20 for `compare` and `sweep`."
    )
    target_db: Annotated[Decibels, Field(ge=-90, lt=0)] | None = Field(
        default=None,
        description="The NMSE that every sensor must reach for a trial to succeed. Default: -40, or 10 "
        "dB above "
        "the noise floor if that or the error's scatter is higher; none for real input.",
    )
    target_rmse: Positive | None = Field(
        default=None, description="Instead of `target_db`, in the input's units."
    )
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
    def load(cls, source: "ScenarioLike", changes: Mapping[str, Any] | None = None) -> "Scenario":
        """From a TOML file, a bundled name or a dictionary, with `changes` such as `{"signal.n": 500}`."""
        if isinstance(source, Scenario):
            if not changes:
                return source
            origin, keys = source._origin, source.to_dict()
        elif isinstance(source, Mapping):
            origin, keys = "scenario", dict(source)
        else:
            origin, keys = str(source), files.read(source)
        with _blaming(origin):
            scenario = cls(**files.changed(keys, changes or {}))
        scenario._origin = origin
        return scenario

    def updated(self, changes: Mapping[str, Any]) -> "Scenario":
        """A copy with `changes` such as `{"signal.n": 500}`. The value None restores a key's default."""
        return Scenario.load(self, changes)

    def to_dict(self, defaults: bool = False) -> dict[str, Any]:
        return dict(files.keys_of(self, defaults))

    def to_toml(self) -> str:
        """With every default spelt out."""
        return files.to_toml(self.to_dict(defaults=True))

    @property
    def name(self) -> str:
        return Path(self._origin).stem

    @property
    def uploads(self) -> bool:
        return self.link.mode == "upload" or self.fusion.decoder not in ROUND_DECODERS

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this scenario's file in any complaint about input."""
        with _blaming(self._origin):
            yield


ScenarioLike = Scenario | Mapping[str, Any] | str | Path


@contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{origin}: "):
            raise
        raise InputError(f"{origin}: {error}") from None
