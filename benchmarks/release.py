"""Whole commands on the default backend, start-up included, beside the first release and a bare Ray."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tomli_w

from benchmarks.inputs import photograph, recording
from benchmarks.scale import network, with_peak_memory
from benchmarks.timing import Row, duration

RELEASE, ROOT = "5cfa062", Path(__file__).parents[1]
BARE = """
from csnet.runtime.private import private_settings
import ray
with private_settings() as folder:
    ray.init(address="local", include_dashboard=False, num_gpus=0, _temp_dir=folder, logging_level=40)
    idle = ray.remote(num_cpus=0)(type("Idle", (), {}))
    actors = [idle.remote() for _ in range(4)]
    ray.get([actor.__ray_ready__.remote() for actor in actors])
    ray.shutdown()
print("{}")
"""
SESSION = """
import csnet, sys, time
with csnet.session():
    csnet.run(sys.argv[1])
    started = time.perf_counter()
    csnet.run(sys.argv[1])
    print(time.perf_counter() - started)
"""


def timed(code, *arguments, source=ROOT, **environment):
    """The seconds, and the JSON that it prints."""
    environment, started = os.environ | {"PYTHONPATH": str(source)} | environment, time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", code, *arguments], env=environment, cwd=source)
    return time.perf_counter() - started, json.loads(output)


def run(scenario, **where):
    return timed("from csnet.commands import main; main()", "run", str(scenario), "--json", **where)


def with_growth(call):
    """Also the memory that the processes of the call take together."""
    before = with_peak_memory(lambda: time.sleep(1.2))[1]
    value, peak = with_peak_memory(call)
    return *value, (peak - before) / 1e9


def rows():
    with tempfile.TemporaryDirectory() as name:
        (old := (folder := Path(name)) / "release").mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        for source in (old, ROOT):  # as an installer does
            subprocess.run(
                [sys.executable, "-m", "compileall", "-q", "csnet", "fusion", "sensors"], cwd=source
            )
        yield from start_up(folder, old)
        yield from large(folder, old)


def start_up(folder, old):
    ours, theirs = run("corner-point", NUMBA_CACHE_DIR=str(folder))[0], run("corner-point", source=old)[0]
    case = "`csnet run corner-point`"
    yield Row(
        f"{case}, the very first time",
        duration(ours),
        f"{RELEASE}: {duration(theirs)}",
        f"{ours / theirs:.2f} of the time",
        "0.6",
    )
    ours, bare = map(
        statistics.median, zip(*((run("corner-point")[0], timed(BARE)[0]) for _ in range(3)), strict=True)
    )
    yield Row(
        case,
        duration(ours),
        f"a bare Ray with four idle actors: {duration(bare)}",
        f"{ours / bare:.2f} of its time",
        "1.4",
    )


def large(folder, old):
    def written(keys):
        (path := folder / "scenario.toml").write_text(tomli_w.dumps(keys))
        return path

    (_, ours, memory), (_, theirs) = (
        with_growth(lambda: run(written(network(100_000)))),
        run(written(network(10_000)), source=old),
    )
    yield Row(
        "K = 100,000, n = 1000 (the trial alone)",
        f"{duration(ours['seconds'])}, {memory:.1f} GB, {ours['nmse_db']:.2f} dB",
        f"{RELEASE} at K = 10,000: {duration(theirs['seconds'])}, {theirs['nmse_db']:.2f} dB",
        f"{ours['seconds'] / 10 / theirs['seconds']:.2f} of the time for a sensor",
        "0.5; 4 GB",
    )
    for case, make, name, aim in (
        ("A 1024 x 1024 colour photograph", photograph, "photo.png", "0.25; 2 GB"),
        ("A recording of 64 sensors and 32,768 samples", recording, "recording.npy", "0.2"),
    ):
        make(folder / name)
        path = written({"signal": {"file": name}, "allocation": {"mean_rate": 0.2}})
        if make is recording:  # beside so short a run, compiling would count
            run(path)
            run(path, source=old)
        (seconds, ours, memory), (other, theirs) = (
            with_growth(lambda path=path: run(path)),
            run(path, source=old),
        )
        yield Row(
            f"{case}, at rate 0.2",
            f"{duration(seconds)}, {memory:.1f} GB, {ours['nmse_db']:.1f} dB",
            f"{RELEASE}: {duration(other)}, {theirs['nmse_db']:.1f} dB",
            f"{seconds / other:.2f} of the time",
            aim,
        )
    ours, theirs = (timed(SESSION, str(path), source=source)[1] for source in (ROOT, old))
    yield Row(
        "The same in a session, start-up apart",
        duration(ours),
        f"{RELEASE}: {duration(theirs)}",
        f"{ours / theirs:.2f} of the time",
    )
