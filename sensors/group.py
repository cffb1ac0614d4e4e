"""A group of sensors, and their half of a round: a denoiser, then a linear step with its likelihood."""

import numpy as np

from sensors.arrays import Floats, Ints, Mask, row_squares
from sensors.learning import learned
from sensors.links.protocol import Link
from sensors.measurements import Measurements
from sensors.messages import Belief, Evidence, weighted
from sensors.method import Method
from sensors.priors.mixture import GaussianMixture
from sensors.state import Posterior, State, merged
from sensors.steps.finishing import Finisher
from sensors.stopping import StoppingRule

BLOWN_UP = 20  # growth of the residual's mean square at which a sensor has diverged


class SensorGroup:
    def __init__(
        self, data: Measurements, prior: GaussianMixture, method: Method, link: Link, is_lead: Mask
    ) -> None:
        self.data, self.method, self.link, self.is_lead = data, method, link, is_lead
        self.lead, count = int(is_lead.argmax()) if is_lead.any() else None, len(is_lead)
        if data.ensemble.shared:  # correlated signals then have correlated errors, which would count twice
            prior = prior.uncorrelated()
        if method.learn:  # start from the scale that the measurements show
            prior = prior.scaled(
                data.likelihood.mean_square / np.maximum(data.expected_square(prior), 1e-300)
            )
        self.step, self.denoiser = (
            method.step(data, prior, method.damping),
            method.denoiser(prior, data.groups),
        )
        self.stopping = StoppingRule(method.tolerance, data.likelihood)
        self.finisher = Finisher(data, prior) if method.finish else None

        pseudo, memory = self.step.start()
        self.ceiling = BLOWN_UP * (pseudo.residual + data.expected_square(prior))
        self.state = State(
            prior,
            pseudo,
            Posterior(np.zeros(pseudo.mean.shape), np.zeros(data.power.shape)),
            memory,
            self.stopping.start(),
            running=np.ones(count, dtype=bool),
            diverged=np.zeros(count, dtype=bool),
            solves=np.zeros(count, dtype=np.int64),
            next_solve=np.zeros(count, dtype=np.int64),
            waiting=method.lead_first,
        )

    def exchange(self, belief: Belief | None) -> Evidence:
        """Answer a belief with new evidence. The first evidence answers no belief."""
        state = self.state
        active: Ints
        if belief is None:
            active = np.arange(len(state.running))
        else:
            if state.waiting and not belief.solo:
                state.waiting = state.running[self.is_lead] = state.progress.unconverged[self.is_lead] = False
            wanted = state.running & self.is_lead if belief.solo else state.running
            belief, active = self.link.receive(belief, wanted)
            if len(active):
                self._update(belief, active)
        sent = self.link.send(self._evidence, active, belief.round if belief else 0)
        return Evidence(*sent[:3], self.link.unfinished(state.progress.unconverged), self._lead_noise())

    def _update(self, belief: Belief, active: Ints) -> None:
        state = self.state
        new = self.denoiser.posterior(state, belief, active)
        if self.method.learn:
            seen = state.pseudo, belief, active
            state.prior = learned(state.prior, self.data.groups, *seen, self.method.least_own)
        state.progress, stepping = self.stopping.judge(state, new, active)
        state.posterior = merged(state.posterior, active, new)
        for solve in self.finisher.attempts(state, belief, active) if self.finisher else ():
            state.solves[solve.tried] += 1
            state.next_solve[solve.tried] = belief.round + state.solves[solve.tried]
            self._stop(solve.solved, solve.signals, solve.noise)
            stepping = stepping[state.running[stepping]]
        if len(stepping):
            pseudo, state.memory = self.step.update(state, stepping)
            state.pseudo = merged(state.pseudo, stepping, pseudo)
        if np.count_nonzero(bounded := state.pseudo.residual <= self.ceiling) < len(bounded):
            lost = np.flatnonzero(state.running & ~bounded)
            state.diverged[lost] = True
            self._stop(lost, np.zeros((len(lost), self.data.operator.n)), np.full(len(lost), np.inf))

    def _stop(self, sensors: Ints, signals: Floats, noise: Floats) -> None:
        """From now on these sensors' estimates and evidence are these signals, with this noise variance."""
        state, data = self.state, self.data
        state.running[sensors] = state.progress.unconverged[sensors] = False
        state.posterior.mean[sensors] = state.pseudo.mean[sensors] = signals
        state.pseudo.precision[sensors] = data.power[sensors] / noise[:, None]
        state.pseudo.residual[sensors] = 0.0
        error = np.minimum(noise, 1e100) * np.count_nonzero(signals, axis=1)
        error += state.diverged[sensors] * state.prior.energy[sensors] * data.operator.n
        state.posterior.variance[sensors] = np.outer(error, data.groups.sizes / data.operator.n)
        state.progress.expected_nmse[sensors] = error / np.maximum(error + row_squares(signals), 1e-300)

    def _evidence(self, each: bool) -> Evidence:
        share = 0.0 if self.state.waiting else self.method.follower_share
        if share == 1:
            return self.denoiser.evidence(self.state, each)
        return weighted(self.denoiser.evidence(self.state, True), np.where(self.is_lead, 1.0, share), each)

    def _lead_noise(self) -> float:
        lead, progress = self.lead, self.state.progress
        if lead is None or progress.expected_nmse[lead] <= self.method.target:
            return 0.0
        return float(self.state.pseudo.residual[lead]) * self.link.unfinished(
            progress.unconverged & self.is_lead
        )
