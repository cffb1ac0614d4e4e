"""Training samples from recordings and pictures."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sensors.arrays import Floats
from sensors.errors import InputError

MOST_VALUES = 2**24


def draw_windows(signals: Floats, shape: Sequence[int], most: int, seed: int) -> Floats:
    """Zero-mean windows from random places in (signals, *sides), one a row. Those with a gap are dropped."""
    views = sliding_window_view(signals, (1, *shape))
    grid, length = views.shape[: signals.ndim], int(np.prod(shape))
    total = int(np.prod(grid))
    places = np.random.default_rng(seed).choice(total, min(total, most, MOST_VALUES // length), replace=False)
    windows: Floats = views[np.unravel_index(places, grid)].reshape(-1, length)
    windows = windows[np.isfinite(windows).all(axis=1)]
    if not len(windows):
        raise InputError("every window drawn has a gap; choose a shorter window, or other columns")
    windows -= windows.mean(axis=1, keepdims=True)
    return windows
