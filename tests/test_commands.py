"""The command line, and scenario files as people write them."""

import json
import subprocess
import sys

import numpy as np
import pytest
from cases import nmse_db, problem, waves
from scipy.io import savemat

import csnet
from csnet.commands import main
from csnet.scenario.bundled import bundled

CLEAN = '[signal]\nn = 500\n\n[sensors]\nnoise_variance = [0.001, 0.002]\n\n[allocation]\nrates = "equal"\n'


@pytest.fixture
def csnet_command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["csnet", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return command


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("name", [name for name in bundled() if name != "photo"])
@pytest.mark.sampled
def test_every_bundled_scenario_can_be_shown_copied_and_run(csnet_command, tmp_path, name):
    assert name in csnet_command("list")[1]
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios" / "mine.toml").write_text(csnet_command("show", name)[1])
    code, out, _ = csnet_command("run", "scenarios/mine.toml", "--backend", "local", "--json")
    result = strict(out)
    assert code == 0
    assert result["nmse_db"] < -12 or result["missed_detection"] + result["false_alarm"] < 0.06
    assert {"mse", "success_rate", "status", "rounds", "sensor_updates", "bytes", "seconds"} <= result.keys()
    planned = strict(csnet_command("plan", name, "--json")[1])
    assert all(planned[key] == result[key] for key in ("rates", "measurements", "predicted_mse"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.upper(),
        "# Title\n\n" + CLEAN + "\n\n",
        CLEAN.replace("500", "5e2"),
        CLEAN.replace("500", '"500"'),
    ],
)
def test_a_scenario_as_people_save_it(tmp_path, text):
    (tmp_path / "a.toml").write_bytes(CLEAN.encode())
    (tmp_path / "b.toml").write_bytes(text.encode())
    assert (
        csnet.Scenario.load(tmp_path / "b.toml").to_dict()
        == csnet.Scenario.load(tmp_path / "a.toml").to_dict()
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[signal]\nsparsty = 0.1", "signal.sparsty: unknown key; did you mean sparsity?"),
        ("budget = 0.3", "did you mean allocation.budget?"),
        (
            "[sensors]\ncount = 3\npower = [1, 2]",
            "sensors.power: should have one entry for each of the 3 sensors",
        ),
        ("[sensors]\nnoise_variance = -1", "sensors.noise_variance: should be greater than or equal to 0"),
        (
            "[sensors]\nnoise_variance = [1, -1]",
            "sensors.noise_variance[1]: should be greater than or equal to 0",
        ),
        ("[sensors]\nnoise_variance = nan", "sensors.noise_variance: should be"),
        ("[sensors]\nnoise_variance = 1\nsnr_db = 3", "not both"),
        ("[sensors]\npower = [1, 2]\nsnr_db = 3", "unequal sensor power"),
        ("[sensors]\ncount = 3\n[signal]\ncorrelation = -0.5", "signal.correlation"),
        ("[[sensors.classes]]\ncount = 3", "sensors.classes[0].name: is required"),
        ("[signal]\nn = true", "signal.n: should be a number"),
        ("[signal]\nwindow = 64", "only to real input"),
        ("[signal]\nblocks = [{share = 0.5, sparsity = 0.1}]", "add up to 1"),
        ("[allocation]\nrates = [0.2, 0.2]\nbudget = 0.5", "not the budget"),
        ("[allocation]\nrates = 'best'", "should be one of optimal, equal"),
        ("[allocation]\nrates = 'absent:policy'", "cannot load absent:policy"),
        ("[fusion]\nschedule = 'type3'", "'type1' or 'type2'"),
        ("[fusion]\ndecoder = 'omp'\ndamping = 0.5", "does not apply to the decoder omp"),
        ("[link]\ntopology = 'tree'", "needs link.positions"),
        ("", "holds no keys"),
        ("[sensors]\nmatrix = 'staggered'", "use 'subsample'"),
        ("[sensors]\ncost = 2\nclasses = [{name = 'a', count = 2, cost = 3}]", "every class sets its own"),
        ("signal = 3", "should be a section"),
        ("format = 2", "reads format 1"),
        ("[signal\nn = 3", "line 1"),
        ("[signal]\nsparsity = 0,1", "line 2"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_two(csnet_command, tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    code, out, error = csnet_command("run", "bad.toml", "--backend", "local")
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert error.startswith("csnet: bad.toml: ")
    assert cause in error


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run absent", "not a bundled scenario"),
        ("run noisy --set seed", "expected KEY=VALUE"),
        ("run noisy --backend gpu", "'ray' or 'local'"),
        ("run noisy --workers 0", "workers"),
        ("run noisy --address local", "HOST:PORT"),
    ],
)
def test_bad_options(csnet_command, words, cause):
    code, _, error = csnet_command(*words.split())
    assert code == 2
    assert cause in error


@pytest.mark.slow
def test_compare_and_sweep_with_a_policy_that_prints(csnet_command, tmp_path):
    (tmp_path / "talkative.py").write_text(
        "import csnet\ndef even(problem):\n    print('hi')\n    return csnet.Allocation([0.2, 0.2])"
    )
    small = [
        "noisy",
        "--set",
        "signal.n=300",
        "--set",
        "trials=2",
        "--set",
        "allocation.mean_rate=0.2",
        "--backend",
        "local",
        "--json",
    ]
    table = strict(
        csnet_command("compare", *small, "--policy", "equal,talkative:even", "--policy", "[0.2,0.2]")[1]
    )["table"]
    assert [row["difference_db"] for row in table] == [0, 0, 0]
    table = strict(
        csnet_command("sweep", *small, "--over", "allocation.rates=equal,corner", "--over", "seed=1,2")[1]
    )["table"]
    assert [(row["allocation.rates"], row["seed"]) for row in table] == [
        ("equal", 1),
        ("equal", 2),
        ("corner", 1),
        ("corner", 2),
    ]


def test_a_data_file_serves_as_a_scenario(csnet_command, tmp_path):
    np.savetxt(tmp_path / "log.csv", waves().T, delimiter=",", header="a,b,c,d", comments="")
    code, out, _ = csnet_command("run", "log.csv", "--set", "allocation.mean_rate=0.2", "--backend", "local")
    assert code == 0
    assert "RMSE" in out
    assert "spline" in out


@pytest.mark.parametrize("name", ["own.npz", "own.mat"])
def test_reconstruct(csnet_command, tmp_path, name):
    matrices, measurements, signals = problem()
    arrays = {"A": matrices, "y": measurements}
    savemat(tmp_path / name, arrays) if name.endswith("mat") else np.savez(tmp_path / name, **arrays)
    assert strict(csnet_command("reconstruct", name, "--out", "out", "--json")[1])["status"] == "converged"
    assert nmse_db(np.load(tmp_path / "out" / "signals.npz")["signals"], signals) < -35
    assert csnet_command("reconstruct", name, "--out", "out")[0] == 2


@pytest.mark.parametrize("word", ["--help", "list"])
def test_help_and_list_load_no_heavy_library(word):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
    code += "from csnet.commands import main; main()"
    loaded = subprocess.check_output([sys.executable, "-c", code, word], text=True).splitlines()[-1].split()
    assert "typer" in loaded
    assert not {"ray", "numba", "matplotlib", "numpy"} & set(loaded)


@pytest.mark.parametrize("name", ["sensors.py", "fusion.py"])
def test_a_users_file_that_hides_ours_is_named(tmp_path, name):
    (tmp_path / name).write_text("x = 1")
    (tmp_path / "script.py").write_text("import csnet")
    ended = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert ended.stderr.count("\n") == 1
    assert f"{name} hides" in ended.stderr


def test_a_saved_scenario_finds_its_input_from_anywhere(csnet_command, tmp_path):
    np.save(tmp_path / "log.npy", waves())
    first = csnet_command(
        "plan",
        "log.npy",
        "--set",
        "signal.file=log.npy",
        "--set",
        "allocation.budget=1",
        "--out",
        "a/b",
        "--json",
    )
    assert csnet_command("plan", "a/b/scenario.toml", "--json") == first


def test_sweeps_reach_into_classes_and_mix_lists_with_words(csnet_command):
    small = ["--set", "signal.n=100", "--set", "trials=1", "--backend", "local", "--json"]
    table = strict(csnet_command("sweep", "classes", *small, "--over", "sensors.classes[0].count=1,2")[1])[
        "table"
    ]
    assert table[0]["measurements"] < table[1]["measurements"]
    table = strict(csnet_command("sweep", "noisy", *small, "--over", "allocation.rates=[0.2,0.13],equal")[1])[
        "table"
    ]
    assert [row["measurements"] for row in table] == [33, 32]
