"""Everything that `--out` writes."""

import base64
import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import csnet.plots as plots
from csnet.errors import NotSaved
from csnet.output import storage
from csnet.output.folders import claim, locked, publishing
from csnet.output.rendering import as_html
from csnet.output.summaries import summary
from csnet.priors import Fitted
from csnet.reading.recording import as_cell
from csnet.results.experiments import DENOISER
from csnet.results.plans import Plan
from csnet.results.runs import Result
from csnet.results.totals import ratio
from csnet.scenario.files import paths_in
from csnet.scenario.schema import Scenario
from sensors.arrays import Mask, runs

JOURNAL = "trials.jsonl"
PLOTS = {  # the functions of `csnet.plots`, with their captions
    "allocation": "The rates, and the error that goes with them.",
    "convergence": "The first window's error after each step.",
    "detection": "Errors in finding the active positions, beside their prediction.",
    "signals": "The first trial: the sensor that does worst, and a typical one.",
    "network": "The energy that each sensor uses.",
    "errors": "The median error, with its 95% interval, and its prediction where there is one.",
    "heat_map": "Over both keys, with the threshold of long signals where theory gives one.",
    "success": "Trials in which every sensor reached its target, with 95% intervals.",
    "lifetimes": "Days until the first battery is empty.",
}
DERIVED = [
    storage.RECORD,
    storage.ARRAYS,
    "scenario.toml",
    "report.html",
    "prior.npz",
    "filled.csv",
    "table.csv",
    "trials.csv",
    "reconstruction.*",
    "reconstruction-*.*",
    "traces.csv",
    *(f"{name}.{kind}" for name in PLOTS for kind in ("png", "pdf")),
]
FILES = [*DERIVED, JOURNAL]


@contextmanager
def claimed(scenario: Scenario, out: str | Path | None, overwrite: bool) -> Iterator[None]:
    """Hold the folder, if there is one, from before the work until its results are saved."""
    with nullcontext() if out is None else locked(Path(out)):
        if out is not None:
            claim(Path(out), FILES, overwrite, paths_in(scenario.to_dict()))
        yield


def save(subject: Any, folder: Path, overwrite: bool, scenario: Scenario | None = None) -> None:
    try:
        _save(subject, folder, overwrite, scenario)
    except NotSaved as error:
        error.result = subject
        raise


def _save(subject: Any, folder: Path, overwrite: bool, scenario: Scenario | None) -> None:
    scenario = getattr(subject, "scenario", scenario)
    journalled = getattr(subject, "kind", None) in ("compare", "sweep")
    with publishing(folder, DERIVED if journalled else FILES, overwrite) as scratch:
        storage.write(subject, summary(subject), scratch)
        text = scenario.to_toml() if scenario else ""
        if scenario:
            (scratch / "scenario.toml").write_text(text, encoding="utf-8")
        if isinstance(subject, Result):
            _save_signals(subject, scratch)
        elif not isinstance(subject, Plan):
            _save_tables(subject, scratch)
        figures = []
        for name, caption, draw in _plots(subject):
            path = scratch / f"{name}.png"
            (figure := draw(subject).figure).savefig(path, dpi=110, pil_kwargs={"compress_level": 3})
            figure.set_layout_engine("none")  # which keeps the layout just found
            figure.savefig(path.with_suffix(".pdf"), dpi=200)
            figures.append((caption, base64.b64encode(path.read_bytes()).decode()))
        page = as_html(
            subject,
            "report.html",
            figures=figures,
            scenario=text,
            command=_command(subject),
            version=version("csnet"),
        )
        (scratch / "report.html").write_text(page, encoding="utf-8")


def _save_signals(result: Result, folder: Path) -> None:
    plan = result.plan
    if result.profile and result.scenario.signal.prior != "learned":
        # Without a check of its own, a plan's margin is what this run missed its prediction by.
        missed = np.sqrt(np.fmax(ratio(result.mse, plan.predicted_mse), 1))
        missed[result.each("failed") > 0] = 1.0
        growth = np.minimum(missed, 3) if plan.growth is None else plan.growth
        Fitted(result.prior, result.profile, str(plan.matrix), growth).save(folder / "prior.npz")
    elif result.scenario.real or result.scenario.fusion.learn:
        result.prior.save(folder / "prior.npz")
    if (traces := result.traces) is not None:
        traces.assign(sensor=traces["sensor"].map(as_cell)).to_csv(folder / "traces.csv", index=False)
    if result.filled is not None and result.filled.any():
        _save_filled(result.filled, plan.names, folder / "filled.csv")
    if result.recording:
        values = result.estimates
        if result.separation:
            values = result.recording.values.copy()
            values[:, result.training :] = result.separation["sources"]
        result.recording.save(values, folder / "reconstruction")


def _save_filled(filled: Mask, names: list[str], path: Path) -> None:
    from pandas import DataFrame

    sensors, first, stop = runs(filled)
    columns = {"sensor": [as_cell(names[k]) for k in sensors], "first_sample": first, "last_sample": stop - 1}
    DataFrame(columns).to_csv(path, index=False)


def _save_tables(experiment: Any, folder: Path) -> None:
    for name, frame in (("table", experiment.table), ("trials", experiment.trials)):
        if len(frame):
            frame.assign(
                **{key: frame[key].map(as_cell) for key in frame.select_dtypes(exclude=["number", "bool"])}
            ).to_csv(folder / f"{name}.csv", index=False)


def _plots(subject: Any) -> list[tuple[str, str, Any]]:
    if isinstance(subject, Plan):
        names = ["allocation"]
    elif isinstance(subject, Result):
        names = ["signals", "allocation", *["convergence"] * (len(subject.history) > 0), "network"]
        names = ["detection"] * (subject.detection is not None) + names
    elif subject.kind == "lifetime":
        names = ["lifetimes"]
    else:
        names = ["heat_map"] * (subject.kind == "sweep" and len(subject.labels) == 2 and bool(subject.axis))
        names += ["errors", "success"] if "success_rate" in subject.table else ["errors"]
    return [(name, PLOTS[name], getattr(plots, name)) for name in names]


def _command(subject: Any) -> str:
    if isinstance(subject, Plan | Result):
        return f"csnet {'plan' if isinstance(subject, Plan) else 'run'} scenario.toml"
    words = ["csnet", subject.kind, "scenario.toml"]
    for key in subject.labels if subject.kind != "lifetime" else []:
        values = list(dict.fromkeys(subject.table[key].tolist()))
        if subject.kind == "sweep":
            words += [
                "--over",
                f"{key}={','.join(v if isinstance(v, str) else json.dumps(v) for v in values)}",
            ]
        else:
            for value in values:
                name = value.removesuffix(DENOISER)
                words += [f"--{key if name == value else 'denoiser'}", name]
    return shlex.join(words)
