"""The actors, on a real, private Ray."""

import os
import signal
import sys
import threading
from contextlib import suppress

import numpy as np
import psutil
import pytest
from cases import run, scenario, waves

import csnet

BASE = scenario(trials=2, sensors__count=3, sensors__noise_variance=1e-3, allocation__mean_rate=0.25)
LONG = scenario(
    BASE, trials=3, signal__n=4000, fusion__tolerance=0, fusion__max_rounds=60, allocation__mean_rate=0.12
)


@pytest.fixture(scope="module")
def backend():
    with csnet.session() as backend:
        yield backend


def process_of(actor):
    import ray

    return ray.get(actor.__ray_call__.remote(lambda _: os.getpid()))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"signal__correlation": 0.8, "fusion__learn": True},
        {"fusion__decoder": "group-threshold"},
        {"fusion__decoder": "individual"},
        {"fusion__decoder": "sequential"},
        {"link__loss": 0.2, "link__bits": 8},
        {"allocation__rates": "adaptive", "signal__windows": 3},
        {"fusion__schedule": "type2"},
        {"fusion__decoder": "omp"},
        {"signal__complex": True, "signal__path_loss": {"exponent": 2}, "sensors__shared_matrix": True},
        {"fusion__track": True, "signal__windows": 3, "signal__drift": 0.1},
        {
            "sensors__matrix": "coupled",
            "signal__n": 8000,
            "sensors__noise_variance": 1e-6,
            "allocation__mean_rate": 0.135,
        },
        {"link__mode": "upload", "link__bits": 8, "link__loss": 0.2},
        {"fusion__decoder": "test_own_methods:our_omp"},
        {"fusion__denoiser": lambda pseudo, variance: pseudo * (pseudo**2 > 6 * variance[:, None])},
    ],
)
@pytest.mark.sampled
def test_ray_agrees_with_one_process(backend, changes):
    local, remote = run(BASE, **changes), csnet.run(scenario(BASE, **changes), workers=2)
    assert np.array_equal(remote.signals, local.signals)
    assert remote.mse == pytest.approx(local.mse, rel=1e-6)
    assert (remote.status, remote.rounds, remote.bytes) == (local.status, local.rounds, local.bytes)


def test_a_recording_with_a_learned_basis(backend):
    real = scenario(
        signal__file=waves(), signal__window=64, signal__basis="learned", allocation__mean_rate=0.3
    )
    assert csnet.run(real).mse == pytest.approx(run(real).mse, rel=1e-6)


@pytest.mark.slow
def test_policies_from_anywhere_reach_the_workers(backend, tmp_path, monkeypatch):
    (tmp_path / "late_helper.py").write_text("SHARE = 0.6")
    (tmp_path / "late_policy.py").write_text(
        "import csnet, late_helper\ndef tilted(problem):\n"
        "    return csnet.Allocation([late_helper.SHARE / 2, 0.2, 0.2])"
    )
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    policies = ["late_policy:tilted", lambda problem: csnet.Allocation([0.25] * 3)]
    assert csnet.run(scenario(BASE, allocation__rates=policies[0])).plan.rates.tolist() == [0.3, 0.2, 0.2]
    remote, local = (csnet.compare(BASE, policies, backend=name).trials["mse"] for name in ("ray", "local"))
    assert remote.tolist() == pytest.approx(local.tolist(), rel=1e-6)


def test_own_methods_are_compared_on_the_workers_and_their_mistakes_named(backend):
    decoders = ["joint", "test_own_methods:our_omp"]
    remote, local = (
        csnet.compare(BASE, None, decoders, ["test_own_methods:soft"], backend=name).trials["mse"].tolist()
        for name in ("ray", "local")
    )
    assert remote == pytest.approx(local, rel=1e-6)
    with pytest.raises(csnet.InputError, match=r"^scenario: the decoder's answer: should have shape .*\)$"):
        csnet.run(scenario(BASE, fusion__decoder=lambda data: np.zeros(3)))


