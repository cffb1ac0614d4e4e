"""Reading a scenario's real input."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from csnet.model.decoded import Decoded
from csnet.model.logs import read_decoded
from csnet.reading.inputs import read_recording
from csnet.reading.recording import Recording, numbered
from csnet.scenario.files import SAMPLE
from csnet.scenario.rules import READING
from csnet.scenario.schema import Scenario
from csnet.scenario.sensors import sensor_count, stated_count
from sensors.arrays import Floats
from sensors.errors import InputError, blaming

MAX_CHANNELS = 2000  # fitting a prior is cubic in them


@dataclass(frozen=True, eq=False)
class Input:
    recording: Recording  # what the sensors observe
    sources: Recording | None = None  # the file's own signals, if the sensors observe mixtures of them
    mixing: Floats | None = None


def read_input(scenario: Scenario) -> Input:
    signal = scenario.signal
    with blaming("signal.file"):
        file = _like_the_truth(decoded) if (decoded := read_decoded(signal.file)) else _located(signal.file)
        recording = read_recording(file, **{key: getattr(signal, key) for key in READING})
    channels = len(recording.names)
    count = sensor_count(scenario) if signal.mixed else channels
    if count > MAX_CHANNELS:
        raise InputError(f"signal.file: real input may have {MAX_CHANNELS} sensors at most, not {count}")
    if not signal.mixed:
        if stated_count(scenario) not in (None, channels):
            raise InputError(f"sensors.count: the input has {channels} sensors, not {stated_count(scenario)}")
        return Input(recording)
    if count < channels or np.isnan(recording.values).any():
        raise InputError(
            f"signal.mixed: needs sources without gaps, and a sensors.count of at least their {channels}"
        )
    mixing = np.random.default_rng(scenario.seed).standard_normal((count, channels))
    mixing /= np.linalg.norm(mixing, axis=0)
    mixtures = replace(
        recording, values=np.tensordot(mixing, recording.values, 1), names=numbered(count, "mixture ")
    )
    return Input(mixtures, recording, mixing)


def _like_the_truth(decoded: Decoded) -> Any:
    """Estimates are smoother than the signals, and a model fitted on them alone would promise too much.

    So each gets noise of its deviation, and what was filled in is a gap again.
    """
    noise = np.random.default_rng(0).standard_normal(decoded.std.shape) * np.nan_to_num(decoded.std)
    return replace(decoded, signals=np.where(decoded.filled, np.nan, decoded.signals + noise)).frame


def _located(file: Any) -> Any:
    if isinstance(file, list):
        return [_located(item) for item in file]
    if isinstance(file, str) and file.startswith(SAMPLE):
        from matplotlib import get_data_path

        return Path(get_data_path(), "sample_data", file.removeprefix(SAMPLE))
    return file
