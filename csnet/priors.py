"""The priors that users state."""

from typing import Any

from csnet.scenario.plugins import is_reference, resolve
from sensors.errors import InputError, blaming
from sensors.priors.mixture import BernoulliGaussian, GaussianMixture, Prior

__all__ = ["BernoulliGaussian", "GaussianMixture", "own_prior"]


def own_prior(value: Any, key: str, sensors: int, n: int) -> GaussianMixture:
    """From a saved file, an object or `module:name`."""
    with blaming(key):
        is_file = isinstance(value, str) and not is_reference(value)
        prior = GaussianMixture.load(value) if is_file else resolve(value, key)
        if not isinstance(prior, Prior):
            raise InputError("should have a method mixture(sensors, n), as csnet.BernoulliGaussian(0.1) has")
        return prior.mixture(sensors, n).mixture(sensors, n).simplest()
