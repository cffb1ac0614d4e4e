"""A group of sensors, and their half of a round."""

import numpy as np

from sensors.arrays import Floats, Ints, Mask
from sensors.denoisers.bayes import Bayes
from sensors.links.protocol import Link
from sensors.messages import Belief, Evidence
from sensors.method import Method
from sensors.priors import GaussianMixture
from sensors.resting import Resting
from sensors.steps.finishing import Finisher
from sensors.steps.protocol import Acquisition

BLOWN_UP = 20  # growth of the residual's mean square at which a sensor has diverged


class SensorGroup:
    def __init__(
        self, data: Acquisition, prior: GaussianMixture, method: Method, link: Link, is_lead: Mask
    ) -> None:
        count = len(data.power)
        self.method, self.link, self.is_lead = method, link, is_lead
        self.lead = int(is_lead.argmax()) if is_lead.any() else None
        if method.shared_matrix:  # correlated signals then have correlated errors, which would count twice
            prior = prior.uncorrelated()
        if method.learn:  # start from the scale that the measurements show
            prior = prior.scaled(data.mean_square / np.maximum(data.expected_square(prior), 1e-300))
        self.first_prior, self.floor = prior, data.floor(prior)
        self.denoiser = method.denoiser(prior, data.cells)
        self.step = method.linear_step(data, prior, self.floor)
        finishes = method.finish and method.pools and prior.weights.shape[1] == 1
        self.finisher = Finisher(data, prior) if finishes else None
        self.waiting = method.decoder == "sequential"  # for the lead to finish
        self.data, self.ceiling = data, BLOWN_UP * (self.step.variance + data.expected_square(prior))

        self.estimate, self.mean = np.zeros((2, count, data.operator.n))
        self.variance = np.zeros(data.power.shape)
        self.resting, self.running = Resting(count, method.tolerance, data.noise), np.ones(count, dtype=bool)
        self.moving, self.expected_nmse = self.resting.moving, self.resting.expected_nmse
        self.diverged = np.zeros(count, dtype=bool)

    def exchange(self, belief: Belief | None) -> Evidence:
        """Answer a belief with new evidence. The first evidence answers no belief."""
        active: Ints
        if belief is None:
            round, active = 0, np.arange(len(self.running))
        else:
            if self.waiting and not belief.solo:
                self.waiting, self.running[self.is_lead], self.moving[self.is_lead] = False, False, False
            wanted = self.running & self.is_lead if belief.solo else self.running
            belief, active = self.link.receive(belief, wanted)
            round = belief.round
            self._update(belief, active)
        values, gains = self.link.send(self._evidence, active, round)
        moving = self.link.unfinished(self.moving)
        return Evidence(round, values, gains, len(active), moving, self._lead_noise())

    @property
    def prior(self) -> GaussianMixture:
        """As the sensors have learned it, if they do."""
        return self.denoiser.prior if isinstance(self.denoiser, Bayes) else self.first_prior

    def _update(self, belief: Belief, active: Ints) -> None:
        step = self.step
        self.denoiser.estimate(step.pseudo, step.precision, belief, active, self.mean, self.variance)
        stepping = self.resting.accept(self.mean, self.variance, step.variance, active, self.estimate)
        if self.finisher:
            solved = self.finisher.solve(belief.values[0, 0], active, belief.round, self.estimate)
            if len(solved):
                self._stop(solved, self.finisher.pseudo_variance(solved, self.estimate))
                stepping = stepping[self.running[stepping]]
        if len(stepping):
            step.update(self.mean, self.variance, stepping)
        if not (step.variance <= self.ceiling).all():
            lost = np.flatnonzero(self.running & ~(step.variance <= self.ceiling))
            self.diverged[lost], self.estimate[lost] = True, 0.0
            self._stop(lost, np.inf)

    def _stop(self, sensors: Ints, variance: Floats | float) -> None:
        """From now on these sensors' evidence is their estimate, with noise of this variance."""
        self.running[sensors] = self.moving[sensors] = False
        self.step.pseudo[sensors] = self.estimate[sensors]
        self.step.precision[sensors] = (
            self.data.power[sensors] / np.maximum(variance, self.floor[sensors])[:, None]
        )
        self.step.variance[sensors] = 0.0
        error = np.minimum(variance, 1e100) * np.count_nonzero(self.estimate[sensors], axis=1)
        energy = np.square(self.estimate[sensors]).sum(axis=1)
        self.expected_nmse[sensors] = np.where(
            self.diverged[sensors], 1.0, error / np.maximum(error + energy, 1e-300)
        )

    def _evidence(self, each: bool) -> tuple[Floats, Floats]:
        precision = self.step.precision * self.is_lead[:, None] if self.waiting else self.step.precision
        return self.denoiser.evidence(self.step.pseudo, precision, each)

    def _lead_noise(self) -> float:
        lead = self.lead
        if lead is None or self.expected_nmse[lead] <= self.method.target:
            return 0.0
        return float(self.step.variance[lead]) if self.link.unfinished(self.moving & self.is_lead) else 0.0
