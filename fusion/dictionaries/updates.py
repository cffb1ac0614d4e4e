"""The rules that improve a dictionary while the pattern stays fixed."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fusion.dictionaries.coding import Coding, unit_rows
from fusion.dictionaries.newton import newton_step
from fusion.dictionaries.objective import Objective, Point
from sensors.arrays import Floats, Ints, edges_of
from sensors.compiled import kernel

Update = Callable[[Coding], Floats]

POWER_STEPS, POWER_SETTLED = 10, 1e-6  # the limit, and the relative gain in energy that is not worth a step


def mod(coding: Coding, damping: float = 1e-12) -> Floats:
    """Least squares for all atoms with the codes fixed. Damping holds back atoms that are little used."""
    products = coding.pattern.products(coding.values)
    products[np.diag_indices_from(products)] += damping * products.diagonal().mean() or 1.0
    step = np.linalg.solve(products, coding.pattern.scatter(coding.values, coding.residuals))
    return unit_rows(coding.dictionary + step)


def ksvd(coding: Coding) -> Floats:
    """Each atom in turn, with its coefficients, as the best rank-one fit to what the others leave."""
    slots, usage = coding.pattern.slots, coding.pattern.usage()
    places = np.argsort(slots.ravel().astype(np.int16), kind="stable")[slots.size - usage.sum() :]
    dictionary = coding.dictionary.copy()
    users, values = places // slots.shape[1], coding.values.ravel()[places]
    _sweep(dictionary, coding.residuals.copy(), users, values, edges_of(usage))
    return dictionary


def simco(coding: Coding, ridge: float = 0.0, smoothing: float = 0.0) -> Floats:
    """One Newton step for all atoms and coefficients together.

    Smoothing begins at that share of the least singular value that random atoms would have.
    """
    typical = 1 - np.sqrt(coding.values.shape[1] / coding.samples.shape[1])
    objective = Objective(coding.samples, coding.pattern, ridge, float(smoothing * typical))
    return newton_step(Point(objective, coding.dictionary))


# A method is a series of stages. Those that change the cost end with the true one.
METHODS: dict[str, list[Update]] = {
    "mod": [mod],
    "ksvd": [ksvd],
    "simco": [simco],
    "regularized-simco": [*(partial(simco, ridge=10.0**-power) for power in range(1, 6)), simco],
    "smoothed-simco": [partial(simco, smoothing=0.4), simco],
}


@kernel
def _sweep(dictionary: Floats, residuals: Floats, users: Ints, values: Floats, edges: Ints) -> None:
    """Power iteration finds each leading singular vector, from the atom as it stands."""
    length = dictionary.shape[1]
    image = np.empty(length)
    for index, atom in enumerate(dictionary):
        rows, weights = users[edges[index] : edges[index + 1]], values[edges[index] : edges[index + 1]]
        for i, row in enumerate(rows):
            for t in range(length):
                residuals[row, t] += weights[i] * atom[t]
        previous = 0.0
        for step in range(POWER_STEPS + 1):
            image[:] = 0.0
            energy = 0.0
            for i, row in enumerate(rows):
                weight = 0.0
                for t in range(length):
                    weight += residuals[row, t] * atom[t]
                for t in range(length):
                    image[t] += weight * residuals[row, t]
                weights[i] = weight
                energy += weight**2
            size = 0.0
            for t in range(length):
                size += image[t] ** 2
            if step == POWER_STEPS or size == 0 or energy - previous <= POWER_SETTLED * energy:
                break
            previous = energy
            for t in range(length):
                atom[t] = image[t] / np.sqrt(size)
        for i, row in enumerate(rows):
            for t in range(length):
                residuals[row, t] -= weights[i] * atom[t]
