"""Three-point signals, which take their size from the plan: nearly the worst for soft thresholding."""

from dataclasses import replace

import numpy as np

from csnet.model.model import Model
from csnet.theory import minimax_mse
from sensors.denoisers.minimax import NEARLY, minimax, nearly_worst_amplitude
from sensors.errors import InputError

NOTE = "The prediction is soft thresholding's worst case (4.30), whatever the decoder and the link."


def for_the_worst_case(model: Model) -> Model:
    """The amplitudes are set against the noise at which soft thresholding will end."""
    plan, prior = model.plan, model.prior.uncorrelated()
    needed = prior.shares @ [minimax(chance)[0] for chance in prior.sparsity.tolist()]
    if plan.rates.min() <= needed or not plan.noise_variance.all() or not plan.column_power.all():
        raise InputError(
            f"signal.amplitudes: 'three-point' needs noise, power in every block and rates above {needed:.4g}"
        )
    noise = plan.noise_variance / plan.power
    sizes = (
        np.square([nearly_worst_amplitude(chance) for chance in prior.sparsity.tolist()]) / plan.column_power
    )
    prior = replace(prior, variances=np.outer(noise / (1 - NEARLY * needed / plan.rates), sizes)[..., None])
    mse = noise * [
        minimax_mse(prior.sparsity, rate, plan.column_power, prior.shares) for rate in plan.rates.tolist()
    ]
    plan = replace(
        plan, energy=prior.energy, predicted_mse=mse, predicted_history=mse.mean(keepdims=True), notes=[NOTE]
    )
    return replace(model, plan=plan, prior=prior)
