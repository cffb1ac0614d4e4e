"""The sections of a scenario. The keys' docstrings are the scenario reference in the docs."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from csnet.scenario.mistakes import explain
from csnet.scenario.plugins import fitting, is_reference, name_of, resolve
from fusion.decoders.base import Decoder
from fusion.decoders.columns import OwnDecoder
from fusion.decoders.message_passing import Denoising
from fusion.decoders.table import DECODERS, DEFAULT
from sensors.errors import InputError
from sensors.links.transceivers import FIRST_ORDER, TRANSCEIVERS
from sensors.operators.ensemble import KINDS

MAX_SENSORS = 1_000_000
MAX_RATE = 10
AUTO = "auto"
POLICIES = ("optimal", "equal", "corner", "adaptive")
ROUND_KEYS = (
    "schedule",
    "step",
    "learn",
    "damping",
    "finish",
    "tolerance",
    "max_rounds",
    "local_steps",
    "denoiser",
)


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


def _decoder(value: Any) -> Any:
    if callable(value) or is_reference(value) or (isinstance(value, str) and _word(value) in DECODERS):
        return _word(value)
    raise ValueError(_either(tuple(DECODERS), ", a function, or module:name"))


def _function(value: Any) -> Any:
    if value is None or callable(value) or is_reference(value):
        return value
    raise ValueError("should be a function, or module:name")


def _matrix(value: Any) -> Any:
    if not isinstance(value, str):
        if value is None or callable(value) or len(getattr(value, "shape", ())) == 2:
            return value
    elif is_reference(value) or value.lower().endswith(".npy"):
        return value
    elif _word(value) in KINDS:
        return _word(value)
    raise ValueError(_either(KINDS, ", a .npy file, or module:name"))


def _bits(value: Any) -> Any:
    if value is None or _word(value) == AUTO or (type(value) in (int, float) and value in range(1, 33)):
        return _word(value)
    raise ValueError("should be a whole number from 1 to 32, or auto")


def _radio(value: Any) -> Any:
    if value is None or isinstance(value, dict | BaseModel) or _word(value) in (FIRST_ORDER, *TRANSCEIVERS):
        return _word(value)
    raise ValueError(_either((FIRST_ORDER, *TRANSCEIVERS), ", or a table of figures"))


def _track(value: Any) -> Any:
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float) and 0 <= value <= 1:
        return float(value)
    raise ValueError("should be true, false, or a drift from 0 to 1")


def _listed(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


Names = Annotated[list[str | int], BeforeValidator(_listed)]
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


def _target(value: Any) -> Any:
    each = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    if value is None or (each and all(type(one) in (int, float) and 0 <= one <= 1e30 for one in each)):
        return float(value) if isinstance(value, int) else value
    raise ValueError("should be a number from 0 to 1e30, a list of them, or a table by sensor name")


Target = Annotated[Any, BeforeValidator(_target)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Block(Section):
    share: Annotated[Share, Field(gt=0)]
    sparsity: Share


class PathLoss(Section):
    antennas: Count = 1
    exponent: Annotated[Number, Field(ge=0, le=10)] = 3.67
    shadowing_db: Annotated[Number, Field(ge=0, le=30)] = 0.0
    power_control: bool = True


class Signal(Section):
    n: Annotated[Count, Field(le=10**9)] = 1000
    """Length of a synthetic signal."""
    sparsity: Share = 0.1
    """Probability that a position is non-zero in all sensors."""
    blocks: Annotated[list[Block], Field(min_length=1)] | None = None
    """Instead of `sparsity`: a list of `{share, sparsity}`, with shares that add up to 1."""
    correlation: Annotated[Number, Field(ge=-1, le=1)] = 0.0
    """Between any two sensors' non-zeros. It may be negative for two sensors only."""
    variance: Any = None
    """Of a non-zero: one number, one for each sensor, or a row for each sensor with one for each position,
    which may be in a `.npy` file. Default: 1."""
    path_loss: PathLoss | None = None
    """Instead of `variance`: those of [devices and access points](beyond.md#activity-detection)."""
    complex: bool = False
    """Signals, matrices and noise are [circular complex](beyond.md#complex-signals)."""
    private_sparsity: Share = 0.0
    """Probability of a non-zero that only one sensor has."""
    amplitudes: Annotated[Literal["gaussian", "uniform", "three-point"], Word] = "gaussian"
    """Or `uniform`, or `three-point`: nearly the worst case for soft thresholding."""
    windows: Annotated[Count, Field(le=100000)] = 1
    """Signals in a trial, one after another."""
    drift: Share = 0.0
    """Share of the support that moves between windows."""
    source: Any = None
    """Your own function `(random, count, n)` that draws a window's signals. Their statistics are learned,
    unless `prior` is given."""
    file: Any = None
    """Real input: a [file](input-files.md), a list of files, an array or a DataFrame."""
    columns: Annotated[Names, Field(min_length=1)] | None = None
    """The input's sensors to use. Default: all."""
    exclude: Annotated[Names, Field(min_length=1)] | None = None
    """Sensors, ids or quantities to leave out."""
    time: Annotated[Names, Field(min_length=1)] | None = None
    """A table's column of times; or those of the date and the time; or of the year, month, day and so on."""
    quantity: Annotated[str, Field(min_length=1)] | None = None
    """The one to read, where each sensor logs several. Default: `value` if there is one, else all."""
    missing: Annotated[list[Number | str], BeforeValidator(_listed)] | None = None
    """Numbers or words that stand for a gap. Default: such as -999, where they lie far from all else."""
    resample_seconds: Positive | None = None
    """The interval of a grid on which a table's readings are averaged."""
    size: Annotated[list[Annotated[Count, Field(le=16384)]], Field(min_length=2, max_length=2)] | None = None
    """`[width, height]` to which pictures are cropped and scaled."""
    window: Annotated[Whole, Field(ge=8)] | None = None
    """Samples of a recording that are sensed together. Default: 512, or less for a short one."""
    train: Share | None = None
    """Share at the start of a recording that serves for learning. Default: 0.5, but 1 for `fit`, and 0 if
    nothing needs it."""
    basis: Annotated[str, Field(min_length=1)] | None = None
    """`dct`, an orthogonal wavelet, `learned`, or a saved dictionary. Default: `dct`, but `db4` for pictures
    whose sides divide by 16."""
    atoms: Annotated[Count, Field(le=8192)] | None = None
    """Of a learned basis. Default: the window's length."""
    prior: Any = None
    """`fitted` (default with training), `learned` from the measurements, a saved prior, or your own."""
    mixed: bool = False
    """The file holds sources. `sensors.count` sensors observe random mixtures of them, which are separated
    afterwards."""
    sample_seconds: Positive | None = None
    """Time between samples. Default: the file's, or 1."""


