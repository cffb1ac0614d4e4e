"""The LASSO and its kin. In each, z is x times the norms of its matrix's columns."""

from fusion.decoders.blocks import Blocks
from fusion.decoders.columns import ColumnDecoder, Data, NonNegative, Positive
from fusion.decoders.defaults import default_penalty, sparse_view
from fusion.decoders.systems import Solution, System, gather, separately, systems_of
from fusion.reconstruction import Reconstruction


class Lasso(ColumnDecoder):
    """Minimises |y - A x|^2 / 2 + penalty |z|_1."""

    penalty: Positive | None = None
    nonnegative: bool = False

    def solve(self, data: Data) -> Reconstruction:
        return separately(data, self._solve)

    def _solve(self, data: Data, system: System) -> Solution:
        blocks = Blocks([system], self._ridge(data, system), self.nonnegative)
        converged = blocks.approach(self.penalty or default_penalty(data, [system], blocks.largest))
        return Solution(blocks.amplitudes[:, 0], converged, blocks.sweeps)

    def _ridge(self, data: Data, system: System) -> float:
        return 0.0


class ElasticNet(Lasso):
    """Adds ridge |z|^2 / 2: by default the noise over the variance of a non-zero, as a Gaussian one asks."""

    ridge: NonNegative | None = None

    def _ridge(self, data: Data, system: System) -> float:
        if self.ridge is not None:
            return self.ridge
        seen = sparse_view(data, system)
        energy = float(seen.probabilities @ seen.variances)
        return float(data.noise_variance[system.sensor]) * seen.count / energy if energy else 0.0


class GroupLasso(ColumnDecoder):
    """Minimises sum_k |y_k - A_k x_k|^2 / 2 + penalty sum_i |z[:, i]|."""

    penalty: Positive | None = None

    def solve(self, data: Data) -> Reconstruction:
        systems = systems_of(data)
        blocks = Blocks(systems)
        converged = blocks.approach(self.penalty or default_penalty(data, systems, blocks.largest))
        return gather(systems, [Solution(own, converged, blocks.sweeps) for own in blocks.amplitudes.T])
