"""`csnet fit`, `csnet encode` and `csnet decode`."""

from pathlib import Path
from typing import Annotated

import typer

import csnet
from csnet.commands.options import Changes, ScenarioName, loaded
from sensors.errors import InputError, blaming

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `csnet fit`.")]
Start = Annotated[int, typer.Option(help="The place of the first sample in the stream.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file.")]


def fit(
    scenario: ScenarioName,
    changes: Changes = None,
    out: Annotated[Path, typer.Option(help="The model's file.")] = Path("model.npz"),
    overwrite: Overwrite = False,
) -> None:
    """Learn and plan a model, with which nodes encode and fusion decodes."""
    from csnet.output.folders import replacing
    from csnet.scenario.files import paths_in

    chosen = loaded(scenario, changes)
    with replacing(out, overwrite, [*map(Path, scenario), *paths_in(chosen.to_dict())]) as scratch:
        model = csnet.fit(chosen)
        print(f"{model.plan}\n{model}")  # first, so that a failed write does not lose it
        model.save(scratch)
    print(f"Wrote {out}")


def encode(
    model: ModelFile,
    files: Annotated[list[Path], typer.Argument(help="Data files.")],
    start: Start = 0,
    out: Annotated[Path, typer.Option(help="The packets' file.")] = Path("packets.jsonl"),
    overwrite: Overwrite = False,
) -> None:
    """Turn signals into the packets that the sensors would send."""
    from csnet.model.logs import write_packets
    from csnet.output.folders import replacing
    from csnet.output.rendering import printable

    with replacing(out, overwrite, [model, *files]) as scratch:
        recording = (fitted := csnet.Model.load(model)).read(files)
        for note in recording.notes:
            print(printable(f"Note: {note}"))
        packets = fitted.encode(recording, start)
        write_packets(packets, scratch)
    print(
        f"Wrote {len(packets):,} packets, of {sum(len(p.payload) for p in packets):,} bytes in all, to {out}"
    )


def decode(
    model: ModelFile,
    files: Annotated[list[Path], typer.Argument(metavar="PACKETS...", help="Files from `csnet encode`.")],
    start: Start = 0,
    out: Annotated[Path, typer.Option(help="A .csv file of signals, or a .npz with deviations too.")] = Path(
        "decoded.csv"
    ),
    overwrite: Overwrite = False,
) -> None:
    """Turn packets, in any order, back into signals."""
    from csnet.model.logs import read_packets, write_decoded
    from csnet.output.folders import replacing
    from csnet.output.rendering import printable

    if out.suffix.lower() not in (".csv", ".npz"):
        raise InputError(f"--out: should end in .csv or .npz, not {out.name!r}")
    with replacing(out, overwrite, [model, *files]) as scratch:
        fitted, (packets, notes) = csnet.Model.load(model), read_packets(files)
        with blaming(", ".join(map(str, files))):
            decoded = fitted.decode(packets, start)
            if not decoded.signals.size:
                raise InputError(" ".join(["no packet can be decoded.", *notes, *decoded.notes]))
        for note in notes + decoded.notes:
            print(printable(f"Note: {note}"))
        write_decoded(decoded, scratch)
    print(f"Wrote {decoded.signals[0].size:,} samples of each sensor to {out}")
