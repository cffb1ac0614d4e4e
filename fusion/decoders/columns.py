"""What the decoders that have no rounds are given, ours and users' alike."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from fusion.decoders.base import Decoder, Received
from fusion.decoders.message_passing import with_statistics
from fusion.reconstruction import Reconstruction
from sensors.arrays import Floats, shaped
from sensors.priors.mixture import GaussianMixture

CHOOSE_THE_RESIDUAL = "nonzeros", "penalty", "ridge", "sigma"  # options, where they are given

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


class Data:
    """One window's equations, `measurements[k] = matrices[k] @ signals[k] + noise`, for K sensors.

    Attributes:
        measurements: K vectors, which may differ in length.
        n: the length of a signal.
    """

    def __init__(self, received: Received) -> None:
        self.received, self.n = received, received.prior.n
        self.measurements = [vector.copy() for vector in received.data.likelihood.vectors]

    @cached_property
    def matrices(self) -> list[Any]:
        """K SciPy `LinearOperator`s, each of shape (its measurements, n)."""
        return [self.received.data.linear_operator(k) for k in range(len(self.measurements))]

    def dense(self) -> list[Floats]:
        """The same matrices as arrays, which are yours to change."""
        return [self.received.data.matrix(k).copy() for k in range(len(self.measurements))]

    @property
    def prior(self) -> GaussianMixture:
        """As given or, on first use, learned by the joint decoder."""
        data, prior, known = self.received.data, self.received.prior, self.received.known
        return data.with_free_level(prior) if known else self._learned.prior

    @property
    def noise_variance(self) -> Floats:
        """(K,), likewise."""
        noise = self.received.data.likelihood.noise
        noise = self._learned.data.likelihood.noise if noise is None else noise
        assert noise is not None
        return noise.copy()

    @cached_property
    def _learned(self) -> Received:
        return with_statistics(self.received)


class ColumnDecoder(Decoder):
    """Needs the matrices' entries."""

    needs_real = True

    def _answer(self, received: Received) -> Reconstruction:
        found = self.solve(data := Data(received))
        if any(getattr(self, name, None) for name in CHOOSE_THE_RESIDUAL):
            return found
        return replace(found, noise_variance=data.noise_variance)

    @abstractmethod
    def solve(self, data: Data) -> Reconstruction: ...


class OwnDecoder(ColumnDecoder):
    """A user's function of the `Data`. It gets the plan that the joint decoder would."""

    needs_real = False
    column_power = "optimal"

    decoder: Callable[..., Any]

    def solve(self, data: Data) -> Reconstruction:
        shape = len(data.measurements), data.n
        answer = shaped(self.decoder(data), shape, "the decoder's answer", data.received.data.likelihood.real)
        return Reconstruction(answer.copy(), "converged", 0)