class SensorKeys(Section):
    """Each is one number, or a list with one for each sensor."""

    noise_variance: NonNegative | list[NonNegative] = 0.0
    """On each measurement."""
    snr_db: Decibels | list[Decibels] | None = None
    """Instead of `noise_variance`: a measurement's SNR under uniform column power."""
    power: Positive | list[Positive] = 1.0
    """Mean squared norm of a sensor's columns."""
    cost: Positive | list[Positive] = 1.0
    """Of one measurement."""
    min_rate: Rate | list[Rate] = 0.0
    """The least rate that a sensor may get."""
    max_rate: Rate | list[Rate] | None = None
    """The greatest. Default: 10, or 1 for real input."""


class SensorClass(SensorKeys):
    name: Annotated[str, Field(min_length=1)]
    count: Annotated[Count, Field(le=MAX_SENSORS)]


class Sensors(SensorKeys):
    count: Annotated[Count, Field(le=MAX_SENSORS)] | None = None
    """Number of sensors. Default: the input's, the length of the lists, or 2."""
    classes: Annotated[list[SensorClass], Field(min_length=1)] | None = None
    """Instead of `count`: tables with a `name`, a `count` and any of the six keys above."""
    matrix: Annotated[Any, BeforeValidator(_matrix)] = None
    """`gaussian`, `rademacher`, `sparse-binary`, `dct`, `subsample`, `staggered`, `coefficients`,
    [`coupled`](beyond.md#coupled-matrices), or your own.
    Default: `gaussian`, but `dct` from 500,000 pixels, and for a recording the
     [best in training](real-data.md#matrices)."""
    shared_matrix: bool = False
    """All sensors use the same matrix."""
    encoder: Annotated[Literal["matrix", "transform", "delta"], Word] | None = None
    """`matrix` (default), or a [coder on the node](node-coders.md): `transform` or `delta`."""


