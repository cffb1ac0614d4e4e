"""The decoders that run in rounds. This is the one place that chooses between AMP and vector AMP."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from fusion.beliefs import Combiner, Pooling
from fusion.centre import Rounds
from fusion.decoders.base import Decoder, Received
from fusion.decoders.checking import checked
from fusion.decoders.conditioning import conditional_mean
from fusion.decoders.fallback import second_opinion
from fusion.reconstruction import Reconstruction
from fusion.repetition import novelty
from fusion.schedules import SCHEDULES, LeadFirst, Schedule, lead_of
from sensors.arrays import Floats, Ints
from sensors.compiled import serial_blas
from sensors.denoisers.bayes import IndividualBayes, JointBayes
from sensors.denoisers.gains import GainedBayes
from sensors.denoisers.minimax import minimax
from sensors.denoisers.own import OwnDenoiser
from sensors.denoisers.thresholds import GroupThreshold, SoftThreshold
from sensors.errors import InputError
from sensors.group import SensorGroup
from sensors.links.perfect import PerfectLink
from sensors.measurements import Measurements, UsersMeasurements
from sensors.method import Method
from sensors.operators.ensemble import Ensemble
from sensors.priors.mixture import BernoulliGaussian, GaussianMixture
from sensors.quantiser import Quantised
from sensors.steps.amp import AmpStep
from sensors.steps.linear import solved_directly
from sensors.steps.vamp import VampStep

STEADY = 400  # measurements beyond the support size in every sensor, from which AMP needs no damping;
# a real signal needs ten times as many
SMALL_PICTURE = 256  # measurements, beyond which AMP does as well on a picture as vector AMP, and far faster
FEW = 100  # measurements, up to which AMP settles on wrong answers for correlated signals in blocks
LOCAL_STEPS = 8
CROWD, CROWD_STEPS = 1000, 100  # sensors, from which one hardly moves the belief; and their local steps
FEW_ROUNDS = 50  # below this limit a round is one step, as the plan for it assumes
TRAVELLING = 0.1  # of the tolerance, for the one block in which a coupled recovery is moving
SLACK = 0.1  # a signal without zeros never fits a threshold exactly, and an exact step would swing about it
CLOSE = 0.01  # of the error: 0.04 dB
EVIDENCE_RANGE = 40  # on the arsinh scale, generously

Halves = tuple[Any, Any]  # what makes the sensors' denoiser, and what makes fusion's combiner


def round_limit(n: int, most: int = 500) -> int:
    """Fewer for very long signals, since a lazily drawn matrix grows with every round."""
    return min(max(10**8 // n, 100), most)


class MessagePassing(Decoder):
    needs_upload = False
    slack: ClassVar[float] = 0.0

    step: Literal["amp", "vamp"] | None = None
    damping: float | None = None
    tolerance: float = 1e-3
    max_rounds: int | None = None
    local_steps: int | None = None

    def decode(self, received: Received) -> Reconstruction:
        received = self._informed(received)
        data, prior, own = received.data, received.prior, isinstance(received.data, UsersMeasurements)
        with serial_blas():  # from the first look at the matrices, lest its threads spin through the rounds
            step = self._step(prior, data.likelihood.counts, data.ensemble, own)
            found = Decoder.decode(self.model_copy(update={"step": step}), received)
            # A sample of rows can miss what makes a user's matrix unfit for AMP.
            unsettled = found.status == "diverged" or (own and self._circles(found))
            if unsettled and step == "amp" and not self.step and not data.ensemble.lazy_rounds:
                other = Decoder.decode(self.model_copy(update={"step": "vamp"}), received)
                return other if found.status == "diverged" or other.status == "converged" else found
        return found

    def rounds(
        self,
        prior: GaussianMixture,
        known: bool,
        counts: Ints,
        ensemble: Ensemble,
        target: float,
        bits: int | None = None,
        log_odds: Floats | None = None,
        linked: bool = False,
        quantised: bool = False,
    ) -> Rounds:
        """For a whole network, whose sensors have `counts` measurements and send values of `bits` bits.

        Only where the rounds are `linked` by radio is an exchange worth sparing. `quantised` measurements
        make the step less smooth.
        """
        step, learn = self._step(prior, counts, ensemble), self._learns(known)
        if learn and prior.gains.size:
            raise InputError("fusion.learn: cannot go with a variance for each position")
        schedule = self._schedule(repeats := known and not novelty(prior, ensemble.shared))
        steady = not quantised and counts.min() >= (
            STEADY + prior.support_size if prior.sparse else 10 * STEADY
        )
        swings = prior.gains.size and ensemble.shared  # damping would set many sensors swinging together
        damping = (0.8 if prior.sparse else 0.7) if step == "vamp" else 1.0 if steady or swings else 0.85
        blur = min((EVIDENCE_RANGE / 2**bits) ** 2, 0.3) if bits and prior.rank else 0.0
        pooling = partial(Pooling, prior.weights, learn, log_odds)
        denoiser, combiner = self._halves(prior, counts, ensemble.parts, pooling)
        limit = self.max_rounds or (ensemble.coupling and ensemble.coupling.rounds) or round_limit(prior.n)
        local = self.local_steps or (self._local_steps(prior, limit) if linked and limit >= FEW_ROUNDS else 1)
        crowd = linked and len(counts) >= CROWD and local == LOCAL_STEPS and not self.local_steps
        local = CROWD_STEPS if crowd else local
        steps = max(limit * (self.local_steps or min(local, LOCAL_STEPS)), local)
        method = Method(
            step=VampStep if step == "vamp" else AmpStep,
            denoiser=denoiser,
            local_steps=local,
            most_steps=min(
                steps,
                max(
                    limit,
                    4 * (self.local_steps or 0),
                    round_limit(prior.n, steps if self.max_rounds else 1000),
                ),
            ),
            damping=self.damping or damping,
            tolerance=max(
                self.tolerance * (TRAVELLING / len(prior.weights) if ensemble.travels else 1), blur / 2
            ),
            closing=0.0
            if linked
            else min(10 * self.tolerance, CLOSE),  # stale evidence too makes changes small
            slack=self.slack * (not prior.sparse),
            finish=getattr(self, "finish", False) and (prior.gaussian or not learn),
            learn=learn,
            least_own=blur + 1e-9,
            settles=crowd and not learn,
            lead_first=schedule is LeadFirst,
            follower_share=1 / max(len(counts) - 1, 1) if repeats and schedule is LeadFirst else 1.0,
            target={Schedule: np.inf, LeadFirst: 0.0}.get(schedule, target),
        )
        return Rounds(method, combiner, schedule, limit)

    def _step(self, prior: GaussianMixture, counts: Ints, ensemble: Ensemble, own: bool = False) -> str:
        """AMP needs independent entries, and many columns to share the energy: a real window has too few.

        A user's `own` matrices come with no basis, so there a prior with bands is the sign of one.
        """
        m = int(counts.max())
        short = solved_directly(m, prior.n) and (len(ensemble.shape) == 1 or m <= SMALL_PICTURE)
        real = ensemble.basis is not None or not prior.sparse or (own and len(prior.weights) > 1)
        few = len(prior.weights) > 1 and prior.rank > 0 and counts.min() <= FEW
        suits = ensemble.independent or (ensemble.signless and m >= STEADY * (10 if real else 1))
        return self.step or ("amp" if suits and not ((real or few) and short) else "vamp")

    def _informed(self, received: Received) -> Received:
        """Rounds that judged the noise for themselves would take whatever they leave for noise."""
        return with_statistics(received)

    def _circles(self, found: Reconstruction) -> bool:
        """To stop at the user's own limit is no failure."""
        return found.status == "max-rounds" and not self.max_rounds

    def _answer(self, received: Received) -> Reconstruction:
        data, prior, counts = received.data, received.prior, received.data.likelihood.counts
        rounds = self.rounds(
            prior,
            received.known,
            counts,
            data.ensemble,
            received.target,
            log_odds=received.log_odds,
            quantised=isinstance(data.likelihood, Quantised),
        )
        is_lead = np.arange(len(counts)) == lead_of(counts, data.likelihood.noise)
        group = SensorGroup(data, prior, rounds.method, PerfectLink(len(counts)), is_lead, received.watch)
        ending = rounds.fuse(lambda belief: [group.exchange(belief)], data.groups)
        return replace(Reconstruction.of(group, ending), method=self.step)

    def _local_steps(self, prior: GaussianMixture, limit: int) -> int:
        """Real signals share their values, not a support, and stale values mislead."""
        return LOCAL_STEPS if prior.sparse else 1

    def _learns(self, known: bool) -> bool:
        return False

    def _schedule(self, repeats: bool) -> type[Schedule]:
        """Where the sensors' evidence `repeats` each other's, summing it would mislead."""
        return Schedule

    @abstractmethod
    def _halves(self, prior: GaussianMixture, counts: Ints, parts: int, pooling: Any) -> Halves: ...


