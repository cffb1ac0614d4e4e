"""Image files, whose colour channels are the sensors."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from csnet.reading.recording import Recording, Wishes, numbered, with_ending
from sensors.arrays import Floats
from sensors.errors import InputError

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def read_pictures(paths: Sequence[Path], wishes: Wishes) -> Recording:
    """The channels of all the pictures, cropped from the top centre and scaled to `size` (width, height)."""
    pictures = [_channels(path, wishes.size) for path in paths]
    if len({(channels.shape[1:], peak) for channels, peak in pictures}) > 1:
        raise InputError("the pictures differ in size or depth; signal.size scales them to one size")
    peak, counts = pictures[0][1], [len(channels) for channels, _ in pictures]
    names = [
        f"{path.stem} {colour}" if len(paths) > 1 else colour
        for path, count in zip(paths, counts, strict=True)
        for colour in [*(["red", "green", "blue"] if count > 2 else ["grey"]), "alpha"][:count]
    ]

    picked = wishes.picked(names, [[number] for number in numbered(len(names))])

    def save(values: Floats, stem: Path) -> list[Path]:
        pixels = np.clip(np.rint(values), 0, peak).astype(np.uint8 if peak == 255 else np.uint16)
        whole = len(values) == len(names) and picked == list(range(len(names)))
        parts = np.split(pixels, np.cumsum(counts)[:-1] if whole else len(pixels))  # or one grey picture each
        endings = numbered(len(parts), "-") if len(parts) > 1 else [""]
        written = [with_ending(stem, f"{ending}.png") for ending in endings]
        for path, channels in zip(written, parts, strict=True):
            Image.fromarray(np.dstack(list(channels)) if len(channels) > 1 else channels[0]).save(path)
        return written

    values = np.concatenate([channels for channels, _ in pictures])[picked]
    return Recording(values, [names[place] for place in picked], save, peak=peak)


def _channels(path: Path, size: Sequence[int] | None) -> tuple[Floats, float]:
    try:
        with Image.open(path) as file:
            if (
                pages := getattr(file, "n_frames", 1)
            ) > 1 and file.format != "MPO":  # a photo with its preview
                raise InputError(f"{path}: has {pages} pages; save each as a file of its own")
            deep = file.mode.startswith("I")
            if file.mode == "F" or (not deep and re.search(r";16|, 65535", str(file.tile))):
                raise InputError(
                    f"{path}: is too deep to be read whole; save 8 bits a colour, or 16-bit grey files"
                )
            picture = ImageOps.exif_transpose(file)
            grey, picture = picture.mode in ("1", "L", "LA", "P"), picture.convert("F" if deep else "RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as a picture: {error}") from None
    pixels = np.atleast_3d(np.asarray(picture))
    if deep and not 0 <= pixels.min() <= pixels.max() <= 65535:
        raise InputError(f"{path}: has values beyond 16 bits; save it as a .npy file")
    used = [0] if deep or (grey and not np.ptp(pixels[..., :3], axis=2).any()) else [0, 1, 2]
    used += [3] * (not deep and bool(np.ptp(pixels[..., 3])))
    bands = [picture.split()[band] for band in used]
    bands = (
        [ImageOps.fit(band, (size[0], size[1]), centering=(0.5, 0.0)) for band in bands] if size else bands
    )
    return np.array(bands, dtype=np.float64), 65535.0 if deep else 255.0