class AllocationRules(Section):
    rates: Annotated[Any, BeforeValidator(_rates)] = "optimal"
    """Or `equal`, `corner`, `adaptive`, a rate for each sensor, or your own policy."""
    budget: Positive | None = None
    """The sum of cost x rate. Default: the least that reaches the target, or for real input without one, a
    mean rate of 0.2."""
    mean_rate: Annotated[Rate, Field(gt=0)] | None = None
    """Instead of `budget`: what equal rates of this size cost."""
    bytes: Annotated[Positive, Field(le=1e15)] | None = None
    """Instead of `budget`: of all sensors' packets in a window. They upload, with planned bits by default."""
    reliability: Annotated[Number, Field(ge=0.5, le=0.9999)] = 0.95
    """Share of trials in which the target is to be reached; for a recording, of each sensor's windows."""
    objective: Annotated[Literal["mean", "worst"], Word] = "mean"
    """Or `worst`: whose error a budget is to make least."""
    finite_size: bool = True
    """`false`: the asymptotic plan, with no margins."""
    column_power: Annotated[Literal["optimal", "uniform", "minimax", "contour"], Word] | list[NonNegative] = (
        "optimal"
    )
    """Or `uniform`, `minimax`, `contour`, or relative powers, one for each block."""
    power_budget: Positive | None = None
    """Instead of `sensors.power`: a total for the planner to share."""


class Fusion(Section):
    decoder: Annotated[Any, BeforeValidator(_decoder)] = DEFAULT
    """Or another of the [decoders](decoders.md), or your own function."""
    denoiser: Annotated[Any, BeforeValidator(_function)] = None
    """Your own function, which the rounds call in place of the Bayesian denoiser."""
    options: dict[str, Any] | None = None
    """For the decoders that do not run in rounds, such as `{penalty = 0.01}`."""
    schedule: Annotated[Literal["type1", "type2"], Word] = "type1"
    """`type1`: all sensors update in every round. `type2`: the lead runs ahead alone."""
    step: Annotated[Literal["amp", "vamp"], Word] | None = None
    """`amp` or `vamp`. Default: `amp` where its assumptions hold."""
    learn: bool | None = None
    """Learn the prior by EM during the rounds. Default: where none is known."""
    damping: Annotated[Share, Field(gt=0)] | None = None
    """Share of each step that is taken. Default: 0.7 to 1, by the step and the size."""
    finish: bool = True
    """Solve directly once the support is clear, where that is faster."""
    tolerance: NonNegative = 0.001
    """A sensor has converged once its squared change is this share of the error it expects. In an upload, ten
    times that, up to 0.01, does once the changes halve each round."""
    max_rounds: Annotated[Count, Field(le=100000)] | None = None
    """Of exchanges. Default: 500, falling to 100 between n = 200,000 and 1,000,000."""
    local_steps: Annotated[Count, Field(le=1000)] | None = None
    """A sensor's iterations between two exchanges; 1 is the thesis's algorithm. The default is
    [measured](network.md#local-steps)."""
    track: Annotated[bool | float, BeforeValidator(_track)] = False
    """Each window [starts from the belief](beyond.md#tracking) of the one before. `true` assumes
    `signal.drift`; a number is the drift to assume."""

    @property
    def kind(self) -> type[Decoder]:
        if not isinstance(self.decoder, str) or is_reference(self.decoder):
            return OwnDecoder
        return Denoising if self.denoiser and self.decoder == DEFAULT else DECODERS[self.decoder]

    @property
    def name(self) -> str:
        return name_of(self.denoiser if self.kind is Denoising else self.decoder)

    @property
    def option_names(self) -> list[str]:
        """The decoder's settings that are not keys of this section."""
        return [name for name in self.kind.model_fields if name not in vars(self)]

    def made(self) -> Decoder:
        """With a user's `module:name` loaded."""
        keys = {key: getattr(self, key) for key in self.kind.model_fields.keys() & vars(self).keys()}
        for arguments, key in enumerate(("decoder", "denoiser"), start=1):
            if key in keys:
                keys[key] = fitting(resolve(keys[key], f"fusion.{key}"), arguments, f"fusion.{key}")
        options = {name: value for name, value in (self.options or {}).items() if value is not None}
        try:
            return self.kind(**keys, **options)
        except ValidationError as error:
            raise InputError(f"fusion.options: {explain(error, self.kind)}") from None


