"""Output folders that two jobs want, and disks that fill."""

import errno
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import scenario
from typer.testing import CliRunner

import csnet
from csnet.commands import app
from csnet.errors import NotSaved

SMALL = scenario(trials=2, signal__n=200, allocation__rates=[0.4, 0.4])
JOBS = {
    "run": lambda **options: csnet.run(SMALL, backend="local", **options),
    "sweep": lambda **options: csnet.sweep(SMALL, {"seed": [1]}, backend="local", **options),
}


@pytest.mark.parametrize("kind", JOBS)
@pytest.mark.sampled
def test_a_second_job_into_one_folder_is_refused(tmp_path, kind):
    def second(done, total):
        for job in JOBS.values():
            with pytest.raises(csnet.InputError, match="another job"):
                job(out=tmp_path, overwrite=True)

    first = JOBS[kind](out=tmp_path, progress=second)
    assert type(csnet.load(tmp_path)) is type(first)


def test_a_killed_job_frees_its_folder(tmp_path):
    code = "import sys, pathlib; from csnet.output.folders import locked\n"
    code += "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(csnet.InputError, match="another job"):
            JOBS["run"](out=tmp_path)
        holder.kill()
    JOBS["run"](out=tmp_path)


def test_a_refused_job_leaves_no_folder(tmp_path):
    with pytest.raises(csnet.InputError):
        JOBS["run"](out=tmp_path / "a" / "b", workers=0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", [["run"], ["sweep", "--over", "seed=1,2"]])
@pytest.mark.sampled
def test_on_a_full_disk_the_answer_comes_and_then_one_line(tmp_path, words):
    """To a program, a limit on the size of files is a full disk. The journal meets it after a trial."""
    code = "import resource, matplotlib.font_manager; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500));"
    code += "from csnet.commands import main; main()"
    (tmp_path / "small.toml").write_text(SMALL.to_toml())
    command = [
        sys.executable,
        "-B",
        "-c",
        code,
        *words,
        "small.toml",
        "--backend=local",
        "--out=out",
        "--json",
    ]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (1, "csnet: out: not saved: File too large\n")
    assert {"nmse_db", "table"} & json.loads(ended.stdout).keys()
    assert {path.name for path in tmp_path.glob("out/*")} <= {"trials.jsonl", ".csnet-files"}


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("reconstruct problem.npz --out out", "1 x 200 signal values: converged"),
        ("reconstruct problem.npz --out out --json", '"signals": [['),
        ("learn mixed.npy --window 8 --iterations 1 --out out", "16 atoms from"),
        ("separate mixed.npy --method fastica --out out --json", '"files": []'),
        ("fit small.toml --out out/model.npz", "A model for"),
    ],
)
def test_no_command_loses_its_answer_to_a_full_disk(tmp_path, monkeypatch, words, answer):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    matrix = random.normal(size=(80, 200))
    np.savez("problem.npz", A=matrix, y=matrix[:, :5].sum(axis=1))
    np.save("mixed.npy", random.laplace(size=(300, 2)) @ [[1, 0.5], [0.3, 1]])
    Path("small.toml").write_text(SMALL.to_toml())
    monkeypatch.setattr(Path, "replace", full)  # the last step of every write
    ended = CliRunner().invoke(app, words.split())
    assert isinstance(ended.exception, NotSaved)
    assert answer in ended.stdout
    assert "Wrote" not in ended.stdout
    assert "Pass --out" not in ended.stdout
