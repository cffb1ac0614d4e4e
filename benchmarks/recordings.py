"""How time and memory grow with the length of a recording."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.timing import Row, duration

SENSORS, SHORT = 8, 100_000
MEASURE = """
import csnet, json, sys, time
from benchmarks.timing import peak_bytes
csnet.run("blocks", backend="local")
started = time.perf_counter()
csnet.run({"signal": {"file": sys.argv[1]}, "allocation": {"mean_rate": 0.1}}, backend="local")
print(json.dumps([time.perf_counter() - started, peak_bytes()]))
"""


def measured(length, folder):
    """Seconds and peak bytes of a process that reads and runs a table, and the table's size."""
    values = lfilter([1], [1, -0.99], np.random.default_rng(0).normal(size=(SENSORS + 1, length)))
    path = Path(folder, f"{length}.csv")
    pd.DataFrame((values[1:] + values[0]).T).add_prefix("s").rename_axis("time").to_csv(
        path, float_format="%.4f"
    )
    return *json.loads(subprocess.check_output([sys.executable, "-c", MEASURE, path])), path.stat().st_size


def rows():
    with tempfile.TemporaryDirectory() as folder:
        measured(4096, folder)  # compiles what the others need
        short, long = measured(SHORT, folder), measured(10 * SHORT, folder)
    ours, other = (f"{duration(seconds)}, {peak / 1e6:.0f} MB" for seconds, peak, _ in (long, short))
    extra = (long[1] - short[1]) / (8 * SENSORS * 9 * SHORT)
    ratio = f"{long[0] / short[0]:.1f} times the time; {extra:.1f} bytes for each further byte of values"
    yield Row(
        f"A CSV of 1,000,000 rows and {SENSORS} sensors", ours, f"100,000 rows: {other}", ratio, "12; about 1"
    )
