"""`csnet learn` and `csnet separate`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csnet.commands.options import Json, Out, Overwrite, progress

if TYPE_CHECKING:
    from csnet.learning import LearnedDictionary
    from csnet.reading.recording import Recording
    from csnet.separating import Separation

Files = Annotated[list[Path], typer.Argument(help="A table, a NumPy file, WAV files or pictures.")]
Columns = Annotated[list[str] | None, typer.Option("--column", help="Use this column; may be repeated.")]
Seed = Annotated[int, typer.Option(help="Of the random start.")]

LEARNED = DICTIONARY, ATOMS, HISTORY = ["dictionary.npz", "atoms.png", "history.png"]
SEPARATED = ["mixing.csv", "sources.csv", "sources.npy", "source-*.png"]
MOST_WINDOWS = 20_000


def learn(
    files: Files,
    atoms: Annotated[int | None, typer.Option(help="Default: twice the entries of a sample.")] = None,
    nonzeros: Annotated[
        int | None, typer.Option(help="Atoms a sample. Default: the root of its length.")
    ] = None,
    window: Annotated[int | None, typer.Option(help="Default: 64 samples, or 8 x 8 pixels.")] = None,
    rows: Annotated[bool, typer.Option("--rows", help="Each row of the file is one sample.")] = False,
    method: Annotated[
        str, typer.Option(help="mod, ksvd, simco, regularized-simco or smoothed-simco.")
    ] = "mod",
    iterations: Annotated[int | None, typer.Option(help="Default: 10.")] = None,
    columns: Columns = None,
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Learn a dictionary from the zero-mean windows of recordings, or the patches of pictures."""
    from csnet.learning import learn_dictionary
    from csnet.output.folders import claim, publishing
    from fusion.dictionaries.windows import draw_windows
    from sensors.arrays import whole
    from sensors.errors import InputError

    if rows and window is not None:
        raise InputError("--rows takes the samples as they are, so it cannot go with --window")
    if out:
        claim(out, LEARNED, overwrite, files)
    recording = _read(files, columns)
    values, shape = recording.values, recording.values.shape[1:]
    if rows:
        samples = values.reshape(len(values), -1) if values.ndim == 3 else recording.like(values)
    else:
        side = (8 if values.ndim == 3 else 64) if window is None else window
        shape = (whole(side, "--window", 2, min(*shape, 64 if values.ndim == 3 else 4096)),) * len(shape)
        samples = draw_windows(values, shape, MOST_WINDOWS, whole(seed, "seed", 0))
    length = samples.shape[-1]
    atoms = 2 * length if atoms is None else atoms
    nonzeros = min(round(length**0.5), atoms) if nonzeros is None else nonzeros
    with progress("Learning") as advance:
        learned = learn_dictionary(samples, atoms, nonzeros, method, None, seed, iterations, progress=advance)
    summary = {
        "method": method,
        "samples": len(samples),
        "length": length,
        "atoms": atoms,
        "nonzeros": nonzeros,
    }
    history = {"errors": learned.errors.tolist(), "conditions": learned.conditions.tolist()}
    text = (
        f"{atoms} atoms from {len(samples)} samples of {length} entries, by {method}.\n"
        f"With {nonzeros} non-zeros, the error is {100 * learned.errors[-1]:.3g}% of their energy; "
        f"the largest condition number is {learned.conditions[-1]:.3g}."
    )
    with _reporting(summary | history, text, out, as_json) as written:
        if out:
            with publishing(out, LEARNED, overwrite) as scratch:
                _save_dictionary(learned, (shape[0], shape[1]) if len(shape) == 2 else None, scratch)
            written += LEARNED


def separate(
    files: Files,
    sources: Annotated[int | None, typer.Option(help="How many. Default: as many as mixtures.")] = None,
    noise: Annotated[
        float | None, typer.Option(help="Its deviation; 0: no denoising. Default: estimated.")
    ] = None,
    method: Annotated[str, typer.Option(help="sparse, sparsebss, fastica or denoised-fastica.")] = "sparse",
    columns: Columns = None,
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Separate the sources that the channels, columns or pictures hold mixed."""
    from csnet import separating
    from csnet.output.folders import claim, publishing

    outputs = [*SEPARATED, f"sources{files[0].suffix.lower()}"]
    if out:
        claim(out, outputs, overwrite, files)
    recording = _read(files, columns)
    count = len(recording.values) if sources is None else sources
    with progress("Separating") as advance:
        found = separating.separate(recording.values, count, noise, method, seed, progress=advance)
    lines = [
        f"{count} sources from {len(found.mixing)} mixtures, noise deviation {found.noise:.3g}. Mixing:",
        *(
            "".join(f"{x:9.4f}" for x in row) + f"  {recording.names[i]}"
            for i, row in enumerate(found.mixing)
        ),
    ]
    summary = {"method": method, "mixtures": recording.names, "sources": count, "noise": found.noise}
    with _reporting(summary | {"mixing": found.mixing.tolist()}, "\n".join(lines), out, as_json) as written:
        if out:
            with publishing(out, outputs, overwrite) as scratch:
                saved = _save_sources(found, recording, files[0], scratch)
            written += [path.name for path in saved]


def _read(files: list[Path], columns: list[str] | None) -> Recording:
    from csnet.reading.inputs import read_recording

    recording = read_recording(files, columns or None)
    for note in recording.notes:
        typer.echo(f"Note: {note}", err=True)
    return recording


def _save_dictionary(learned: LearnedDictionary, shape: tuple[int, int] | None, folder: Path) -> None:
    from matplotlib.figure import Figure

    from csnet.plots.dictionaries import atoms, condition_history, error_history

    picture, history = Figure((7, 7), layout="constrained"), Figure((9, 3.5), layout="constrained")
    atoms(learned, picture.subplots(), shape)
    error_history(learned, history.add_subplot(121))
    condition_history(learned, history.add_subplot(122))
    learned.save(folder / DICTIONARY)
    picture.savefig(folder / ATOMS)
    history.savefig(folder / HISTORY)


def _save_sources(found: Separation, recording: Recording, like: Path, folder: Path) -> list[Path]:
    """A source has no scale of its own, so pictures and sounds get one that their format can hold."""
    import numpy as np
    from matplotlib.image import imsave

    from csnet.reading.pictures import SUFFIXES

    np.savetxt(folder / "mixing.csv", found.mixing, delimiter=",")
    if like.suffix.lower() in SUFFIXES:
        for number, source in enumerate(found.sources, start=1):
            imsave(folder / f"source-{number}.png", source, cmap="gray")
    elif like.suffix.lower() == ".wav":
        middle, centred = recording.values.mean(), found.sources - found.sources.mean(axis=1, keepdims=True)
        room = min(recording.values.max() - middle, middle - recording.values.min())
        recording.save(middle + centred * room / np.abs(centred).max(), folder / "sources")
    else:
        recording.save(found.sources, folder / "sources")
    return sorted(folder.iterdir())


@contextmanager
def _reporting(summary: dict[str, Any], text: str, out: Path | None, as_json: bool) -> Iterator[list[str]]:
    """Gives a list for the names of the files written. The answer is printed even if writing fails."""
    names: list[str] = []
    try:
        yield names
    finally:
        files = [str(out / name) for name in names] if out else []
        if as_json:
            text = json.dumps(summary | {"files": files}, allow_nan=False)
        elif files:
            text += f"\nWrote {', '.join(files)}"
        elif not out:
            text += "\nPass --out to save the result."
        typer.echo(text)
