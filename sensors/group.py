"""A group of sensors, and their half of a round: a denoiser, then a linear step with its likelihood."""

from collections.abc import Callable

import numpy as np

from sensors.arrays import Floats, Ints, Mask, row_squares
from sensors.learning import learned
from sensors.links.protocol import Link
from sensors.measurements import Measurements
from sensors.messages import Belief, Evidence, minus, plus, rows, weighted
from sensors.method import Method
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import Pooled
from sensors.state import Posterior, State, merged
from sensors.steps.finishing import Finisher
from sensors.stopping import StoppingRule
from sensors.strays import Strays

BLOWN_UP = 20  # growth of the residual's mean square at which a sensor has diverged
UNSURE = 2  # measurements, whose misfit counts half

Watch = Callable[[tuple[int, int], Floats], object]  # is shown the round and step, and the estimates after it


class SensorGroup:
    def __init__(
        self,
        data: Measurements,
        prior: GaussianMixture,
        method: Method,
        link: Link,
        is_lead: Mask,
        watch: Watch | None = None,
    ) -> None:
        self.data, self.method, self.link, self.is_lead = data, method, link, is_lead
        self.watch = watch
        self.lead, count = int(is_lead.argmax()) if is_lead.any() else None, len(is_lead)
        if data.ensemble.shared:  # correlated signals then have correlated errors, which would count twice
            prior = prior.uncorrelated()
        fitted = bool(data.ensemble.basis) and not (prior.sparse or method.learn)
        if method.learn:  # start from the scale that the measurements show
            prior = prior.scaled(data.growth(prior))
        prior = data.likelihood.scaled(data.widened(prior) if fitted else prior, data.expected_square)
        self.strays = Strays(prior, data.growth(prior)) if fitted else None
        widest = self.strays.widest if self.strays else prior
        self.step, self.denoiser = method.step(data, widest, method), method.denoiser(widest, data.groups)
        if not (prior.rank and self.step.exact):  # any loud sensor is then on its own
            prior, self.strays = widest, None
        self.stopping = StoppingRule(method.tolerance, method.closing, data.likelihood)
        self.finisher = Finisher(data, prior, method.settles) if method.finish else None

        pseudo, memory = self.step.start()
        self.ceiling = BLOWN_UP * (pseudo.residual + data.expected_square(widest))
        self.state = State(
            prior,
            pseudo,
            Posterior(np.zeros_like(pseudo.mean), np.zeros(data.power.shape)),
            memory,
            self.stopping.start(),
            running=np.ones(count, dtype=bool),
            diverged=np.zeros(count, dtype=bool),
            news=np.zeros(count, dtype=bool),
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
            if self.watch:
                self.watch((0, 0), state.posterior.mean)
        else:
            if state.waiting and not belief.solo:
                state.running[self.is_lead] = state.progress.unconverged[self.is_lead] = False
            state.news[:] = False
            wanted = state.running & self.is_lead if belief.solo else state.running
            heard, active = self.link.receive(belief, wanted)
            if len(active):
                self._iterate(heard, active, belief.round)
            state.waiting &= belief.solo  # only now: the belief held none of the followers' evidence
        sent = self.link.send(self._evidence, active, belief.round if belief else 0)
        waited_for = state.progress.unconverged & state.running
        return Evidence(
            *sent[:3], self.link.unfinished(waited_for | state.news), self._lead_noise(waited_for)
        )

    def expected_mse(self) -> Floats:
        """A real window may be louder or rougher than its prior, and its error then grows with its misfit."""
        state, data, counts = self.state, self.data, self.data.likelihood.counts
        mse: Floats = state.posterior.variance.sum(axis=1) / state.prior.n
        if not data.ensemble.basis or state.prior.sparse:
            return mse
        stepped, surprise = ~state.diverged & (state.solves == 0), self.step.surprise(state)
        if data.ensemble.subsamples:  # quiet samples do not rule out an event between them
            surprise = np.maximum(surprise, np.sqrt(surprise))
        return np.asarray(mse * surprise ** (stepped * counts / (counts + UNSURE)))

    def _iterate(self, belief: Belief, active: Ints, round: int) -> None:
        """A step on the belief, then local ones on the others' part of it and one's own new evidence."""
        state, method = self.state, self.method
        pooled, prior = self.denoiser.pooled(state.prior, belief), state.prior
        settled = method.settles and pooled.certain
        others = minus(belief, self._evidence(active)) if method.local_steps > 1 and not settled else None
        for held, sensors in pooled.apart(active) if method.learn else ():
            prior = learned(prior, self.data.groups, state.pseudo, held, sensors, method.least_own)
        self._update(pooled, active, (round, 0))
        unconverged, moving = state.progress.unconverged.copy(), active
        for step in range(1, method.local_steps):
            if np.count_nonzero(still := (state.progress.unconverged & state.running)[moving]) < len(moving):
                moving, others = moving[still], others and rows(others, still)
            if not len(moving):
                break
            if others:
                pooled = self.denoiser.pooled(state.prior, plus(others, self._evidence(moving)))
            self._update(pooled, moving, (round, step))
        if settled:
            state.running[active] &= state.progress.unconverged[active]
        elif self.denoiser.sends:  # to have converged on stale evidence is not enough
            state.progress.unconverged[:] |= unconverged & state.running
        state.running &= state.progress.updates + method.local_steps <= method.most_steps
        if self.strays:
            prior, new = self.strays.set_apart(prior, self.step.surprise(state) * state.running)
            state.progress.unconverged[new] = True
        state.prior = prior

    def _update(self, pooled: Pooled, active: Ints, when: tuple[int, int]) -> None:
        state, finisher = self.state, None if when[1] else self.finisher
        new = self.denoiser.posterior(state, pooled, active)
        state.progress, stepping = self.stopping.judge(state, new, active)
        state.posterior = merged(state.posterior, active, new)
        for solve in finisher.attempts(state, pooled, active) if finisher else ():
            state.solves[solve.tried] += 1
            state.next_solve[solve.tried] = state.progress.updates[solve.tried] + state.solves[solve.tried]
            state.news[solve.solved] = solve.news
            state.first_solve = state.first_solve or (when if len(solve.solved) else None)
            self._stop(solve.solved, solve.signals, solve.noise)
            stepping = stepping[state.running[stepping]]
        if len(stepping):
            pseudo, state.memory = self.step.update(state, stepping)
            state.pseudo = merged(state.pseudo, stepping, pseudo)
        if np.count_nonzero(bounded := state.pseudo.residual <= self.ceiling) < len(bounded):
            lost = np.flatnonzero(state.running & ~bounded)
            state.diverged[lost] = True
            self._stop(lost, np.zeros((len(lost), self.data.operator.n)), np.full(len(lost), np.inf))
        if self.watch:
            self.watch(when, state.posterior.mean)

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

    def _evidence(self, each: Ints | None) -> Evidence:
        share = 0.0 if self.state.waiting else self.method.follower_share
        if share == 1:
            return self.denoiser.evidence(self.state, each)
        sensors = np.arange(len(self.is_lead)) if each is None else each
        shares = np.where(self.is_lead[sensors], 1.0, share)
        return weighted(self.denoiser.evidence(self.state, sensors), shares, each is not None)

    def _lead_noise(self, waited_for: Mask) -> float:
        if self.lead is None or self.state.progress.expected_nmse[self.lead] <= self.method.target:
            return 0.0
        return float(self.state.pseudo.residual[self.lead]) * self.link.unfinished(waited_for & self.is_lead)
