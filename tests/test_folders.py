"""Output folders that two jobs want, and disks that fill."""

import json
import subprocess
import sys

import pytest
from cases import scenario

import csnet

SMALL = scenario(trials=2, signal__n=200, allocation__rates=[0.4, 0.4])
JOBS = {
    "run": lambda **options: csnet.run(SMALL, backend="local", **options),
    "sweep": lambda **options: csnet.sweep(SMALL, {"seed": [1]}, backend="local", **options),
}


@pytest.mark.parametrize("kind", JOBS)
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