class Sequential(MessagePassing):
    """The lead decodes alone, and then tells the others the support."""

    column_power = "optimal"

    finish: bool = True

    def _schedule(self, repeats: bool) -> type[Schedule]:
        return LeadFirst

    def _halves(self, prior: GaussianMixture, counts: Ints, parts: int, pooling: Any) -> Halves:
        return GainedBayes if prior.gains.size else JointBayes, pooling


class Joint(Sequential):
    """The posterior mean, given all sensors' evidence."""

    predicted = True

    schedule: Literal["type1", "type2"] = "type1"
    learn: bool | None = None

    def decode(self, received: Received) -> Reconstruction:
        if received.data.unsent is not None:
            return checked(conditional_mean(received), received.data)
        found = super().decode(received)
        # Matrices that we draw suit the rounds, so what those cannot recover is out of reach.
        free = isinstance(received.data, UsersMeasurements) and not self.step
        if free and (found.status != "max-rounds" or self._circles(found)):
            with serial_blas():
                return second_opinion(received, found)
        return found

    def _informed(self, received: Received) -> Received:
        return received if received.known or self._learns(False) else with_statistics(received)

    def _learns(self, known: bool) -> bool:
        return not known if self.learn is None else self.learn

    def _schedule(self, repeats: bool) -> type[Schedule]:
        return LeadFirst if repeats else SCHEDULES[self.schedule]


