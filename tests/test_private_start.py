"""The command's own Ray: who it talks to, what it writes, and what it leaves behind."""

import ipaddress
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import psutil
import pytest

import csnet
from csnet.runtime import private

COMMAND = [str(Path(sys.executable).with_name("csnet")), "run", "corner-point", "--json"]


def watch(process, until):
    """Every descendant, command line and connected or listening address that shows up meanwhile."""
    family, commands, addresses, deadline = set(), set(), set(), time.monotonic() + 120
    while process.poll() is None and not until(commands):
        assert time.monotonic() < deadline
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):  # for each alone, so that a zombie hides no other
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
    assert (process.returncode, error.decode()) == (0, "")
    assert json.loads(out)["status"] == "converged"
    assert all(
        any(actor in command for command in commands)
        for actor in ("PlannerActor", "SensorActor", "FusionActor")
    )
    assert not any("dashboard.py" in command for command in commands)  # which asks the metadata services
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses)
    assert not [*home.iterdir(), *scratch.iterdir(), *survivors(family)]


def test_a_busy_machine_has_no_agents_to_wait_for_and_gives_workers_their_share(monkeypatch):
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", '{"runtime_env": {"env_vars": {"OF_A_JOB": "1"}}}')
    with csnet.session() as backend:
        assert backend.ask_planner(os.nice, 0) == os.nice(0)
        (raylet,) = (child for child in psutil.Process().children() if child.name() == "raylet")
        titles = [child.cmdline()[0] for child in raylet.children()]
    assert any("PlannerActor" in title for title in titles)
    assert not any("Agent" in title for title in titles)
    assert "OF_A_JOB" in os.environ["RAY_JOB_CONFIG_JSON_ENV_VAR"]


def test_a_ray_that_cannot_start_is_one_line():
    code = "from ray._private import services; services.RAYLET_EXECUTABLE += '-missing';"
    command = [sys.executable, "-c", f"{code} from csnet.commands import main; main()", *COMMAND[1:]]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (1, "", 1)
    assert ended.stderr.startswith("csnet: Ray did not start")


def disturbed(tmp_path, disturb, moment="SensorActor.ask"):
    """The exit code and standard error of a run that is disturbed at that moment. It must leave nothing."""
    command = [*COMMAND, "--set", "trials=100000", "--workers", "1"]
    with (tmp_path / "answer.json").open("w") as answer:
        process = psutil.Popen(
            command, cwd=tmp_path, stdout=answer, stderr=subprocess.PIPE, start_new_session=True
        )
    family = {process}
    try:
        family |= watch(process, lambda commands: any(moment in line for line in commands))[0]
        (raylet,) = (child for child in process.children() if child.name() == "raylet")
        folder = Path(re.search(r"--temp_dir=(\S+)", " ".join(raylet.cmdline()))[1])
        disturb(process, raylet)
        error = process.communicate(timeout=120)[1].decode()
        assert not survivors(family)
        assert not folder.exists()
    finally:
        for member in family:
            with suppress(psutil.Error):
                member.kill()
    return process.returncode, error


@pytest.mark.slow
def test_ctrl_c_leaves_nothing_running(tmp_path):
    code, error = disturbed(tmp_path, lambda process, raylet: os.killpg(process.pid, signal.SIGINT))
    assert "Traceback" not in error
    assert code != 0


@pytest.mark.slow
def test_sigterm_to_the_group_is_a_quiet_exit_even_with_a_stopped_gcs(tmp_path):
    def disturb(process, raylet):
        (gcs,) = (child for child in process.children() if child.name() == "gcs_server")
        assert process.pid not in (os.getpgid(gcs.pid), os.getpgid(raylet.pid))
        gcs.suspend()  # shutting down needs its answers
        os.killpg(process.pid, signal.SIGTERM)

    assert disturbed(tmp_path, disturb) == (-signal.SIGTERM, "")


def test_sigterm_while_ray_starts_leaves_nothing(tmp_path):
    code, _ = disturbed(tmp_path, lambda process, raylet: process.terminate(), "raylet/raylet")
    assert code == -signal.SIGTERM


@pytest.mark.slow
def test_the_death_of_the_raylet_ends_the_run_and_keeps_its_trials(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_health_check_period_ms", "500")  # Ray takes five of these to notice
    code, error = disturbed(tmp_path, lambda process, raylet: raylet.kill())
    assert "Traceback" not in error
    assert code == 0, error
    answer = json.loads((tmp_path / "answer.json").read_text())
    assert any(note.endswith("trials before it are kept.") for note in answer["notes"])


BESIDE = """
import os, ray, ray._private.node, csnet
from ray._raylet import AuthenticationMode, AuthenticationTokenLoader, get_authentication_mode

def state():
    assert ray.get(ray.put(1)) == len(ray.nodes())
    secured = get_authentication_mode() == AuthenticationMode.TOKEN
    return secured and AuthenticationTokenLoader.instance().get_raw_token()

def own():
    ray.init(address="local", include_dashboard=False, num_cpus=0, num_gpus=0)
    assert state() == os.environ.get("RAY_AUTH_TOKEN", False)
    ray.shutdown()

ray._private.node.Node.start_api_server = lambda self, **options: None
token = os.environ.get("RAY_AUTH_TOKEN", False)
own()
with csnet.session():
    assert state() not in (False, token)
own()
"""


@pytest.mark.parametrize(
    "own",
    [{"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}, {"RAY_AUTH_MODE": "disabled"}],
)
@pytest.mark.slow
def test_the_users_own_ray_works_before_and_after_ours(own):
    quiet = ["RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "RAY_ENABLE_UV_RUN_RUNTIME_ENV"]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        environment |= dict.fromkeys(quiet, "0") | own | {"RAY_TMPDIR": folder}
        subprocess.run([sys.executable, "-c", BESIDE], env=environment, check=True, timeout=180)


@pytest.fixture
def started(monkeypatch):
    """The options with which Ray would be started. It never is."""
    calls = []
    monkeypatch.setattr(private, "_running", lambda **options: nullcontext(calls.append(options)))
    return calls


@pytest.mark.parametrize(
    ("address", "variable", "cause"),
    [
        ("auto", "local", "RAY_ADDRESS: should be"),
        ("auto", "ray://127.0.0.1:1", "RAY_ADDRESS: Ray Client"),
        ("auto", "http://127.0.0.1:1", "RAY_ADDRESS: should be"),
        ("ray://127.0.0.1:1", "", "address: Ray Client"),
    ],
)
def test_no_address_starts_a_ray_that_is_not_private(started, monkeypatch, address, variable, cause):
    monkeypatch.setenv("RAY_ADDRESS", variable)
    with pytest.raises(csnet.InputError, match=cause), csnet.session(address):
        pass
    assert not started


def test_the_private_ray_is_given_the_size_that_the_process_has(started, monkeypatch):
    monkeypatch.setattr(private, "available_cpus", lambda: 3)
    monkeypatch.setattr(private, "available_memory", lambda: 2e9)
    with private.private_ray():
        assert (started[0]["num_cpus"], started[0]["object_store_memory"]) == (3, 2e8)
