"""Prints the table of docs/benchmarks.md."""

import os
import platform
import sys
from dataclasses import astuple
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import psutil

PARTS = [
    "stored",
    "simulation",
    "beyond",
    "planning",
    "recordings",
    "compression",
    "scale",
    "release",
    "features",
    "decoders",
    "dictionaries",
]
PEERS = ["numpy", "scipy", "numba", "ray", "scikit-learn", "skglm", "spgl1", "pysz", "zfpy"]


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine()
    )


def main(parts):
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"unknown part {unknown.pop()}; choose from {', '.join(PARTS)}")
    memory = psutil.virtual_memory().total / 2**30
    print(f"{processor()}, {os.cpu_count()} cores, {memory:.0f} GiB; Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in PEERS), end="\n\n")
    print("| Case | csnet | Beside it | Ratio | Aim |\n|---|---|---|---|---|")
    for part in parts:
        for row in import_module(f"benchmarks.{part}").rows():
            print(f"| {' | '.join(astuple(row))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or PARTS)
