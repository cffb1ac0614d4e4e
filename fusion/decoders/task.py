"""What a decoder is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Literal

import numpy as np

from fusion.centre import Status
from sensors.arrays import Floats, Mask, finite_array
from sensors.errors import InputError
from sensors.priors import GaussianMixture


@dataclass(frozen=True, eq=False)
class Statistics:
    prior: GaussianMixture
    noise: Floats  # (sensors,): variances, which may be zero


@dataclass(frozen=True, eq=False)
class Options:
    """A decoder's parameters. What is left out follows from the noise and the prior."""

    penalty: float | None = None  # the weight of the l1 norm; in adaptive pursuit, the cost of a non-zero
    ridge: float | None = None  # the weight of the squared l2 norm
    nonzeros: int | None = None
    nonnegative: bool | None = None
    probabilities: float | Sequence[float] | Floats | Literal["belief"] | None = None  # of being non-zero
    sigma: float | None = None  # asks for adaptive pursuit's published cost, with this noise deviation

    def __post_init__(self) -> None:
        for name in ("penalty", "ridge", "sigma"):
            value, may_be_zero = getattr(self, name), name == "ridge"
            number = isinstance(value, Real) and not isinstance(value, bool)
            if value is not None and not (number and (0 < value < np.inf or (may_be_zero and value == 0))):
                allowed = "zero or a positive number" if may_be_zero else "a positive number"
                raise InputError(f"{name} must be {allowed}, not {value!r}")
        count: object = self.nonzeros
        if count is not None and (not isinstance(count, Integral) or isinstance(count, bool) or count < 1):
            raise InputError(f"nonzeros must be a positive whole number, not {count!r}")
        if not isinstance(self.nonnegative, bool | np.bool_ | None):
            raise InputError(f"nonnegative must be true or false, not {self.nonnegative!r}")
        if isinstance(self.probabilities, str):
            if self.probabilities != "belief":
                raise InputError(f'probabilities must be numbers or "belief", not {self.probabilities!r}')
        elif self.probabilities is not None:
            values = finite_array(self.probabilities, "probabilities")
            if values.ndim > 1 or not ((values >= 0) & (values <= 1)).all():
                raise InputError("probabilities must be one number, or one for each position, from 0 to 1")
        if self.penalty is not None and {"probabilities", "sigma"} & set(self.given):
            raise InputError("penalty sets the cost of a non-zero, so leave out probabilities and sigma")
        if self.sigma is not None and self.ridge == 0:
            raise InputError("sigma needs a positive ridge")

    @property
    def given(self) -> list[str]:
        return [option.name for option in fields(self) if getattr(self, option.name) is not None]


@dataclass(frozen=True, eq=False)
class Task:
    matrices: Sequence[Floats]  # (measurements, n) for each sensor: finite float64 in C order, read-only
    measurements: Sequence[Floats]
    statistics: Callable[[], Statistics]  # cached, but the first call may have to learn them
    belief: Callable[[], Floats]  # (n,): joint AMP's probability that each position is non-zero
    options: Options = field(default_factory=Options)
    support: Mask | None = None  # (sensors, n): the true one, in simulations

    @property
    def n(self) -> int:
        return int(self.matrices[0].shape[1])


@dataclass(frozen=True, eq=False)
class Decoded:
    signals: Floats  # (sensors, n)
    status: Status
    rounds: int  # the decoder's own steps, for the sensor that took the most
