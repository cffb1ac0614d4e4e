"""Where the default decoder goes on to when its rounds fail on a user's matrices, or may have.

Rounds that learn the noise can explain any failure as more noise, so their own word is not always enough.
"""

from dataclasses import replace

import numpy as np

from fusion.decoders.base import Received
from fusion.decoders.checking import checked
from fusion.decoders.regression import Regression
from fusion.decoders.support_search import Finding, SupportSearch
from fusion.reconstruction import Reconstruction
from sensors.arrays import Floats, Ints, energy_of, row_squares
from sensors.priors.mixture import BernoulliGaussian
from sensors.quantiser import Quantised

# Entries of all matrices, up to which the search is worth its time:
AFFORDABLE = 20_000_000  # when there is no answer
COHERENT = 4_000_000  # when other columns could stand in for the answer's
UNSURE = 300_000  # when the rounds expect an NMSE above SURE, or have had fewer than MANY measurements
SURE, MANY = 0.02, 100
COARSE = 0.03  # a quantiser's share of the measurements: that of three bits or fewer
COMPARED = 8  # of the answer's columns


def second_opinion(received: Received, found: Reconstruction) -> Reconstruction:
    """The rounds' answer if it stands, and otherwise that of the search among supports."""
    data, likelihood = received.data, received.data.likelihood
    entries, settled = likelihood.counts.sum() * received.prior.n, found.status == "converged"
    if entries > AFFORDABLE or (settled and not _in_doubt(received, found, int(entries))):
        return found
    heard = np.flatnonzero((likelihood.mean_square > 0) & data.power.any(axis=1))
    if not len(heard):
        return found
    stated = [None] * len(data.power) if likelihood.noise is None else likelihood.noise.tolist()
    search = SupportSearch(
        [Regression(data.matrix(k), likelihood.vectors[k], stated[k]) for k in heard.tolist()]
    )
    finding = search.run(row_squares(found.signals.T))
    if not (settled and _stands(found, finding, heard)):
        found = _answer(received, finding, heard, found.rounds)
    if likelihood.noise is None and not finding.noisy:  # nothing shows that there is any noise
        found = replace(found, noise_variance=np.zeros(len(data.power)))
    return checked(found, data)


def _in_doubt(received: Received, found: Reconstruction, entries: int) -> bool:
    prior, data = received.prior, received.data
    if received.known and (prior.weights.size > 1 or prior.means.any() or prior.sparsity[0] in (0, 1)):
        return False  # the search could not use what this prior says
    assert found.expected_nmse is not None
    cells = data.likelihood  # of which the search sees only the centroids
    coarse = isinstance(cells, Quantised) and (cells.added > COARSE * cells.squares).any()
    if (
        entries <= UNSURE
        and not coarse
        and (found.expected_nmse.max() > SURE or data.likelihood.counts.max() < MANY)
    ):
        return True
    lead = int(data.likelihood.counts.argmax())
    return entries < COHERENT and _coherent(data.operator.matrix(lead), found.signals[lead])


def _coherent(matrix: Floats, signal: Floats) -> bool:
    """Whether the columns of the largest entries are more like others than chance would make them."""
    (m, n), largest = matrix.shape, np.argsort(-abs(signal))[:COMPARED]
    norms = np.sqrt(row_squares(matrix.T))
    overlaps = abs(matrix[:, largest].conj().T @ matrix)
    overlaps[np.arange(len(largest)), largest] = 0
    chance = np.sqrt(-np.expm1(-2 * np.log(1000 * COMPARED * n) / m))
    return bool((overlaps > chance * np.outer(norms[largest], norms)).any())


def _stands(found: Reconstruction, finding: Finding, heard: Ints) -> bool:
    """Unless the search has found a sparse signal that differs by more than its own error."""
    assert found.prior
    # Rounds that use the sensors' correlation are nearer the truth than the search, and so further from it.
    share = 2 if found.prior.rank else 0.02
    apart = energy_of(found.signals[heard] - finding.signals)
    return not finding.sparse or apart <= share * float(finding.errors.sum())


def _answer(received: Received, finding: Finding, heard: Ints, rounds: int) -> Reconstruction:
    count, n, noise = len(received.data.power), received.prior.n, received.data.likelihood.noise

    def of_all(rows: Floats) -> Floats:
        whole = np.zeros((count, *rows.shape[1:]), rows.dtype)
        whole[heard] = rows
        return whole

    signals, errors, size = of_all(finding.signals), of_all(finding.errors), finding.probabilities.sum()
    energy = row_squares(signals) + errors
    learned = BernoulliGaussian(size / n, energy / max(int(size), 1)).mixture(count, n)
    return Reconstruction(
        signals,
        "converged",
        rounds,
        received.prior if received.known else learned,
        of_all(finding.noise) if noise is None else noise,
        finding.probabilities,
        expected_nmse=errors / np.maximum(energy, 1e-300),
        expected_mse=errors / n,
        method="support search",
    )
