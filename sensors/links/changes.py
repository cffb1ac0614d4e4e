"""Evidence as the changes that matter since what the receiver holds.

The two ends of a hop hold, for each component, its log likelihood ratio with the factors integrated out, as a
whole level; the factors' mean; and a root of their precision. Unlike the terms that add, these bear rounding.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sensors.arrays import Floats, Ints
from sensors.compiled import kernel
from sensors.denoisers.protocol import Denoiser
from sensors.links import entropy
from sensors.messages import Evidence, plus
from sensors.operators.generator import key_of, words
from sensors.priors.groups import VarianceGroups
from sensors.priors.mixture import GaussianMixture
from sensors.priors.posterior import factor_covariance

STEP, KNEE, CLIP = 2.0, 3.0, 20.0  # of a log ratio: between levels, where they begin to spread, and the most
MATTERS = 0.04  # the least change that is sent, in the arcsine of a probability's root
HYSTERESIS = 0.75  # levels: a ratio at the edge of one must not go to and fro
MEAN_STEP = 0.5  # deviations of the factors
WORTH = 0.5  # the least squared change of a mean, in steps and times its probability, that is sent
FINE = 0.15  # of those steps, for real signals, vector AMP and thresholds, in which rounding feeds back
STALE = 0.03  # the relative change of their precision's root at which it is sent again
ECHO = 1.5  # the most that other senders are taken to add, who may be withholding the same change


class Held(NamedTuple):
    levels: Ints  # (1 + components, n): the best component against zero, and each against the best
    dither: Floats  # added to them for good: a bias from rounding would add up over the senders
    means: Floats  # (components, rank, n)
    roots: Floats  # (groups, components, rank, rank): lower triangular
    shared: Evidence  # all that follows from the means and the roots


@dataclass(frozen=True, eq=False)
class ChangeCoder:
    """For one direction, in which the rounding errors and withheld changes of `senders` add up."""

    denoiser: Denoiser
    prior: GaussianMixture
    groups: VarianceGroups
    senders: int
    fine: bool = False

    def nothing(self, like: Evidence, sender: int) -> Held:
        (components, n), rank = like.log_ratios.shape, like.information.shape[1]
        roots = np.zeros(like.precision.shape) + np.eye(rank) * self.senders**-0.5
        levels = np.zeros((self.prior.sparse + components * (components > 1), n), np.int64)
        dither = (words(key_of(0, sender), 0, levels.size) / 2.0**64 - 0.5) * (self.senders > 1)
        means = np.zeros(like.information.shape)
        return Held(levels, dither.reshape(levels.shape), means, roots, self._shared(means, roots))

    def evidence(self, held: Held) -> Evidence:
        ratios = KNEE * np.sinh((held.levels + held.dither) * self._step / KNEE)
        ratios = ratios[:1] + ratios[1:] if self.prior.sparse and len(ratios) > 1 else ratios
        return held.shared._replace(log_ratios=ratios + held.shared.log_ratios)

    def encode(self, message: Evidence, held: Held, rest: Evidence) -> tuple[bytes, Held]:
        """The bytes, and what the receiver will hold. `rest` is what the sender has of other evidence."""
        head, ratios, base = b"", message.log_ratios, held
        steps: Ints = np.zeros(held.means.shape, np.int64)
        if held.means.size:
            head, roots, steps = self._factors(message, held, rest)
            ratios = ratios + self._integral(*message[1:3])
            held = self._moved(held, roots, steps)
        best = ratios.max(axis=0, keepdims=True)
        wanted = np.concatenate([best[: self.prior.sparse], ratios - best][: 1 + (len(ratios) > 1)])
        changes = self._changes(held, wanted, rest)
        data = head + entropy.pack(np.append(changes, steps), self._contexts(base))
        return data, held._replace(levels=held.levels + changes)

    def decode(self, data: bytes, held: Held) -> Held:
        roots, size = _roots(data, held.roots)
        changes, steps = np.split(entropy.unpack(data[size:], self._contexts(held)), [held.levels.size])
        levels = held.levels + changes.reshape(held.levels.shape)
        return self._moved(held, roots, steps.reshape(held.means.shape))._replace(levels=levels)

    def _changes(self, held: Held, wanted: Floats, rest: Evidence) -> Ints:
        """Of the levels, where they matter."""
        wanted = np.clip(wanted, -CLIP, CLIP) if self.denoiser.saturates else wanted
        exact = KNEE * np.arcsinh(wanted / KNEE) / self._step - held.dither
        levels = np.where(abs(exact - held.levels) > HYSTERESIS, np.rint(exact).astype(np.int64), held.levels)
        if not self.denoiser.saturates:
            return np.asarray(levels - held.levels)
        old, new = (plus(self.evidence(one), rest) for one in (held, held._replace(levels=levels)))
        others = np.clip((self.senders**0.5 - 1) * (new.log_ratios - old.log_ratios), -ECHO, ECHO)
        before, after = map(self._probabilities, (old, new._replace(log_ratios=new.log_ratios + others)))
        moves = abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before))).max(axis=0)
        return np.asarray((levels - held.levels) * (moves > MATTERS * self._fineness))

    @property
    def _step(self) -> float:
        return float(STEP * self._fineness / self.senders ** (1 / 3))

    @property
    def _fineness(self) -> float:
        return FINE if self.fine or not self.denoiser.saturates else 1.0

    def _probabilities(self, total: Evidence) -> Floats:
        return np.asarray(self.denoiser.pooled(self.prior, total).probabilities[0])

    def _factors(self, message: Evidence, held: Held, rest: Evidence) -> tuple[bytes, Floats, Ints]:
        """The stale roots as bytes; all as they will be held; and the steps of the likely means."""
        weights = message.precision + self._floor(message.precision)
        roots = np.linalg.cholesky(weights + 1e-12 * weights * np.eye(weights.shape[-1]))
        stale = abs(np.linalg.solve(held.roots, roots) - np.eye(roots.shape[-1])).max(axis=(2, 3)) > STALE
        lower = np.tri(roots.shape[-1], dtype=bool)
        head = np.packbits(stale).tobytes() + roots[stale][:, lower].astype("<f4").tobytes()
        means = self._times(np.linalg.inv(roots @ roots.swapaxes(2, 3)), message.information)
        sent = _roots(head, held.roots)[0]
        steps = self._times(sent.swapaxes(2, 3), means - held.means) / (MEAN_STEP * self._fineness)
        likely = np.maximum(*(self._probabilities(plus(one, rest)) for one in (message, self.evidence(held))))
        worth = likely[:, None] * np.square(steps) > WORTH
        return head, sent, np.clip(np.rint(steps * worth), -entropy.LARGEST, entropy.LARGEST).astype(np.int64)

    def _moved(self, held: Held, roots: Floats, steps: Ints) -> Held:
        if not steps.size:
            return held
        change = self._times(np.linalg.inv(roots.swapaxes(2, 3)), MEAN_STEP * self._fineness * steps)
        means = held.means + change
        return held._replace(means=means, roots=roots, shared=self._shared(means, roots))

    def _shared(self, means: Floats, roots: Floats) -> Evidence:
        if not means.size:
            return Evidence(np.zeros(1), means, roots)
        weights = roots @ roots.swapaxes(2, 3)
        information, precision = self._times(weights, means), weights - self._floor(weights)
        return Evidence(-self._integral(information, precision), information, precision)

    def _contexts(self, held: Held) -> Ints:
        """A level's is roughly its value. A mean's is its component, its factor and its position's level."""
        rough = np.digitize(held.levels, [-3, -1, 0, 1, 2, 3, 5])
        channels = np.arange(held.means.size // held.levels.shape[1]).reshape(*held.means.shape[:2], 1)
        rows = np.arange(len(rough))[:, None]
        return np.append(8 * rows + rough, 8 * (len(rough) + channels) + rough[-len(channels) :, None])

    def _floor(self, precision: Floats) -> Floats:
        """The senders' shares of the factors' own precision, which keep a mean finite."""
        return np.eye(precision.shape[-1]) / self.senders

    def _integral(self, information: Floats, precision: Floats) -> Floats:
        """What integrating the factors out adds to the log ratios."""
        covariance, log_det = factor_covariance(precision)
        squares = (self._times(covariance, information) * information).sum(axis=1)
        return np.asarray((squares - log_det.T.repeat(self.groups.sizes, axis=1)) / 2)

    def _times(self, matrices: Floats, vectors: Floats) -> Floats:
        """Each position's vectors, by the matrices of its group."""
        return _products(np.ascontiguousarray(matrices), np.ascontiguousarray(vectors), self.groups.edges)


@kernel
def _products(matrices: Floats, vectors: Floats, edges: Ints) -> Floats:
    products = np.zeros(vectors.shape)
    for g, c, j, other in np.ndindex(matrices.shape):
        total, vector = products[c, j, edges[g] : edges[g + 1]], vectors[c, other, edges[g] : edges[g + 1]]
        for i in range(len(total)):
            total[i] += matrices[g, c, j, other] * vector[i]
    return products


def _roots(data: bytes, held: Floats) -> tuple[Floats, int]:
    """With those that the data begin with, and the bytes that they take."""
    if not held.size:
        return held, 0
    count, lower = held.shape[0] * held.shape[1], np.tri(held.shape[-1], dtype=bool)
    fresh = np.unpackbits(np.frombuffer(data, np.uint8, start := (count + 7) // 8), count=count) > 0
    entries, roots = np.frombuffer(data, "<f4", fresh.sum() * lower.sum(), start), held.copy()
    roots[fresh.reshape(*held.shape[:2], 1, 1) & lower] = entries
    return roots, start + entries.nbytes
