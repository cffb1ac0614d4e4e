"""The joint decoder of chosen coefficients, which needs no rounds."""

import numpy as np

from fusion.decoders.base import Received
from fusion.reconstruction import Reconstruction
from fusion.recordings.estimation import estimate


def conditional_mean(received: Received) -> Reconstruction:
    data, profile = received.data, received.profile
    likelihood, operator = data.likelihood, data.operator
    assert (
        profile
        and data.ensemble.chosen is not None
        and data.unsent is not None
        and likelihood.noise is not None
    )
    gains = np.square(operator.adjoint(np.ones(len(likelihood.values))))  # each row meets one column
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.where(gains > 0, operator.adjoint(likelihood.values) / gains, 0.0)
        noise = np.where(gains > 0, likelihood.noise[:, None] / gains, np.inf)
    signals, mse = estimate(profile, values, noise, data.unsent, data.ensemble.chosen, data.private)
    return Reconstruction(
        signals,
        "converged",
        1,
        noise_variance=likelihood.noise,
        expected_nmse=mse / np.maximum(np.square(signals).mean(axis=1) + mse, 1e-300),
        expected_mse=mse,
    )
