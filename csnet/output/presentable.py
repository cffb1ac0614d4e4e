"""Plans, results and experiments as users get them: the same data, able to show and save themselves."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

from csnet.model.model import Model
from csnet.output import saving, storage
from csnet.output.rendering import as_html, as_text
from csnet.results import experiments, plans, runs


class Presentable:
    @classmethod
    def of(cls, data: Any) -> Self:
        parts = {part.name: getattr(data, part.name) for part in fields(data)}
        return cls(**parts | {key: Plan.of(parts[key]) for key in ("plan", "later") if parts.get(key)})

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the scenario, the numbers, the plots and a report. `csnet.load` reads the folder back."""
        saving.save(self, Path(folder), overwrite)


class Plan(Presentable, plans.Plan):
    __doc__ = plans.Plan.__doc__


class Result(Presentable, runs.Result):
    __doc__ = runs.Result.__doc__
    plan: Plan


class Experiment(Presentable, experiments.Experiment):
    __doc__ = experiments.Experiment.__doc__


def load(path: str | Path) -> Any:
    """The `Plan`, `Result` or `Experiment` that was saved to this folder, or the `Model` in this file."""
    if Path(path).is_file() or Path(path).suffix == ".npz":
        model = Model.load(path)
        return replace(model, plan=Plan.of(model.plan))
    data = storage.read(Path(path))
    return next(kind for kind in (Plan, Result, Experiment) if issubclass(kind, type(data))).of(data)
