"""Each feature through each interface, on a small input and a large one that nothing was tuned on."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import csnet
from benchmarks.release import timed
from benchmarks.timing import Row, duration

LOGS = {"small": (5, 3000), "large": (20, 12_000)}  # sensors and samples
NETWORKS = {"small": (3, 700), "large": (40, 6000)}  # sensors and n
RECORDED = {  # the command, and its keys
    "A recording's defaults": ("run", {}),
    "A target in its units": ("run", {"target_rmse": 0.1}),
    "A budget in bytes on LoRaWAN": ("run", {"allocation.bytes": 60, "link.radio": "lorawan-sf9"}),
    "Random projections": ("run", {"sensors.matrix": "gaussian"}),
    "Transform coding": ("run", {"sensors.encoder": "transform", "target_rmse": 0.1}),
    "Send on change": ("run", {"sensors.encoder": "delta", "target_max_error": 0.3}),
    "`lifetime` of a recording": ("lifetime", {"target_rmse": 0.1}),
}
SYNTHETIC = {
    "Coded messages": ("run", {"link.bits": "auto"}),
    "Lossy 802.15.4": ("run", {"link.radio": "802.15.4", "link.loss": 0.1}),
    "Uploads in planned bits": ("run", {"link.mode": "upload", "link.bits": "auto"}),
    "Uploads with `dct`": ("run", {"link.mode": "upload", "sensors.matrix": "dct"}),
    "Your own denoiser": (
        "run",
        {"fusion.denoiser": "benchmarks.features:shrunk", "allocation.mean_rate": 0.4},
    ),
    "`lifetime` of a network": ("lifetime", {}),
}


def shrunk(pseudo, variance):
    return np.sign(pseudo) * np.maximum(abs(pseudo) - 1.3 * np.sqrt(variance)[:, None], 0)


def log(path, sensors, samples):
    """A daily cycle, shared weather and each sensor's own drift, to two decimals and with a few gaps."""
    random = np.random.default_rng(7)
    slow = lfilter([1], [1, -1.6, 0.605], random.standard_normal((sensors + 3, samples)))
    values = 18 + 3 * np.sin(np.arange(samples) / 229 + random.normal(0, 0.2, (sensors, 1)))
    values += 0.02 * random.standard_normal((sensors, 3)) @ slow[:3] + 0.01 * slow[3:]
    for k, first in random.integers([sensors, samples], size=(sensors, 2)):
        values[k, first : first + 40] = np.nan
    times = pd.date_range("2026-03-01", periods=samples, freq="min", name="time")
    pd.DataFrame(values.T.round(2), times).add_prefix("room ").to_csv(path)


def cases(folder):
    for size, (sensors, samples) in LOGS.items():
        log(path := folder / f"{size}.csv", sensors, samples)
        for name, (verb, keys) in RECORDED.items():
            scaled = {
                key: value * sensors if key == "allocation.bytes" else value for key, value in keys.items()
            }
            yield f"{name}, {size}", verb, csnet.Scenario.load(path, scaled)
    for size, (sensors, n) in NETWORKS.items():
        base = {"signal": {"n": n, "sparsity": 0.07}, "sensors": {"count": sensors, "noise_variance": 3e-4}}
        for name, (verb, keys) in SYNTHETIC.items():
            yield f"{name}, {size}", verb, csnet.Scenario.load(base, keys)


def seconds(call, *arguments, **options):
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def rows():
    with tempfile.TemporaryDirectory() as name:
        every = list(cases(folder := Path(name)))
        small = [case for case in every if case[0].endswith("small")]

        def each(cases):
            return [
                [seconds(getattr(csnet, verb), scenario, backend=backend) for backend in ("local", "ray")]
                for _, verb, scenario in cases
            ]

        with csnet.session():
            each(small)  # which loads and compiles
            times = each(every)
        for (case, verb, scenario), (own, on_ray) in zip(every, times, strict=True):
            (path := folder / "scenario.toml").write_text(scenario.to_toml())
            whole = timed("from csnet.commands import main; main()", verb, str(path), "--json")[0]
            ours = f"the command: {duration(whole)}; in a session: {duration(on_ray)}"
            yield Row(
                case, ours, f"in process: {duration(own)}", f"{on_ray / own:.2f} of the time in a session"
            )
