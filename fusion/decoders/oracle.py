"""The best linear estimate given the true support: a bound for the decoders that must find it.

On the support, sensor k's amplitudes are factors_k u + its own part, where u is shared by all sensors. Each
sensor's own part is eliminated first, which leaves one system for u.
"""

import numpy as np

from fusion.decoders.columns import ColumnDecoder, Data
from fusion.decoders.systems import System, systems_of
from fusion.reconstruction import Reconstruction
from sensors.arrays import Floats, Ints, Mask
from sensors.errors import InputError
from sensors.priors.mixture import GaussianMixture

MAX_SHARED = 8000  # unknowns in u; their system takes half a gigabyte


class Oracle(ColumnDecoder):
    needs_support, needs_real = True, False
    column_power = "optimal"

    def solve(self, data: Data) -> Reconstruction:
        if data.received.support is None:
            raise InputError("oracle needs the true support, so it runs in simulations only")
        return Reconstruction(_estimate(data, data.received.support), "converged", 1)


def _estimate(data: Data, support: Mask) -> Floats:
    prior, rank, union = data.prior, data.prior.rank, np.flatnonzero(support.any(axis=0))
    if len(union) * rank > MAX_SHARED:
        raise InputError(f"oracle handles {MAX_SHARED} correlated amplitudes, not {len(union) * rank}")
    band = np.repeat(np.arange(len(prior.weights)), np.diff(prior.edges))
    means, variances, factors = _moments(prior)
    precision, information, parts = np.eye(len(union) * rank), np.zeros(len(union) * rank), []
    signals = (means[:, band] * support).astype(data.measurements[0].dtype)
    for k, system in enumerate(systems_of(data)):
        columns = np.flatnonzero(support[k])
        own, loadings = variances[k, band[columns]], factors[k, band[columns]]
        own = own * prior.gains[k, columns] if prior.gains.size else own
        centred = System(k, system.matrix, system.y - system.matrix @ signals[k])
        coupling, evidence = _eliminate(centred, columns, own, float(data.noise_variance[k]), rank > 0)
        unknowns = np.searchsorted(union, columns)[:, None] * rank + np.arange(rank)
        if rank:
            block = np.einsum("ia,ij,jb->iajb", loadings, coupling, loadings)
            precision[np.ix_(unknowns.ravel(), unknowns.ravel())] += block.reshape(
                unknowns.size, unknowns.size
            )
            information[unknowns] += loadings * evidence[:, None]
        parts.append((columns, own, loadings, unknowns, coupling, evidence))
    shared = np.linalg.solve(precision, information)
    for signal, (columns, own, loadings, unknowns, coupling, evidence) in zip(signals, parts, strict=True):
        common = (loadings * shared[unknowns]).sum(axis=1)
        signal[columns] += common + own * (evidence - coupling @ common if rank else evidence)
    return np.asarray(signals)


def _eliminate(
    system: System, columns: Ints, own: Floats, noise: float, coupled: bool
) -> tuple[Floats, Floats]:
    """A'W A (if `coupled`) and A'W y, where W^-1 = A diag(own) A' + noise I, on these columns."""
    chosen = system.matrix.take(columns, axis=1)
    gram, along = chosen.conj().T @ chosen, system.y @ chosen.conj()
    expected = float(own @ gram.diagonal().real) / max(len(system.y), 1)
    noise = max(noise, 100 * system.least_noise, 1e-10 * expected) or 1.0
    sides = np.column_stack([gram, along]) if coupled else along[:, None]
    solved = np.linalg.solve(gram * own + noise * np.eye(len(own)), sides)
    return solved[:, :-1], solved[:, -1]


def _moments(prior: GaussianMixture) -> tuple[Floats, Floats, Floats]:
    """Means and own variances (sensors, bands) and factors (sensors, bands, rank) of a non-zero."""
    shares = prior.weights / np.maximum(prior.weights.sum(axis=1, keepdims=True), 1e-300)
    means = (prior.means * shares).sum(axis=-1)
    total = (prior.mean_squares * shares).sum(axis=-1) - means**2
    stacked = (prior.factors * np.sqrt(shares)[..., None]).reshape(*total.shape, -1)
    directions, strengths, _ = np.linalg.svd(stacked.transpose(1, 0, 2), full_matrices=False)
    factors = np.zeros((*total.shape, prior.rank))
    kept = (directions * strengths[:, None, :])[..., : prior.rank].transpose(1, 0, 2)
    factors[..., : kept.shape[-1]] = kept
    return means, np.maximum(total - np.square(factors).sum(axis=-1), 0), factors