def test_a_policy_that_cannot_travel_is_named(backend):
    lock = threading.Lock()
    with pytest.raises(csnet.InputError, match="cannot be sent to Ray"):
        csnet.run(scenario(BASE, allocation__rates=lambda problem: lock))
    with pytest.raises(csnet.InputError, match="cannot be sent to Ray"):
        csnet.run(scenario(BASE, trials=20, fusion__decoder=lambda data: lock))

    class Rooted:
        def __reduce__(self):
            raise TypeError("it stays here")

    rooted = Rooted()
    for changes in (
        {"allocation__rates": lambda _: rooted},
        {"trials": 20, "fusion__decoder": lambda _: rooted},
    ):
        with pytest.raises(csnet.InputError, match=r"cannot be sent to Ray \(it stays here"):
            csnet.run(scenario(BASE, **changes))


@pytest.mark.slow
def test_twenty_runs_one_of_which_raises_stay_flat(backend):
    def usage():
        count = 0
        for child in psutil.Process().children(True):
            with suppress(psutil.NoSuchProcess):  # an actor may end while it is looked at
                actor = child.name().startswith("ray::") and "IDLE" not in child.name()
                count += actor and child.status() != "zombie" and "Agent" not in " ".join(child.cmdline())
        return count, psutil.Process().memory_info().rss

    counts = []
    for index in range(20):
        if index == 7:
            with pytest.raises(ZeroDivisionError):
                csnet.run(scenario(BASE, allocation__rates=lambda problem: 1 / 0))
        else:
            csnet.run(scenario(BASE, allocation__rates=[0.25] * 3, seed=index), workers=2)
        counts += [usage()] * (index in (5, 19))
    assert counts[1][0] <= counts[0][0]
    assert counts[1][1] < counts[0][1] + 30e6


@pytest.mark.parametrize("victim", ["sensor", "fusion"])
@pytest.mark.sampled
def test_a_killed_actor_changes_nothing(backend, victim):
    killed = []

    def kill_in_the_next_trial(done, total):
        if not killed:
            killed.append(process_of(backend.fusion if victim == "fusion" else backend.sensors[1]))
            threading.Timer(0.03, os.kill, [killed[0], signal.SIGKILL]).start()

    result = csnet.run(LONG, workers=2, progress=kill_in_the_next_trial)
    assert "rerun from its seed" in result.notes[0]
    assert result.totals["error"] == pytest.approx(run(LONG).totals["error"], rel=1e-6)


def stopping_once(marker):
    """A source that stops the process in which it first runs."""

    def source(random, count, n):
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGSTOP)
        return np.eye(count, n)

    return source


@pytest.mark.parametrize("private", [True, False])
@pytest.mark.slow
def test_a_stopped_worker_is_replaced(backend, tmp_path, monkeypatch, private):
    monkeypatch.setattr("csnet.runtime.cluster.PATIENCE_SECONDS", 1.0)
    monkeypatch.setattr(backend, "private", private)
    stalling = scenario(BASE, signal__source=stopping_once(tmp_path / "stopped"))
    if not private:  # where actors, like tasks, must be known by their titles
        result = csnet.run(stalling, workers=1)
        assert "rerun from its seed" in result.notes[0]
        assert result.mse == pytest.approx(run(stalling).mse, rel=1e-6)
        (tmp_path / "stopped").unlink()
    remote, local = (csnet.sweep(stalling, {"seed": [1]}, backend=name).trials for name in ("ray", "local"))
    assert remote["mse"].tolist() == pytest.approx(local["mse"].tolist(), rel=1e-6)


@pytest.mark.slow
def test_a_stopped_gcs_is_continued(backend):
    (gcs,) = (child for child in psutil.Process().children() if child.name() == "gcs_server")
    gcs.suspend()
    assert csnet.run(BASE, workers=1).mse == pytest.approx(run(BASE).mse, rel=1e-6)


def test_prints_are_shown_even_before_an_error(backend, capsys):
    def policy(problem):
        print("planning")
        return csnet.Allocation([0.25] * 3)

    def denoiser(pseudo, variance):
        print("denoising", file=sys.stderr)
        raise KeyError

    csnet.sweep(scenario(BASE, allocation__rates=policy), {"seed": [1]})
    assert "planning" in capsys.readouterr().out
    with pytest.raises(KeyError):
        csnet.run(scenario(BASE, allocation__rates=policy, fusion__denoiser=denoiser), workers=1)
    out, error = capsys.readouterr()
    assert "planning" in out
    assert "denoising" in error


