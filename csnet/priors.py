"""The priors that users state, and those that a run on a recording saves."""

from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csnet.reading.recording import numbered, pick
from csnet.scenario.plugins import is_reference, resolve
from fusion.recordings.profile import Profile
from sensors.archives import read_archive, titled, under
from sensors.arrays import Floats
from sensors.errors import InputError, blaming
from sensors.priors.mixture import FORMAT, BernoulliGaussian, GaussianMixture, Prior

__all__ = ["BernoulliGaussian", "Fitted", "GaussianMixture", "own_prior"]


def own_prior(value: Any, key: str, sensors: int, n: int) -> GaussianMixture:
    """From a saved file, an object or `module:name`."""
    with blaming(key):
        is_file = isinstance(value, str) and not is_reference(value)
        prior = GaussianMixture.load(value) if is_file else resolve(value, key)
        if not isinstance(prior, Prior):
            raise InputError("should have a method mixture(sensors, n), as csnet.BernoulliGaussian(0.1) has")
        return prior.mixture(sensors, n).mixture(sensors, n).simplest()


class Fitted(NamedTuple):
    """A recording's prior, with all else that its plan rested on. `GaussianMixture.load` reads it too."""

    prior: GaussianMixture
    profile: Profile
    matrix: str
    growth: Floats  # of each sensor's measurements, over what is predicted to reach a target

    def save(self, path: Path) -> None:
        parts = {part.name: getattr(self.prior, part.name) for part in fields(self.prior)}
        np.savez(
            path,
            format=FORMAT,
            matrix=self.matrix,
            growth=self.growth,
            **parts,
            **titled("profile", self.profile),
        )

    @classmethod
    def load(cls, value: Any, names: list[str], n: int) -> Fitted | None:
        """For these sensors: by name, or in order where they are only numbered. None for any other prior."""
        if not isinstance(value, str) or is_reference(value):
            return None
        with blaming("signal.prior"):
            with read_archive(value, "a saved prior", FORMAT) as stored:
                if not (parts := under("profile", stored)):
                    return None
                profile = Profile(**parts | {"names": parts["names"].tolist()})
                matrix, growth = str(stored["matrix"]), stored["growth"]
            count = len(profile.names)
            unnamed = numbered(count) in (names, profile.names) and set(names) != set(profile.names)
            order = (
                np.arange(count) if unnamed and len(names) == count else np.array(pick(profile.names, names))
            )
            return cls(
                own_prior(value, "signal.prior", count, n).of(order), profile.of(order), matrix, growth[order]
            )
