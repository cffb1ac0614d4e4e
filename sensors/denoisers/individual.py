"""Bayesian denoising by each sensor on its own evidence alone."""

import numpy as np

from sensors.arrays import Floats, Ints, edges_of
from sensors.denoisers.bayes import Bayes
from sensors.denoisers.pooling import pool
from sensors.denoisers.protocol import no_evidence
from sensors.messages import Belief
from sensors.priors import Cells, GaussianMixture


class Individual:
    def __init__(self, prior: GaussianMixture, cells: Cells) -> None:
        self.bayes, count = Bayes(prior.uncorrelated(), cells), len(prior.variances)
        self.end_to_end = Cells(edges_of(np.tile(cells.sizes, count)), np.tile(cells.band, count))

    def evidence(self, z: Floats, precision: Floats, each: bool) -> tuple[Floats, Floats]:
        return no_evidence(len(z) if each else 1)

    def estimate(
        self, z: Floats, precision: Floats, belief: Belief, active: Ints, mean: Floats, variance: Floats
    ) -> None:
        values, gains = self.bayes.evidence(z, precision, each=True)
        pooled, _ = pool(
            np.concatenate(values, axis=-1), np.concatenate(gains), self.bayes.prior.weights, self.end_to_end
        )
        self.bayes.posterior(
            z, precision, np.stack(np.split(pooled, len(z), axis=-1)), gains[0], active, mean, variance
        )
