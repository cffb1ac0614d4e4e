"""Runs size themselves to what they really have, and start wherever they are installed."""

import os
import subprocess
import sys
import tracemalloc
from collections import Counter

import pytest
from cases import scenario

import csnet
from csnet.fitting.steps import planned, prepared
from csnet.model.memory import Node, placed
from csnet.runtime.nodes import slots
from csnet.runtime.shipping import users_modules
from csnet.simulation.backend import Backend, warm_up
from csnet.simulation.results import simulate
from sensors import machine

V1 = {
    "memory/job/memory.limit_in_bytes": "1000",
    "memory/job/memory.usage_in_bytes": "500",
    "memory/job/memory.stat": "total_rss 300\ntotal_inactive_file 200",
    "memory/job/step/memory.limit_in_bytes": str(2**63 - 4096),
    "cpu/job/cpu.cfs_quota_us": "250000",
    "cpu/job/cpu.cfs_period_us": "100000",
    "cpu/job/step/cpu.cfs_quota_us": "-1",
    "cpu/job/step/cpu.cfs_period_us": "100000",
}
V2 = {
    "job/memory.max": "1000",
    "job/memory.current": "500",
    "job/memory.stat": "anon 300\ninactive_file 150\nactive_file 50",
    "job/step/memory.max": "max",
    "job/cpu.max": "250000 100000",
    "job/step/cpu.max": "max 100000",
}


def python(code, **environment):
    return subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | environment, text=True
    ).split()


@pytest.mark.parametrize(
    ("membership", "files"), [("4:memory:/job/step\n2:cpu,cpuacct:/job/step\n0::/", V1), ("0::/job/step", V2)]
)
def test_the_limits_of_cgroups_above_ours_count(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    assert (machine.available_memory(), machine.available_cpus()) == (700, 3)
    with pytest.raises(csnet.InputError, match="this needs about"):
        csnet.run({})


@pytest.mark.skipif(sys.platform != "linux", reason="needs affinity and a limit on address space")
def test_taskset_and_ulimit_count():
    cpus, memory = python(
        "import os, psutil; from sensors.machine import *; process = psutil.Process();"
        "process.cpu_affinity(process.cpu_affinity()[:1]); cpus = available_cpus();"
        "process.rlimit(psutil.RLIMIT_AS, [process.memory_info().vms + 10**8] * 2);"
        "print(cpus, available_memory())"
    )
    assert (int(cpus), float(memory)) == (1, pytest.approx(1e8, rel=0.1))


@pytest.mark.parametrize(
    ("value", "threads"), [("2,1", 2), (" 3 ", 3), ("64", 4), ("0", 4), ("many", 4), ("", 4)]
)
def test_omp_num_threads(monkeypatch, value, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    monkeypatch.setattr(machine, "available_cpus", lambda: 4)
    assert machine.default_threads() == threads


def test_kernels_run_with_no_folder_for_their_cache_and_no_fork():
    code = (
        "import os, tempfile, numba; del os.fork, os.register_at_fork\n"
        "def refuse(*arguments, **options): raise PermissionError\n"
        "tempfile.TemporaryFile = refuse\n"  # with which Numba tries each folder; root could write anywhere
        "import colorsys, csnet.running; from sensors.compiled import in_threads, kernel\n"
        "print(kernel(colorsys.rgb_to_yiq)(0.0, 0.0, 0.0)[0]); in_threads(len, range(4), 1e9)"
    )
    assert python(code, OMP_NUM_THREADS="2,1") == ["0.0"]


def test_unequal_nodes_get_work_by_their_cpus_while_their_memory_lasts():
    def shares(places):
        return Counter(node.id for node in places)

    small, large = Node(2, 100e9, "small"), Node(6, 100e9, "large")
    assert shares(placed([1e9] * 8, [small, large])) == {"small": 2, "large": 6}
    assert shares(placed([1e9] * 8, [small, large._replace(memory=3e9)])) == {"small": 5, "large": 3}
    assert shares(slots([small._replace(memory=1e9), large], 8, 30e9)) == {"large": 3}
    with pytest.raises(csnet.InputError, match=r"240\.0 GB, in parts of up to 80\.0 GB"):
        placed([80e9] * 3, [small, large])


def test_what_was_installed_beside_a_users_module_is_not_sent(tmp_path, monkeypatch):
    import ray

    (tmp_path / "targeted-1.dist-info").mkdir()
    (tmp_path / "targeted-1.dist-info" / "RECORD").write_text("targeted.py,,")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("targeted", "own_module"):
        (tmp_path / f"{name}.py").touch()
        monkeypatch.setitem(sys.modules, name, __import__(name))
    with users_modules():
        assert ray.cloudpickle.list_registry_pickle_by_value() & {"targeted", "own_module"} == {"own_module"}


@pytest.mark.parametrize("finish", [True, False])
def test_a_run_to_its_last_round_stays_within_the_estimate(finish):
    long = scenario(
        signal__n=4000,
        sensors__count=25,
        allocation__rates=[0.13] * 25,
        sensors__noise_variance=1e-3,
        fusion__max_rounds=60,
        fusion__local_steps=1,
        fusion__tolerance=0,
        fusion__finish=finish,
    )
    simulation = planned(Backend(), prepared(long))
    warm_up()
    tracemalloc.start()
    try:
        result = simulate(Backend(), simulation)
        assert finish or result.trial_rounds.min() == 60
        assert tracemalloc.get_traced_memory()[1] <= sum(simulation.bytes_needed())
    finally:
        tracemalloc.stop()
