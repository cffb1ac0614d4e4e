"""`lifetime` on recordings."""

import shlex

import numpy as np
import pandas as pd
import pytest
from cases import network, scenario
from test_commands import csnet_command  # noqa: F401

import csnet

VALUES = network(4, 1024).round(2)
BASE = scenario(signal__file=VALUES, signal__window=128, target_rmse=0.25, energy__idle_watts=0)


def verdict(base=BASE, **changes):
    experiment = csnet.lifetime(scenario(base, **changes), backend="local")
    return experiment, experiment.table.set_index("way")


@pytest.mark.slow
def test_costly_bits_favour_the_nodes_coder_and_raw_samples_have_their_resolution():
    experiment, table = verdict(energy__sample_joules=1e-9, energy__battery_joules=1e-6)
    assert len(table) == 9
    assert experiment.recommended == "transform" == table["bytes"].idxmin()
    bits = np.ceil(np.log2(100 * np.ptp(VALUES, axis=1) + 1))
    assert table["bytes"]["raw"] == 4 * (8 + 16 * bits).sum() > table["bytes"]["lossless"]
    joules = 128e-9 + 8 * (8 + 16 * bits.max()) * (5e-8 + 1e-10 * 400)  # of a battery that a window empties
    assert table["days"]["raw"] == pytest.approx(1e-6 / joules * 128 / 86_400)
    assert table["max_error"]["lossless"] < 1e-9 < table["max_error"]["transform"]


@pytest.mark.slow
def test_costly_samples_favour_subsampling_and_the_command_fits_it(csnet_command):  # noqa: F811
    pd.DataFrame(VALUES.T, columns=["a b", "c", "d", "e"]).to_csv("my log.csv", index=False)
    changes = ['target_rmse={"a b"=0.3,c=0.3,d=0.4,e=0.4}', "signal.window=128", "energy.sample_joules=0.01"]
    words = [word for change in changes for word in ("--set", change)]
    code, out, _ = csnet_command("lifetime", "my log.csv", *words, "--backend", "local", "--out", "verdict")
    assert (code, csnet.load("verdict").recommended in ("staggered", "subsampling")) == (0, True)
    assert csnet_command(*shlex.split(out.partition("To use it: csnet")[2].splitlines()[0]))[0] == 0
    made = csnet.load("model.npz").plan
    assert (made.matrix, made.n, made.target_rmse.round(6).tolist()) == (
        "staggered",
        128,
        [0.3, 0.3, 0.4, 0.4],
    )


@pytest.mark.slow
def test_a_way_that_misses_the_target_never_wins():
    values = VALUES.copy()
    values[:, 512:] += np.random.default_rng(0).normal(0, 0.5, (4, 512)).round(2)
    experiment, table = verdict(signal__file=values, energy__sample_joules=0.01)
    assert not table["meets_target"][table["days"].idxmax()]
    assert experiment.recommended in ("transform", "delta")
    assert "none is recommended" in repr(
        verdict(link__failures=[{"sensor": 1, "round": 0}], target_rmse=0.05)[0]
    )


def test_with_a_budget_the_ways_are_held_to_the_best_error_that_it_buys():
    _, table = verdict(target_rmse=None, allocation__mean_rate=0.2)
    assert table["rmse"]["transform"] == pytest.approx(table["rmse"]["coefficients"], rel=0.1)
    assert table["meets_target"][["coefficients", "transform", "subsampling"]].tolist() == [True, True, False]


@pytest.mark.slow
def test_raw_samples_are_not_charged_for_an_outage():
    values = VALUES.copy()
    values[:, 640:896] = np.nan
    packets = verdict(signal__file=values)[1]["packets"]
    assert packets["raw"] == packets["transform"] == 2 * 4
