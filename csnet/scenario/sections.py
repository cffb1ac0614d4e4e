"""The sections of a scenario. The descriptions here are the scenario reference in the docs."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from csnet.scenario.plugins import is_reference
from fusion.decoders.names import OPTIONS

MAX_SENSORS = 1_000_000
MAX_RATE = 10
POLICIES = ("optimal", "equal", "corner", "adaptive")
ROUND_DECODERS = ("joint", "individual", "sequential", "soft-threshold", "group-threshold")
DECODERS = (*ROUND_DECODERS, *OPTIONS)
SUBSAMPLING = ("subsample", "staggered")
MATRICES = ("gaussian", "rademacher", "sparse-binary", "dct", *SUBSAMPLING)


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) and ":" not in value else value


def _either(names: tuple[str, ...], otherwise: str) -> str:
    return f"should be one of {', '.join(names)}{otherwise}"


def _rates(value: Any) -> Any:
    value = _word(value)
    if isinstance(value, list):
        if value and all(type(rate) in (int, float) and 0 < rate <= MAX_RATE for rate in value):
            return [float(rate) for rate in value]
        raise ValueError(f"each rate should be a number above 0 and at most {MAX_RATE}")
    if callable(value) or is_reference(value) or value in POLICIES:
        return value
    raise ValueError(_either(POLICIES, ", a list of rates, or module:name"))


def _decoder(value: str) -> str:
    if value not in DECODERS:
        raise ValueError(_either(DECODERS, ""))
    return value


def _matrix(value: Any) -> Any:
    if not isinstance(value, str):
        if callable(value) or len(getattr(value, "shape", ())) == 2:
            return value
    elif is_reference(value) or value.lower().endswith(".npy"):
        return value
    elif _word(value) in MATRICES:
        return _word(value)
    raise ValueError(_either(MATRICES, ", a .npy file, or module:name"))


Word = BeforeValidator(_word)
Number = Annotated[float, BeforeValidator(_number)]
Whole = Annotated[int, BeforeValidator(_number)]
Positive = Annotated[Number, Field(gt=0, le=1e30)]
NonNegative = Annotated[Number, Field(ge=0, le=1e30)]
Share = Annotated[Number, Field(ge=0, le=1)]
Decibels = Annotated[Number, Field(ge=-300, le=300)]
Count = Annotated[Whole, Field(ge=1)]
Rounds = Annotated[Whole, Field(ge=0, le=1000)]
Rate = Annotated[Number, Field(ge=0, le=MAX_RATE)]
Point = Annotated[list[Number], Field(min_length=2, max_length=2)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Block(Section):
    share: Annotated[Share, Field(gt=0)]
    sparsity: Share


class Signal(Section):
    n: Annotated[Count, Field(le=10**9)] = Field(default=1000, description="Length of a synthetic signal.")
    sparsity: Share = Field(
        default=0.1, description="Probability that a position is non-zero in all sensors."
    )
    blocks: Annotated[list[Block], Field(min_length=1)] | None = Field(
        default=None,
        description="Instead of `sparsity`: a list of `{share, sparsity}`, with shares that add up to 1.",
    )
    correlation: Annotated[Number, Field(ge=-1, le=1)] = Field(
        default=0.0,
        description="Between any two sensors' non-zeros. It may be negative for two sensors only.",
    )
    private_sparsity: Share = Field(
        default=0.0, description="Probability of a non-zero that only one sensor has."
    )
    amplitudes: Annotated[Literal["gaussian", "uniform", "three-point"], Word] = Field(
        default="gaussian",
        description="Or `uniform`, or `three-point`: nearly the worst case for soft thresholding.",
    )
    windows: Annotated[Count, Field(le=100_000)] = Field(
        default=1, description="Signals in a trial, one after another."
    )
    drift: Share = Field(default=0.0, description="Share of the support that moves between windows.")
    source: Any = Field(
        default=None, description="Your own function `(random, count, n)` that draws a window's signals."
    )
    file: Any = Field(
        default=None,
        description="Real input: a table, NumPy, WAV or picture file, a list of files, an array or a "
        "DataFrame.",
    )
    columns: Annotated[list[str | int], Field(min_length=1)] | None = Field(
        default=None, description="The input's sensors to use. Default: all."
    )
    size: Annotated[list[Annotated[Count, Field(le=16384)]], Field(min_length=2, max_length=2)] | None = (
        Field(default=None, description="`[width, height]` to which pictures are cropped and scaled.")
    )
    window: Annotated[Whole, Field(ge=8)] | None = Field(
        default=None,
        description="Samples of a recording that are sensed together. Default: 512, or less for a short one.",
    )
    train: Annotated[Share, Field(lt=1)] | None = Field(
        default=None,
        description="Share at the start of a recording that serves for learning. Default: 0.5, or 0 if "
        "nothing needs it.",
    )
    basis: Annotated[str, Field(min_length=1)] | None = Field(
        default=None,
        description="`dct`, an orthogonal wavelet, `learned`, or a saved dictionary. Default: `dct`, but "
        "`db4` for pictures whose sides divide by 16.",
    )
    atoms: Annotated[Count, Field(le=8192)] | None = Field(
        default=None, description="Of a learned basis. Default: the window's length."
    )
    prior: Any = Field(
        default=None,
        description="`fitted` (default with training), `learned` from the measurements, a saved prior, "
        "or your own.",
    )
    mixed: bool = Field(
        default=False,
        description="The file holds sources. `sensors.count` sensors observe random mixtures of them, "
        "which are separated afterwards.",
    )
    sample_seconds: Positive | None = Field(
        default=None, description="Time between samples. Default: the file's, or 1."
    )


class SensorKeys(Section):
    """Each is one number, or a list with one for each sensor."""

    noise_variance: NonNegative | list[NonNegative] = Field(default=0.0, description="On each measurement.")
    snr_db: Decibels | list[Decibels] | None = Field(
        default=None,
        description="Instead of `noise_variance`: a measurement's SNR under uniform column power.",
    )
    power: Positive | list[Positive] = Field(
        default=1.0, description="Mean squared norm of a sensor's columns."
    )
    cost: Positive | list[Positive] = Field(default=1.0, description="Of one measurement.")
    min_rate: Rate | list[Rate] = Field(default=0.0, description="The least rate that a sensor may get.")
    max_rate: Rate | list[Rate] | None = Field(
        default=None, description="The greatest. Default: 10, or 1 for real input."
    )


class SensorClass(SensorKeys):
    name: Annotated[str, Field(min_length=1)]
    count: Annotated[Count, Field(le=MAX_SENSORS)]


class Sensors(SensorKeys):
    count: Annotated[Count, Field(le=MAX_SENSORS)] | None = Field(
        default=None, description="Number of sensors. Default: the input's, the length of the lists, or 2."
    )
    classes: Annotated[list[SensorClass], Field(min_length=1)] | None = Field(
        default=None,
        description="Instead of `count`: tables with a `name`, a `count` and any of the six keys above.",
    )
    matrix: Annotated[Any, BeforeValidator(_matrix)] = Field(
        default="gaussian",
        description="Or `rademacher`, `sparse-binary`, `dct`, `subsample`, `staggered`, or your own.",
    )
    shared_matrix: bool = Field(default=False, description="All sensors use the same matrix.")


class AllocationRules(Section):
    rates: Annotated[Any, BeforeValidator(_rates)] = Field(
        default="optimal",
        description="Or `equal`, `corner`, `adaptive`, a rate for each sensor, or your own policy.",
    )
    budget: Positive | None = Field(
        default=None, description="The sum of cost x rate. Default: the least that reaches the target."
    )
    mean_rate: Annotated[Rate, Field(gt=0)] | None = Field(
        default=None, description="Instead of `budget`: what equal rates of this size cost."
    )
    reliability: Annotated[Number, Field(ge=0.5, le=0.9999)] = Field(
        default=0.95, description="Share of trials in which the target is to be reached."
    )
    objective: Annotated[Literal["mean", "worst"], Word] = Field(
        default="mean", description="Or `worst`: whose error a budget is to make least."
    )
    finite_size: bool = Field(default=True, description="`false`: the asymptotic plan, with no margins.")
    column_power: Annotated[Literal["optimal", "uniform", "minimax", "contour"], Word] | list[NonNegative] = (
        Field(
            default="optimal",
            description="Or `uniform`, `minimax`, `contour`, or relative powers, one for each block.",
        )
    )
    power_budget: Positive | None = Field(
        default=None, description="Instead of `sensors.power`: a total for the planner to share."
    )


class Fusion(Section):
    decoder: Annotated[str, Word, AfterValidator(_decoder)] = Field(
        default="joint", description=f"Or {', '.join(f'`{name}`' for name in DECODERS[1:])}."
    )
    options: dict[str, Any] | None = Field(
        default=None, description="For the decoders that do not run in rounds, such as `{penalty = 0.01}`."
    )
    schedule: Annotated[Literal["type1", "type2"], Word] = Field(
        default="type1",
        description="`type1`: all sensors update in every round. `type2`: the lead runs ahead alone.",
    )
    step: Annotated[Literal["amp", "vamp"], Word] | None = Field(
        default=None, description="`amp` or `vamp`. Default: `amp` where its assumptions hold."
    )
    learn: bool | None = Field(
        default=None, description="Learn the prior by EM during the rounds. Default: where none is known."
    )
    damping: Annotated[Share, Field(gt=0)] | None = Field(
        default=None,
        description="Share of each step that is taken. Default: 0.7 to 1, by the step and the size.",
    )
    finish: bool = Field(
        default=True, description="Solve directly once the support is clear, where that is faster."
    )
    tolerance: NonNegative = Field(
        default=1e-3,
        description="A sensor is at rest once its squared change is this share of the error it expects.",
    )
    max_rounds: Annotated[Count, Field(le=100_000)] | None = Field(
        default=None, description="Default: 500, falling to 100 between n = 200,000 and 1,000,000."
    )


class Failure(Section):
    sensor: Count | str
    round: Annotated[Whole, Field(ge=0)]


class Link(Section):
    mode: Annotated[Literal["message-passing", "upload"], Word] | None = Field(
        default=None,
        description="`message-passing`, or `upload`: the default for decoders that do not run in rounds.",
    )
    loss: Share | list[Share] = Field(
        default=0.0, description="Chance that a message is lost, on each hop and in both directions."
    )
    burst: Annotated[Number, Field(ge=1, le=1000)] | None = Field(
        default=None, description="Mean length of a run of losses. Default: losses are independent."
    )
    retries: Annotated[Whole, Field(ge=0, le=16)] = Field(
        default=0, description="Times that a lost message is sent again within its round."
    )
    delay: Rounds | list[Rounds] = Field(
        default=0, description="Rounds by which a sensor's evidence is late."
    )
    bits: Annotated[Count, Field(le=32)] | None = Field(
        default=None, description="For each value sent. Default: 64, with no quantisation."
    )
    failures: list[Failure] | None = Field(
        default=None,
        description="A list of `{sensor, round}`: a name or a number from 1, and when it stops for good.",
    )
    topology: Annotated[Literal["star", "tree"], Word] = Field(
        default="star", description="Or `tree`: multi-hop, built from the positions."
    )
    positions: str | list[Point] | None = Field(
        default=None, description="In metres: a table of id, x and y, or a list of `[x, y]`."
    )
    base: Point | None = Field(
        default=None, description="Where the fusion centre is. Default: the sensors' centre."
    )
    range: Positive | None = Field(
        default=None, description="The longest hop of a tree. Default: about the least that connects all."
    )


class Energy(Section):
    battery_joules: Positive | list[Positive] = Field(default=20_000.0, description="About two AA cells.")
    idle_watts: NonNegative = Field(default=3e-5, description="Drawn all the time.")
    sample_joules: NonNegative = Field(default=1e-4, description="To take one sample.")
    electronics_joules: NonNegative = Field(default=5e-8, description="To send or to receive one bit.")
    amplifier_joules: NonNegative = Field(
        default=1e-10, description="To send one bit, for each square metre of distance."
    )
    distance: NonNegative = Field(
        default=20.0, description="Metres to the fusion centre, where no positions are given."
    )
