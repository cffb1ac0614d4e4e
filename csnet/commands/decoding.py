"""`csnet reconstruct`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import csnet
from csnet.commands.options import Json, Out, Overwrite, assignments
from sensors.errors import blaming

if TYPE_CHECKING:
    from fusion.reconstruction import Reconstruction

RECONSTRUCTED, FORMAT = "signals.npz", 1


def reconstruct(
    file: Annotated[
        Path, typer.Argument(help="A .npz or .mat file with matrices and measurements, or A and y.")
    ],
    decoder: Annotated[
        str | None, typer.Option(help="A name, or module:name. Default: the joint one.")
    ] = None,
    prior: Annotated[Path | None, typer.Option(help="A saved prior. Default: learned.")] = None,
    noise_variance: Annotated[float | None, typer.Option(help="Default: learned.")] = None,
    thresholds: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Of the quantiser that made the measurements; 0 for signs."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A key of [fusion], or a decoder's option."),
    ] = None,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Decode your own matrices and measurements."""
    import numpy as np

    from csnet.output.folders import claim, publishing
    from csnet.output.report import ENDINGS
    from csnet.reading.matrices import read_measurements
    from csnet.scenario.files import parse_value, parse_values

    chosen = {
        key.removeprefix("fusion."): parse_value(text) for key, text in assignments(settings, "--set").items()
    }
    stated: dict[str, Any] = {
        "decoder": decoder,
        "noise_variance": noise_variance,
        "prior": prior and str(prior),
    }
    stated["thresholds"] = thresholds and parse_values(thresholds, unwrap=True)
    chosen = {key: value for key, value in stated.items() if value is not None} | chosen
    if out:
        claim(out, [RECONSTRUCTED], overwrite, [file])
    matrices, measurements = read_measurements(file)
    with blaming(file), redirect_stdout(sys.stderr):  # a decoder's prints must not spoil the JSON
        result = csnet.reconstruct(matrices, measurements, **chosen)
    if result.failed:
        if as_json:
            print(json.dumps(_facts(result), allow_nan=False))
        print(
            f"csnet: {file}: no answer. {ENDINGS[result.status]}. "
            "There may be too few measurements, or more noise than --noise-variance says.",
            file=sys.stderr,
        )
        raise typer.Exit(1)
    saved = None
    try:
        if out:
            with publishing(out, [RECONSTRUCTED], overwrite) as scratch:
                arrays = scratch / RECONSTRUCTED
                np.savez(arrays, format=FORMAT, signals=result.signals, status=result.status)
            saved = out / RECONSTRUCTED
    finally:  # a failed write must not lose the answer
        if as_json:
            signals = {} if saved else {"signals": result.signals.tolist()}
            print(json.dumps(_facts(result) | signals, allow_nan=False))
        else:
            _describe(result)
    if not as_json:
        print(f"Wrote {saved}" if saved else "Pass --out to save the signals.")


def _facts(result: Reconstruction) -> dict[str, Any]:
    count, n = result.signals.shape
    return {
        "status": result.status,
        "method": result.method,
        "rounds": result.rounds,
        "sensors": count,
        "n": n,
        "noise_variance": None if result.noise_variance is None else result.noise_variance.tolist(),
    }


def _describe(result: Reconstruction) -> None:
    count, n = result.signals.shape
    method = f", by {result.method}" if result.method else ""
    print(f"{count} x {n} signal values: {result.status} after {result.rounds} rounds{method}.")
    if result.support is not None:
        noise = 0 if result.noise_variance is None else result.noise_variance.mean()
        print(
            f"About {result.support.sum():.0f} positions are non-zero; "
            f"the noise variance is about {noise:.3g}."
        )
