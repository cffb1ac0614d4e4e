"""`csnet reconstruct`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import csnet
from csnet.commands.options import Json, Out, Overwrite, assignments
from sensors.errors import blaming

RECONSTRUCTED = "signals.npz"


def reconstruct(
    file: Annotated[
        Path, typer.Argument(help="A .npz or .mat file with matrices and measurements, or A and y.")
    ],
    decoder: Annotated[
        str | None, typer.Option(help="A name, or module:name. Default: the joint one.")
    ] = None,
    prior: Annotated[Path | None, typer.Option(help="A saved prior. Default: learned.")] = None,
    noise_variance: Annotated[float | None, typer.Option(help="Default: learned.")] = None,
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
    from csnet.output.storage import FORMAT
    from csnet.reading.matrices import read_measurements
    from csnet.scenario.files import parse_value

    chosen = {
        key.removeprefix("fusion."): parse_value(text) for key, text in assignments(settings, "--set").items()
    }
    stated = {"decoder": decoder, "noise_variance": noise_variance, "prior": prior and str(prior)}
    chosen = {key: value for key, value in stated.items() if value is not None} | chosen
    if out:
        claim(out, [RECONSTRUCTED], overwrite, [file])
    matrices, measurements = read_measurements(file)
    with blaming(file), redirect_stdout(sys.stderr):  # a decoder's prints must not spoil the JSON
        result = csnet.reconstruct(matrices, measurements, **chosen)
    out = None if result.failed else out
    if out:
        with publishing(out, [RECONSTRUCTED], overwrite) as scratch:
            np.savez(scratch / RECONSTRUCTED, format=FORMAT, signals=result.signals, status=result.status)
    count, n = result.signals.shape
    noise = None if result.noise_variance is None else result.noise_variance.tolist()
    if as_json:
        facts = {
            "status": result.status,
            "method": result.method,
            "rounds": result.rounds,
            "sensors": count,
            "n": n,
            "noise_variance": noise,
        }
        signals = {} if out or result.failed else {"signals": result.signals.tolist()}
        print(json.dumps(facts | signals, allow_nan=False))
    elif not result.failed:
        method = f", by {result.method}" if result.method else ""
        print(f"{count} x {n} signal values: {result.status} after {result.rounds} rounds{method}.")
        if result.support is not None:
            print(
                f"About {result.support.sum():.0f} positions are non-zero; the noise variance is about "
                f"{np.mean(noise or 0):.3g}."
            )
        print(f"Wrote {out / RECONSTRUCTED}" if out else "Pass --out to save the signals.")
    if result.failed:
        print(
            f"csnet: {file}: no answer. {ENDINGS[result.status]}. "
            "There may be too few measurements, or more noise than --noise-variance says.",
            file=sys.stderr,
        )
        raise typer.Exit(1)
