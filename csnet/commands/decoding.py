"""`csnet reconstruct`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import csnet
from csnet.commands.options import Json, Out, Overwrite, assignments
from sensors.errors import InputError

RECONSTRUCTED = "signals.npz"


def reconstruct(
    file: Annotated[
        Path, typer.Argument(help="A .npz or .mat file with matrices and measurements, or A and y.")
    ],
    decoder: str = "joint",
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
    from csnet.output.storage import FORMAT
    from csnet.scenario.files import parse_value
    from sensors.sources.matrices import read_measurements

    chosen = {
        key.removeprefix("fusion."): parse_value(text) for key, text in assignments(settings, "--set").items()
    }
    chosen = {
        "decoder": decoder,
        "noise_variance": noise_variance,
        "prior": prior and csnet.GaussianMixture.load(prior),
    } | chosen
    if out:
        claim(out, [RECONSTRUCTED], overwrite, [file])
    matrices, measurements = read_measurements(file)
    try:
        result = csnet.reconstruct(matrices, measurements, **chosen)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if out:
        with publishing(out, [RECONSTRUCTED], overwrite) as scratch:
            np.savez(scratch / RECONSTRUCTED, format=FORMAT, signals=result.signals, status=result.status)
    count, n = result.signals.shape
    noise = None if result.noise_variance is None else result.noise_variance.tolist()
    if as_json:
        facts = {
            "status": result.status,
            "rounds": result.rounds,
            "sensors": count,
            "n": n,
            "noise_variance": noise,
        }
        print(json.dumps(facts | ({} if out else {"signals": result.signals.tolist()}), allow_nan=False))
        return
    print(f"{count} x {n} signal values: {result.status} after {result.rounds} rounds.")
    if result.support is not None:
        print(
            f"About {result.support.sum():.0f} positions are non-zero; the noise variance is about "
            f"{np.mean(noise or 0):.3g}."
        )
    print(f"Wrote {out / RECONSTRUCTED}" if out else "Pass --out to save the signals.")
