"""The trials of an experiment, written down as they finish, so that a killed one can resume."""

import hashlib
import inspect
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from csnet.output.folders import publishing
from csnet.output.saving import JOURNAL, claim_for
from csnet.output.storage import FORMAT
from csnet.scenario.files import keys_of
from csnet.scenario.plugins import resolve
from csnet.scenario.schema import Scenario
from csnet.simulation.simulation import Simulation
from sensors.errors import InputError


class Journal:
    """One JSON object a line. Without a folder it only remembers."""

    def __init__(self, scenario: Scenario, folder: Path | None, overwrite: bool) -> None:
        self.path, self.overwrite = folder and folder / JOURNAL, overwrite
        self.done: dict[str, dict[int, dict[str, Any]]] = {}
        if folder:
            claim_for(scenario, folder, overwrite or (folder / JOURNAL).exists())

    def resume(self, keys: Sequence[str]) -> dict[str, dict[int, dict[str, Any]]]:
        """The rows of each cell by trial, which `add` goes on filling."""
        self.done = {key: {} for key in keys}
        if not self.path:
            return self.done
        if self.overwrite or not self.path.exists():
            with publishing(self.path.parent, [JOURNAL], overwrite=True) as scratch:
                (scratch / JOURNAL).write_text(json.dumps({"format": FORMAT}) + "\n", encoding="utf-8")
            return self.done
        whole = self.path.read_bytes().rpartition(b"\n")[0]  # a kill can leave half a line at the end
        try:
            header, *lines = map(json.loads, whole.splitlines())
            if header != {"format": FORMAT}:
                raise ValueError
            for line in lines:
                self.done[line["cell"]][line["row"]["trial"]] = line["row"]
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.path.parent}: holds the trials of another experiment; choose another folder, or "
                "pass --overwrite"
            ) from None
        with self.path.open("r+b") as file:
            file.truncate(len(whole) + 1)
        return self.done

    def add(self, key: str, rows: Sequence[dict[str, Any]]) -> None:
        self.done[key].update((row["trial"], row) for row in rows)
        if self.path:
            with self.path.open("a", encoding="utf-8") as file:
                file.write("".join(json.dumps({"cell": key, "row": row}) + "\n" for row in rows))


def fingerprint(cell: Simulation) -> str:
    """Of all that a cell's trials depend on: the scenario, the plan, the input and users' code."""
    model, plan, digest, rates = cell.model, cell.model.plan, hashlib.sha256(), cell.scenario.allocation.rates
    keys = cell.scenario.to_dict(defaults=True) | {"fusion": keys_of(model.fusion, defaults=True)}
    keys.pop("trials", None)
    keys["signal"].pop("file", None)

    def absorb(value: Any, depth: int = 0) -> None:
        if isinstance(value, np.ndarray):
            digest.update(np.ascontiguousarray(value).data)
        elif isinstance(value, dict | list | tuple):
            for item in value.items() if isinstance(value, dict) else value:
                absorb(item, depth)
        elif isinstance(value, str | int | float | None):
            digest.update(f"{value!r},".encode())
        elif depth < 3:
            code = value if inspect.isroutine(value) else type(value)
            with suppress(OSError, TypeError):
                absorb(inspect.getsource(code))
            captured = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
            absorb(
                [
                    code.__qualname__,
                    captured,
                    getattr(value, "__defaults__", None),
                    getattr(value, "__dict__", None),
                ],
                depth + 1,
            )

    policy = resolve(rates, "allocation.rates")
    own = [policy, model.ensemble.kind, getattr(cell.signals, "function", None)]
    powers = [plan.power.round(9), plan.column_power.round(9)]
    absorb(
        [keys, own, getattr(cell.signals, "values", None), cell.network.positions, plan.measurements, powers]
    )
    return digest.hexdigest()[:16]