def test_a_helper_that_is_imported_late_travels(backend, tmp_path, monkeypatch):
    (tmp_path / "toolbox").mkdir()
    (tmp_path / "toolbox" / "__init__.py").write_text("from .shares import FIRST")
    (tmp_path / "toolbox" / "shares.py").write_text("from far_constants import FIRST")
    (tmp_path / "far_constants.py").write_text("FIRST = 0.3")
    (tmp_path / "lazy_policy.py").write_text(
        "import csnet\ndef tilted(problem):\n    import toolbox\n"
        "    return csnet.Allocation([toolbox.FIRST, 0.2, 0.2])"
    )
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    lazy = scenario(BASE, allocation__rates="lazy_policy:tilted")
    assert csnet.plan(lazy, backend="ray").rates.tolist() == [0.3, 0.2, 0.2]
    assert csnet.sweep(lazy, {"seed": [1]}).table["measurements"].tolist() == [700]
    del sys.modules["lazy_policy"]


@pytest.mark.slow
def test_a_sweeps_workers_need_no_file_of_positions(backend, tmp_path, monkeypatch):
    def spread_without_the_file(*arguments, spread=backend.spread):
        motes.unlink(missing_ok=True)
        return spread(*arguments)

    (motes := tmp_path / "motes.txt").write_text("1 0 0\n2 5 0\n3 9 3\n4 20 1\n")
    real = scenario(trials=1, signal__file=waves(), signal__window=64, target_rmse=0.2, link__positions=motes)
    local = csnet.sweep(real, {"seed": [1]}, backend="local")
    monkeypatch.setattr(backend, "spread", spread_without_the_file)
    assert csnet.sweep(real, {"seed": [1]}).table["mse"][0] == pytest.approx(local.table["mse"][0], rel=1e-6)


def test_inside_a_callers_task_its_cpus_are_all_there_is(backend):
    import ray

    def capacity():
        with csnet.session() as inner:
            return inner.capacity()

    assert ray.get(ray.remote(num_cpus=1)(capacity).remote()) == 1


@pytest.mark.slow
def test_an_actor_never_answers_from_the_wrong_state(backend):
    import ray

    csnet.run(BASE, workers=2)
    with pytest.raises(csnet.WorkerLost):
        ray.get(backend.sensors[0].exchange.remote((0, 0, -1), None))


@pytest.mark.slow
def test_a_trial_that_keeps_dying_ends_the_run_and_keeps_the_others(backend):
    def fatal_in_the_second_trial(random, count, n):
        if random.bit_generator.seed_seq.entropy[4] == 1:
            os._exit(1)
        return np.eye(count, n)

    result = csnet.run(scenario(BASE, signal__source=fatal_in_the_second_trial), workers=1)
    assert (result.status, result.trials) == ("degraded", 1)
    assert "sensors 1, 2, 3" in result.notes[-1]


@pytest.mark.slow
def test_sixteen_sensor_actors_finish(backend):
    sixteen = scenario(BASE, trials=1, sensors__count=16)
    assert csnet.run(sixteen, workers=16).mse == pytest.approx(run(sixteen).mse, rel=1e-6)
    assert len(backend.sensors) == 16


@pytest.mark.slow
def test_many_trials_are_spread_whole_and_outlive_an_actor(backend):
    many, killed = scenario(BASE, trials=30, signal__n=300), []

    def kill(done, total):
        if not killed:
            killed.append(os.kill(process_of(backend.sensors[1]), signal.SIGKILL))

    local, remote = run(many), csnet.run(many, workers=2, progress=kill)
    assert remote.totals["error"] == pytest.approx(local.totals["error"], rel=1e-6)
    assert "rerun from its seed" in remote.notes[0]


@pytest.mark.slow
def test_uploads_leave_the_sensor_actors_alone_and_each_has_its_own_model(backend):
    csnet.run(BASE, workers=2)
    before = [process_of(actor) for actor in backend.sensors]
    for rate in (0.3, 0.4):
        uploading = scenario(BASE, link__mode="upload", allocation__mean_rate=rate)
        assert csnet.run(uploading).nmse_db == pytest.approx(run(uploading).nmse_db)
    assert [process_of(actor) for actor in backend.sensors] == before != []