class Failure(Section):
    sensor: Count | str
    round: Annotated[Whole, Field(ge=0)]


class RadioFigures(Section):
    like: Annotated[str, BeforeValidator(_radio)] | None = None
    bit_rate: Positive | None = None
    transmit_watts: NonNegative | None = None
    receive_watts: NonNegative | None = None
    payload: Annotated[Whole, Field(ge=20, le=2**40)] | None = None
    overhead: Annotated[Whole, Field(ge=0, le=10**6)] | None = None
    acknowledgement: Annotated[Whole, Field(ge=0, le=10**6)] | None = None
    duty_cycle: Annotated[Share, Field(gt=0)] | None = None


class Link(Section):
    mode: Annotated[Literal["message-passing", "upload"], Word] | None = None
    """`message-passing`, or `upload`: the default for recordings, for your own methods, for decoders that
    do not run in rounds, and with `allocation.bytes` or `confirmed = false`."""
    loss: Share | list[Share] = 0.0
    """Chance that a packet is lost, on each hop and in both directions."""
    burst: Annotated[Number, Field(ge=1, le=1000)] | None = None
    """Mean length of a run of losses. Default: losses are independent."""
    retries: Annotated[Whole, Field(ge=0, le=16)] = 0
    """Times that a lost message is sent again within its round."""
    delay: Rounds | list[Rounds] = 0
    """Rounds by which a sensor's evidence is late."""
    confirmed: bool | None = None
    """`false`: an uploaded packet that is still lost after its retries stays lost. Default: `true`."""
    bits: Annotated[int | str | None, BeforeValidator(_bits)] = None
    """For each value sent, or `auto`: coded changes in message passing, and the planner's choice in uploads.
    Default: 64 in message passing and 32 in packets, but `auto` in a recording's packets."""
    radio: Annotated[RadioFigures | str | None, BeforeValidator(_radio)] = None
    """`first-order` (default), `802.15.4`, `ble`, `lorawan-sf7` to `lorawan-sf12`, or a table of
    [your own figures](network.md#radios)."""
    failures: list[Failure] | None = None
    """A list of `{sensor, round}`: a name or a number from 1, and when it stops for good."""
    topology: Annotated[Literal["star", "tree"], Word] = "star"
    """Or `tree`: multi-hop, built from the positions."""
    positions: str | list[Point] | None = None
    """In metres: a table of id, x and y, or a list of `[x, y]`."""
    base: Point | None = None
    """Where the fusion centre is. Default: the sensors' centre."""
    range: Positive | None = None
    """The longest hop of a tree. Default: about the least that connects all."""


class Energy(Section):
    battery_joules: Positive | list[Positive] = 20000.0
    """About two AA cells."""
    idle_watts: NonNegative = 3e-05
    """Drawn all the time."""
    sample_joules: NonNegative = 0.0001
    """To take one sample."""
    compute_joules: NonNegative | None = None
    """For one multiply-add. Default: 6e-10, but 0 with the first-order radio."""
    electronics_joules: NonNegative = 5e-08
    """To send or to receive one bit, on the first-order radio."""
    amplifier_joules: NonNegative = 1e-10
    """To send one bit, for each square metre of distance, likewise."""
    distance: NonNegative = 20.0
    """Metres to the fusion centre, where no positions are given."""
