"""Files that the first release wrote, in format 1, open whole."""

import json
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from cases import run, scenario, waves

import csnet
from csnet.output.summaries import summary

RELEASE = Path(__file__).parent / "release"
NETWORK = scenario(RELEASE / "result" / "scenario.toml")


def assert_holds(loaded, stored, arrays):
    """Every stored value is in the loaded object."""
    if isinstance(stored, dict) and stored.keys() == {"array"}:
        assert np.array_equal(loaded, arrays[stored["array"]], equal_nan=True)
    elif isinstance(loaded, csnet.Scenario):
        assert loaded.to_dict() == stored
    elif isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(
                loaded[name] if name in getattr(loaded, "keys", list)() else getattr(loaded, name),
                value,
                arrays,
            )
    else:
        assert (loaded.tolist() if hasattr(loaded, "tolist") else loaded) == stored


@pytest.mark.parametrize("name", ["plan", "result", "recording", "comparison", "sweep", "lifetime"])
def test_plans_results_and_experiments(name, tmp_path):
    loaded, record = csnet.load(RELEASE / name), json.loads((RELEASE / name / "results.json").read_text())
    assert type(loaded) is getattr(csnet, record["type"])
    assert_holds(loaded, record["stored"], np.load(RELEASE / name / "arrays.npz"))
    now = summary(loaded)
    for key in record.keys() - {"format", "type", "stored"}:
        assert now[key] == (record[key] if key == "table" else pytest.approx(record[key]))
    loaded.save(tmp_path)
    assert repr(csnet.load(tmp_path)) == repr(loaded)


def test_a_stated_target_rmse_still_decides_success(tmp_path):
    shutil.copytree(RELEASE / "result", tmp_path, dirs_exist_ok=True)
    record, worst = json.loads((tmp_path / "results.json").read_text()), csnet.load(tmp_path).totals
    worst = np.sqrt(worst.error / worst.samples).max()
    record["stored"]["scenario"].pop("target_db", None)
    for share in (0.99, 1.01):
        record["stored"]["scenario"]["target_rmse"] = share * worst
        (tmp_path / "results.json").write_text(json.dumps(record))
        assert (csnet.load(tmp_path).success_rate == 1) == (share > 1)


def test_a_scenario_runs_on_the_same_signals():
    assert np.array_equal(run(NETWORK).signals, csnet.load(RELEASE / "result").signals)


@pytest.mark.parametrize("name", ["sweep", "comparison"])
def test_a_journal_resumes_and_keeps_its_trials(name, tmp_path):
    shutil.copytree(RELEASE / name, tmp_path, dirs_exist_ok=True)
    longer, where = scenario(tmp_path / "scenario.toml", trials=3), {"backend": "local", "out": tmp_path}
    if name == "sweep":
        resumed = csnet.sweep(
            longer, {"allocation.budget": [1.0, 1.2], "fusion.decoder": ["joint", "omp"]}, **where
        )
    else:
        resumed = csnet.compare(longer, ["optimal", "equal"], **where)
    before = csnet.load(RELEASE / name).trials
    assert len(resumed.trials) == 1.5 * len(before)
    assert resumed.trials.query("trial < 2")[list(before)].to_dict("list") == before.to_dict("list")


def test_a_prior():
    path = RELEASE / "recording" / "prior.npz"
    prior, stored = csnet.GaussianMixture.load(path), np.load(path)
    assert all(np.array_equal(getattr(prior, name), stored[name]) for name in stored.keys() - {"format"})
    assert not prior.means.any()
    assert (
        run(
            signal__file=waves(3, 128), signal__window=32, signal__prior=path, allocation__mean_rate=0.4
        ).nmse_db
        < -6
    )


def test_a_dictionary():
    path = RELEASE / "dictionary.npz"
    learned, stored = csnet.LearnedDictionary.load(path), np.load(path)
    assert all(np.array_equal(getattr(learned, part.name), stored[part.name]) for part in fields(learned))
    assert (
        run(signal__file=waves(), signal__window=32, signal__basis=path, allocation__mean_rate=0.4).nmse_db
        < -3
    )


@pytest.mark.parametrize(("bits", "rmse"), [(1, 0.13), (6, 0.05)])
def test_models_and_packets_decode_about_as_well_as_they_did(bits, rmse):
    model, signals = csnet.load(RELEASE / f"model-{bits}.npz"), waves(2, 256)[:, :128]
    lines = map(json.loads, (RELEASE / f"packets-{bits}.jsonl").read_text().splitlines())
    for packets in (
        [(line["sensor"], bytes.fromhex(line["payload"])) for line in lines],
        model.encode(signals),
    ):
        assert np.square(model.decode(packets).signals - signals).mean() ** 0.5 < rmse


@pytest.mark.parametrize("folder", sorted(RELEASE.glob("format-*")))
def test_a_result_and_a_model_of_a_later_format(folder):
    record = json.loads((folder / "results.json").read_text())
    result, model = csnet.load(folder), csnet.load(folder / "model.npz")
    assert_holds(result, record["stored"], np.load(folder / "arrays.npz"))
    assert "Measured NMSE" in repr(result)
    lines = map(json.loads, (folder / "packets.jsonl").read_text().splitlines())
    packets = [(line["sensor"], bytes.fromhex(line["payload"])) for line in lines]
    assert model.encode(waves(2, 128)) == packets
    assert np.square(model.decode(packets).signals - waves(2, 128)).mean() ** 0.5 < 0.1
