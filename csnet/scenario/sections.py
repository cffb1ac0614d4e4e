"""The sections of a scenario. The descriptions here are the scenario reference in the docs."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_SENSORS = 1_000_000
MAX_RATE = 10


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) and ":" not in value else value


Word = BeforeValidator(_word)
Number = Annotated[float, BeforeValidator(_number)]
Whole = Annotated[int, BeforeValidator(_number)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Decibels = Annotated[Number, Field(ge=-300, le=300)]
Count = Annotated[Whole, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Block(Section):
    share: Annotated[Share, Field(gt=0)]
    sparsity: Share


class Signal(Section):
    n: Annotated[Count, Field(le=10**9)] = Field(1000, description="Length of a synthetic signal.")
    sparsity: Share = Field(0.1, description="Probability that a position is non-zero in all sensors.")
    blocks: Annotated[list[Block], Field(min_length=1)] | None = Field(
        None,
        description="Instead of `sparsity`: a list of `{share, sparsity}`, with shares that add up to 1.",
    )
    correlation: Annotated[Number, Field(ge=-1, le=1)] = Field(
        0.0, description="Between any two sensors' non-zeros. It may be negative for two sensors only."
    )
    file: Any = Field(None, description="Real input: a picture.")
    basis: Annotated[str, Field(min_length=1)] | None = Field(
        None,
        description="`dct` (default for recordings) or an orthogonal wavelet (`db4`, default for pictures).",
    )
    size: Annotated[list[Annotated[Count, Field(le=16384)]], Field(min_length=2, max_length=2)] | None = (
        Field(None, description="`[width, height]` to which pictures are cropped and scaled.")
    )


class Sensors(Section):
    count: Annotated[Count, Field(le=MAX_SENSORS)] | None = Field(
        None, description="Number of sensors. Default: the length of the lists, the input's channels, or 2."
    )
    noise_variance: NonNegative | list[NonNegative] = Field(0.0, description="On each measurement.")
    snr_db: Decibels | list[Decibels] | None = Field(
        None, description="Instead of `noise_variance`: a measurement's SNR under uniform column power."
    )
    power: Positive | list[Positive] = Field(1.0, description="Mean squared norm of a sensor's columns.")
    cost: Positive | list[Positive] = Field(1.0, description="Of one measurement.")


POLICIES = ("equal", "corner")


def _rates(value: Any) -> Any:
    value = _word(value)
    if isinstance(value, list):
        if value and all(type(rate) in (int, float) and 0 < rate <= MAX_RATE for rate in value):
            return [float(rate) for rate in value]
        raise ValueError(f"each rate should be a number above 0 and at most {MAX_RATE}")
    if value in POLICIES:
        return value
    raise ValueError(f"should be {', '.join(map(repr, POLICIES))} or a list of rates")


class AllocationRules(Section):
    rates: Annotated[Any, BeforeValidator(_rates)] = Field(
        "corner", description="`equal`, `corner`, or a list with one rate for each sensor."
    )
    budget: Positive | None = Field(
        None, description="The sum of cost x rate. Default: the least that reaches the target."
    )
    mean_rate: Positive | None = Field(
        None, description="Instead of `budget`: what equal rates of this size cost."
    )
    column_power: Annotated[Literal["uniform", "minimax"], Word] | list[NonNegative] = Field(
        "uniform", description="`uniform`, `minimax`, or relative powers, one for each block."
    )


class Fusion(Section):
    schedule: Annotated[Literal["type1", "type2"], Word] = Field(
        "type1", description="`type1`: all sensors update in every round. `type2`: the lead runs ahead alone."
    )
    damping: Annotated[Share, Field(gt=0)] | None = Field(
        None, description="Share of each step that is taken. Default: 0.85, or 1 where that is stable."
    )
    finish: bool = Field(True, description="Solve directly once the support is clear, where that is faster.")
    tolerance: NonNegative = Field(
        1e-3, description="A sensor is at rest once its squared change is this share of the error it expects."
    )
    max_rounds: Annotated[Count, Field(le=100_000)] | None = Field(
        None, description="Default: 500, falling to 100 between n = 200,000 and 1,000,000."
    )
