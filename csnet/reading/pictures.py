"""Image files, whose colour channels are the sensors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from csnet.reading.recording import Columns, Recording, numbered, pick, with_ending
from sensors.arrays import Floats
from sensors.errors import InputError

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def read_pictures(
    paths: Sequence[Path], size: Sequence[int] | None = None, columns: Columns = None
) -> Recording:
    """The channels of all the pictures, cropped from the top centre and scaled to `size` (width, height)."""
    pictures = [_channels(path, size) for path in paths]
    if len({(channels.shape[1:], peak) for channels, peak in pictures}) > 1:
        raise InputError("the pictures differ in size or depth; signal.size scales them to one size")
    peak, counts = pictures[0][1], [len(channels) for channels, _ in pictures]
    names = [
        f"{path.stem} {colour}" if len(paths) > 1 else colour
        for path, count in zip(paths, counts, strict=True)
        for colour in (["red", "green", "blue"] if count == 3 else ["grey"])
    ]

    numbers = dict(zip(numbered(len(names)), names, strict=True))
    picked = pick(names, columns and [numbers.get(str(column), column) for column in columns])

    def save(values: Floats, stem: Path) -> list[Path]:
        pixels = np.clip(np.rint(values), 0, peak).astype(np.uint8 if peak == 255 else np.uint16)
        whole = len(values) == len(names) and picked == list(range(len(names)))
        parts = np.split(pixels, np.cumsum(counts)[:-1] if whole else len(pixels))  # or one grey picture each
        endings = numbered(len(parts), "-") if len(parts) > 1 else [""]
        written = [with_ending(stem, f"{ending}.png") for ending in endings]
        for path, channels in zip(written, parts, strict=True):
            Image.fromarray(np.dstack(list(channels)) if len(channels) == 3 else channels[0]).save(path)
        return written

    values = np.concatenate([channels for channels, _ in pictures])[picked]
    return Recording(values, [names[place] for place in picked], save, peak=peak)


def _channels(path: Path, size: Sequence[int] | None) -> tuple[Floats, float]:
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file)
            if picture.mode == "F":
                raise InputError(
                    f"{path}: floating-point pictures are not supported; save it with 8 or 16 bits"
                )
            deep = picture.mode.startswith("I")
            picture = picture.convert("F" if deep else "L" if picture.mode in ("1", "L", "LA") else "RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as a picture: {error}") from None
    if size:
        picture = ImageOps.fit(picture, (size[0], size[1]), centering=(0.5, 0.0))
    pixels = np.atleast_3d(np.asarray(picture, dtype=np.float64))
    return np.moveaxis(pixels, -1, 0), 65535.0 if deep else 255.0
