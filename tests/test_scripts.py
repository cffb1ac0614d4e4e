"""The quick mode of each script, from its `main` to the tables that it writes."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from cases import waves

from scenarios.script import Script


@pytest.fixture
def quick(tmp_path):
    def run(name, figures=0):
        import_module(f"scenarios.{name}").main(Script(tmp_path, quick=True, backend="local"))
        assert len(list(tmp_path.glob("*.png"))) >= figures
        return {path.stem.removeprefix("thesis-"): pd.read_csv(path) for path in tmp_path.glob("*.csv")}

    return run


@pytest.mark.slow
def test_minimax_power_meets_its_formula_and_beats_uniform_power(quick):
    tables = quick("column_power", figures=4)
    for name in ("4.4-sparsity-ratio", "4.5-noise"):
        assert np.allclose(tables[name]["mse"], tables[name]["theory"], rtol=0.1)
        mse = tables[name].pivot(index=["ratio", "noise"], columns="power", values="mse")
        assert (mse["minimax"] < mse["uniform"]).all()
    uniform, focused = tables["4.2-empty-block"]["nmse_db"]
    assert uniform - focused == pytest.approx(3, abs=1)  # twice the power on every non-zero


@pytest.mark.slow
def test_the_corner_needs_the_fewest_measurements(quick):
    tables = quick("phase_transitions", figures=4)
    total = tables["5.4-gaussian"].set_index("decoding")["total"]
    assert 0.2 < total["corner"] < total["sequential"] < total["equal"] < total["individual"]
    assert tables["5.7-correlation"]["corner"].iloc[-1] < total["corner"]
    assert tables["5.6-many-sensors"]["corner"].iloc[-1] == pytest.approx(0.1, abs=1e-3)
    assert (tables["5.3-group-thresholding"]["rate"] > 2 * 0.1 - 0.1**2).all()


@pytest.mark.slow
def test_recovery_sets_in_near_the_thresholds(quick):
    tables = quick("joint_recovery", figures=3)
    assert tables["5.8-transitions"]["simulated"].notna().all()  # failure below each, and success above
    assert tables["5.9-sequential"]["joint"].sum() >= tables["5.9-sequential"]["sequential"].sum() > 0
    updates = tables["5.10-schedules"].set_index(["fusion.finish", "fusion.schedule"])["sensor_updates"]
    assert updates[True, "type2"] < updates[True, "type1"] < updates[False, "type1"]


@pytest.mark.slow
def test_simulated_errors_follow_state_evolution(quick):
    tables = quick("noise_tables", figures=4)
    assert len(tables) == 8
    for table in tables.values():  # five trials of 100 non-zeros are all that some rows have
        ratios = table.filter(like="emse").to_numpy() / table.filter(like="fmse").to_numpy()
        assert np.median(ratios) == pytest.approx(1, abs=0.25)
    assert tables["table-5.1"]["fmse1"].tolist() == pytest.approx([0.093, 0.087], abs=1e-3)  # as printed


@pytest.mark.slow
def test_pictures_gain_from_joint_decoding(quick):
    tables = quick("pictures", figures=3)
    assert (tables["4.6-text"]["nmse_db"] < -3).all()
    assert (tables["5.15-shapes"]["nmse_db"] < 0).all()
    uneven = tables["5.17-colours"].query("rates == '[0.1, 0.4, 0.1]'")
    psnr = uneven.pivot(index="model", columns="decoder", values="psnr_db")
    assert (psnr["joint"] > psnr["individual"]).all()


@pytest.mark.slow
def test_simco_fits_better_than_mod_given_many_samples(quick):
    table = quick("dictionary_updates", figures=1)["2.4-2.5-updates"].query("samples == 84")
    error = table.groupby("method")["mean_error"].mean()
    assert error["regularized-simco"] < error["mod"]


def test_adaptive_pursuit_beats_omp_on_digits(quick):
    mse = quick("poster_digits")["poster_digits"].set_index("method")["mean_mse"]
    assert mse["adaptive-pursuit"] < min(1e-3, mse["omp"])


def test_adaptive_pursuit_beats_the_elastic_net_in_the_posters_setting(quick):
    tables = quick("poster_table")
    for name in ("poster_table", "poster_table_nonnegative"):
        cost = tables[name].set_index("method")["mean_cost"]
        assert cost["adaptive-pursuit"] < cost["elastic-net"]


@pytest.mark.slow
def test_sparse_separation_beats_fastica_on_pictures(quick):
    psnr = quick("separation")["table-3.2-pictures"].pivot(index="noise", columns="method", values="psnr")
    assert (psnr["SparseBSS"] > psnr["FastICA"]).all()
    assert (psnr["Default"] > psnr["FastICA"]).all()


def test_joint_decoding_comes_close_to_the_oracle(quick):
    error = quick("which_decoder")["which_decoder"].set_index("decoder")["nmse_db"]
    assert error["joint"] < min(error["oracle"] + 1, error["lasso"])


@pytest.mark.slow
def test_reliability(quick):
    tables = quick("reliability")
    found = tables["reliability"].iloc[0]
    assert found["promised"] >= 8
    assert found["broken"] == found["over_2_db_worse"] == 0
    assert tables["reliability-asked"]["mean"].min() >= 0.9


@pytest.mark.slow
def test_recordings(tmp_path):
    np.save(tmp_path / "walks.npy", waves(length=512))
    import_module("scenarios.recordings").main(Script(tmp_path, True, "local", [tmp_path / "walks.npy"]))
    errors = pd.read_csv(tmp_path / "recordings.csv").set_index("method")["nmse_db"]
    assert errors["default"] < errors["spline"] < errors.filter(like="alone").min()


@pytest.mark.slow
def test_what_exchanges_and_bits_buy(quick):
    tables = quick("radio")
    bits = tables["coded"].set_index("link")["bits"]
    assert 100 * bits["coded"] < bits["one step"]
    assert tables["quantised"]["nmse_db"].max() < -16
    radio = tables["busiest"].set_index("way")["radio"]
    assert 0 < radio["upload"] < radio["message passing"]


@pytest.mark.slow
def test_verdicts(tmp_path):
    log = pd.DataFrame(5 * waves(2, 256).T, pd.Index(900 * np.arange(256), name="time_s"), ["a", "b"])
    log.to_csv(tmp_path / "walks.csv")
    import_module("scenarios.verdicts").main(Script(tmp_path, True, "local", [tmp_path / "walks.csv"]))
    assert pd.read_csv(tmp_path / "verdicts.csv").query("recommended")["way"].item() in ("transform", "delta")