class Separate(MessagePassing):
    """Sensors that send no evidence have nothing to wait for."""

    def _local_steps(self, prior: GaussianMixture, limit: int) -> int:
        return limit


class Individual(Separate):
    """The posterior mean of each sensor alone."""

    column_power = "optimal"

    def _halves(self, prior: GaussianMixture, counts: Ints, parts: int, pooling: Any) -> Halves:
        if prior.gains.size:
            raise InputError("fusion.decoder: individual cannot use a variance for each position")
        return IndividualBayes, Combiner


class SoftThresholding(Separate):
    slack = SLACK

    def _halves(self, prior: GaussianMixture, counts: Ints, parts: int, pooling: Any) -> Halves:
        return partial(SoftThreshold, _thresholds(prior, counts, parts)), Combiner


class GroupThresholding(MessagePassing):
    slack = SLACK

    def _local_steps(self, prior: GaussianMixture, limit: int) -> int:
        return 4 if prior.sparse else 1  # more would spare no exchange

    def _halves(self, prior: GaussianMixture, counts: Ints, parts: int, pooling: Any) -> Halves:
        thresholds = _thresholds(prior, counts, parts * len(counts))
        return partial(GroupThreshold, thresholds), Combiner


class Denoising(MessagePassing):
    """Rounds around a user's denoiser, which sees all sensors at once and has one variance for each."""

    needs_upload = True
    column_power = "uniform"

    denoiser: Callable[..., Any]

    def decode(self, received: Received) -> Reconstruction:
        data, n = received.data, received.prior.n
        data = with_statistics(received).data if data.likelihood.noise is None else data
        power = data.power @ data.groups.sizes / n
        # Columns of unequal power give pseudo-data of one variance only after an exact linear step.
        ensemble = replace(data.ensemble, kind=None) if np.ptp(data.power, axis=1).any() else data.ensemble
        pooled = Measurements(ensemble, data.operator, data.likelihood, np.array([0, n]), power[:, None])
        energy = data.likelihood.mean_square * data.likelihood.counts / np.maximum(n * power, 1e-300)
        scale = BernoulliGaussian(1.0, energy.tolist()).mixture(len(power), n)
        return replace(super().decode(replace(received, data=pooled, prior=scale, known=True)), prior=None)

    def _halves(self, prior: GaussianMixture, counts: Ints, parts: int, pooling: Any) -> Halves:
        return partial(OwnDenoiser, self.denoiser), Combiner


def with_statistics(received: Received) -> Received:
    """With the prior and the noise that the joint decoder learns, where they are not known."""
    if received.known and received.data.likelihood.noise is not None:
        return received
    found = Joint().decode(replace(received, watch=None))
    data, prior, noise = received.data, found.prior, found.noise_variance
    if found.failed:  # what it learned is void: start afresh, with no noise
        scale = data.growth(received.prior)
        prior = received.prior if received.known else received.prior.scaled(scale)
        noise = np.zeros(len(scale)) if data.likelihood.noise is None else data.likelihood.noise
    assert prior and noise is not None
    return replace(received, data=data.with_noise(noise), prior=prior, known=True)


def _thresholds(prior: GaussianMixture, counts: Ints, together: int) -> Floats:
    """The minimax ones. A prior without zeros counts as the densest that could be recovered."""
    sparsity = prior.sparsity
    if sparsity @ prior.shares > 0.99:
        sparsity = np.full(len(sparsity), min(counts.mean() / prior.n, 1) / 4)
    return np.array([minimax(float(chance), together)[1] for chance in sparsity])
