"""Tables as recordings."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sensors.arrays import Floats
from sensors.sources.recording import Columns, Recording, pick, plain, with_ending


def read_frame(source: Any, columns: Columns) -> Recording:
    frame = pd.read_csv(source) if isinstance(source, Path) else pd.DataFrame(source).rename(columns=str)
    clock = [name for name in frame if plain(name).startswith(("time", "date", "elapsed"))]
    present = [name for name in frame if name not in clock]
    names = [present[place] for place in pick(present, columns)]

    def like(values: Floats) -> Any:
        return frame[clock].join(pd.DataFrame(values.T, frame.index, names))

    def save(values: Floats, stem: Path) -> list[Path]:
        like(values).to_csv(with_ending(stem, ".csv"), index=False)
        return [with_ending(stem, ".csv")]

    return Recording(np.array(frame[names].T, dtype=np.float64, order="C"), names, save, like=like)
