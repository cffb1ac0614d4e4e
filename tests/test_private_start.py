"""The command's own Ray: who it talks to, what it writes, and what it leaves behind."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

COMMAND = [str(Path(sys.executable).with_name("csnet")), "run", "corner-point", "--json"]


def watch(process, until):
    """Every descendant, command line and connected or listening address that shows up meanwhile."""
    family, commands, addresses, deadline = set(), set(), set(), time.monotonic() + 120
    while process.poll() is None and not until(commands):
        assert time.monotonic() < deadline
        with suppress(psutil.Error):
            for member in [process, *process.children(recursive=True)]:
                family.add(member)
                commands.add(" ".join(member.cmdline()))
                for link in member.net_connections("inet"):
                    if link.raddr or link.status == psutil.CONN_LISTEN:
                        addresses.add((link.raddr or link.laddr).ip.removeprefix("::ffff:"))
        time.sleep(0.1)
    return family, commands, addresses


def survivors(family):
    return [
        member
        for member in psutil.wait_procs(family, timeout=10)[1]
        if member.status() != psutil.STATUS_ZOMBIE
    ]


def test_a_run_stays_on_loopback_and_leaves_nothing(tmp_path):
    home, scratch = tmp_path / "home", tmp_path / ("t" * 100)
    home.mkdir()
    scratch.mkdir()
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(scratch), "RAY_ADDRESS": "127.0.0.1:1"}
    process = psutil.Popen(
        COMMAND, env=environment, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    family, commands, addresses = watch(process, lambda commands: False)
    out, error = process.communicate()
    assert (json.loads(out)["status"], error) == ("converged", b"")
    assert all(
        any(actor in command for command in commands)
        for actor in ("PlannerActor", "SensorActor", "FusionActor")
    )
    assert not any("dashboard.py" in command for command in commands)  # which asks the metadata services
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses)
    assert not [*home.iterdir(), *scratch.iterdir(), *survivors(family)]


def test_ctrl_c_leaves_nothing_running(tmp_path):
    process = psutil.Popen(
        [*COMMAND, "--set", "trials=100000"], cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True
    )
    family, _, _ = watch(process, lambda commands: any("FusionActor.fuse" in command for command in commands))
    os.killpg(process.pid, signal.SIGINT)
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    assert not survivors(family)
