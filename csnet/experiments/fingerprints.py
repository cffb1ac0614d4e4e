"""Keys that tell an experiment's cells apart, within a run and from one run to the next."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from csnet.scenario.plugins import resolve
from csnet.simulation.simulation import Simulation

STEM = 16  # characters of a key that are the same in every release


def fingerprints(cells: Sequence[Simulation]) -> list[str]:
    """Of all that each cell's trials depend on: the scenario, the plan, the input and users' code."""
    keys: list[str] = []
    for cell in cells:
        model, plan, settings = cell.model, cell.model.plan, cell.scenario.to_dict(defaults=True)
        settings.pop("trials", None)
        settings["signal"].pop("file", None)
        for section, switch in (("signal", "complex"), ("fusion", "track")):  # which old journals lack
            if settings[section][switch] is False:
                del settings[section][switch]
        sensors = settings["sensors"]  # in the order that journals have, with the matrix that was chosen
        sensors |= {key: sensors.pop(key, model.ensemble.name) for key in ("matrix", "shared_matrix")}
        policy = resolve(cell.scenario.allocation.rates, "allocation.rates")
        own = [policy, model.ensemble.kind, getattr(cell.signals, "function", None)]
        inputs = [getattr(cell.signals, "values", None), cell.network.positions, model.prior.gains]
        powers = [plan.power.round(9), plan.column_power.round(9)]
        key = _digest([settings, own, *inputs, plan.measurements, powers], _outline, 3)
        # What a policy does once, the plan already shows.
        if code := list(filter(callable, [*own[not cell.planner.adaptive :], *vars(model.decoder).values()])):
            key += f"-{_digest(code, _contents, 8)}"
            key += (
                f"-{sum(other.startswith(key) for other in keys)}"  # code can differ in ways that do not show
            )
        keys.append(key)
    return keys


def _digest(whole: Any, parts: Callable[[Any], list[Any]], deepest: int) -> str:
    digest = hashlib.sha256()

    def absorb(value: Any, depth: int) -> None:
        if isinstance(value, np.ndarray):
            digest.update(np.ascontiguousarray(value).data)
        elif isinstance(value, dict | list | tuple):
            for item in value.items() if isinstance(value, dict) else value:
                absorb(item, depth)
        elif isinstance(value, str | int | float | None):
            digest.update(f"{value!r},".encode())
        elif depth < deepest:
            absorb(parts(value), depth + 1)

    absorb(whole, 0)
    return digest.hexdigest()[:STEM]


def _outline(value: Any) -> list[Any]:
    code, source = value if inspect.isroutine(value) and not isinstance(value, partial) else type(value), []
    with suppress(OSError, TypeError):
        source.append(inspect.getsource(code))
    captured = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
    return [
        *source,
        code.__qualname__,
        captured,
        getattr(value, "__defaults__", None),
        getattr(value, "__dict__", None),
    ]


def _contents(value: Any) -> list[Any]:
    """Also what is bound to a function, and the global values that it names."""
    if isinstance(value, ModuleType | type):
        return [value.__name__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if not inspect.isfunction(value):
        return [repr(value)] if isinstance(value, np.generic | bytes | complex) else _outline(value)
    used = {name: item for name, item in value.__globals__.items() if name in value.__code__.co_names}
    own = {
        name: item
        for name, item in used.items()
        if getattr(item, "__module__", value.__module__) == value.__module__
    }
    return [*_outline(value), value.__kwdefaults__, value.__code__.co_consts, own]
