"""What reports conclude, what their tables hold, and that their plots do not mislead."""

import tomllib

import numpy as np
import pytest
from cases import plan, problem, run, scenario, waves
from test_commands import csnet_command  # noqa: F401

import csnet
from csnet.output.report import describe

NOISY = scenario(trials=8, signal__n=300, sensors__noise_variance=1e-4, allocation__budget=0.7)


def answer(subject):
    return " ".join(describe(subject).answer)


def labels(axes):
    return [label for each in axes.figure.axes for label in each.get_legend_handles_labels()[1]]


def test_a_run_opens_with_who_missed_the_target_and_what_to_do():
    result = run(signal__file=waves(), target_rmse=[0.5, 0.5, 0.001, 0.5], allocation__rates=[0.2] * 4)
    first, *_, last = describe(result).answer
    assert first.startswith("1 of 4 sensors missed the target, an RMSE of 0.001 to 0.5")
    assert f"Off target: 3 (RMSE {result.rmse[2]:.3g})" in first
    assert "too low for the target" in last
    assert result.table["success_rate"].tolist() == [1, 1, 0, 1]
    assert result.table["rmse"].tolist() == result.rmse.tolist()


@pytest.mark.slow
def test_no_winner_within_noise_or_among_exact_answers():
    alike = csnet.compare(NOISY, [[0.35, 0.35], [0.35, 0.35], [0.6, 0.1]], backend="local")
    assert answer(alike).startswith("No winner")
    assert "Clearly behind: [0.6, 0.1]" in answer(alike)
    clear = csnet.compare(NOISY, decoders=["lasso", "joint"], backend="local")
    assert answer(clear).startswith("The least error is that of joint")
    assert clear.table["predicted_median_db"].isna().tolist() == [True, False]
    exact = csnet.compare(
        scenario(NOISY, sensors__noise_variance=0), decoders=["joint", "oracle"], backend="local"
    )
    assert answer(exact).startswith("Exact in all of 8 trials")
    assert "-100 dB or less" in labels(csnet.plots.errors(exact))


@pytest.mark.slow
def test_a_sweep_tells_a_trend_and_can_be_drawn_against_any_column():
    swept = csnet.sweep(scenario(NOISY, target_db=-25), {"sensors.snr_db": [10, 20, 40]}, backend="local")
    assert answer(swept).startswith("Of 8 trials, at least 95% are on target from sensors.snr_db = 40 up")
    table = swept.table
    assert table[["budget", "target_db"]].to_numpy() == pytest.approx(np.array([[0.7, -25]] * 3))
    assert table["difference_db"].tolist() == pytest.approx(
        [own.mean() - swept.errors[0].mean() for own in swept.errors]
    )
    assert table["median_low"].tolist() == [
        own.min() for own in swept.errors
    ]  # the interval, for eight trials
    same = run(NOISY, target_db=-25, sensors__snr_db=40)
    assert table["joules"][2] == pytest.approx(same.joules.sum())
    assert table["lifetime_days"][2] == pytest.approx(same.lifetime_days, rel=0.05)
    assert csnet.plots.errors(swept, x="joules").lines[0].get_xdata().tolist() == sorted(table["joules"])
    with pytest.raises(csnet.InputError, match="no numbers called 'watts'"):
        csnet.plots.errors(swept, x="watts")


@pytest.mark.slow
def test_the_heat_maps_threshold_is_theorys(tmp_path):
    keys = {"signal.sparsity": [0.05, 0.2], "allocation.mean_rate": [0.15, 0.4]}
    grid = csnet.sweep(
        scenario(trials=2, signal__n=200, allocation__rates="equal"), keys, backend="local", out=tmp_path
    )
    expected = [rate / csnet.theory.threshold(s, 2)[0] for s in (0.05, 0.2) for rate in (0.15, 0.4)]
    assert grid.table["threshold_ratio"].tolist() == pytest.approx(expected, rel=0.01)
    axes = csnet.plots.heat_map(grid)
    assert axes.images[0].get_array().T.ravel().tolist() == grid.table["success_rate"].tolist()
    assert labels(axes) == ["threshold of long signals"]
    assert (tmp_path / "heat_map.pdf").read_bytes().startswith(b"%PDF")


def test_one_decoders_option_is_swept_beside_another_decoder():
    keys = {"fusion.decoder": ["joint", "lasso"], "fusion.options.penalty": [0.01, 0.3]}
    errors = csnet.sweep(scenario(NOISY, trials=2), keys, backend="local").table["mse"]
    assert errors[0] == errors[1] < errors[2] < errors[3]
    with pytest.raises(csnet.InputError, match="none of the decoders"):
        csnet.sweep(NOISY, {"fusion.options.penalty": [0.01]}, backend="local")


def test_plots_of_a_run():
    result, other = run(signal__n=300), run(signal__n=300, fusion__decoder="individual")
    assert 10 * np.log10(result.history[result.finished]) < 10 * np.log10(result.history[result.finished - 1])
    assert {"first direct solve", "-100 dB or less"} < set(labels(csnet.plots.convergence(result)))
    assert not any(
        "predicted" in label or "evolution" in label
        for plot in (csnet.plots.allocation, csnet.plots.convergence)
        for label in labels(plot(other))
    )
    assert [bar.get_height() for bar in csnet.plots.network(result).patches] == result.joules.tolist()
    values = waves()
    values[2] += np.random.default_rng(0).normal(0, 1, 1024)
    axes = csnet.plots.signals(run(signal__file=values, signal__sample_seconds=600))
    assert axes.get_ylabel() == "Sensor 3\n(the worst)"
    assert axes.figure.axes[1].get_xlabel().startswith("Hours")


@pytest.mark.parametrize("keys", [{}, {"link__mode": "upload"}])
def test_traces_of_every_trial_window_and_sensor(keys):
    network = scenario(NOISY, trials=2, signal__windows=2, **keys)
    result = csnet.run(network, backend="local", workers=2, keep_traces=True)
    last = result.traces.groupby(["trial", "window", "sensor"])["mse"].last()
    assert 300 * last.groupby(["trial", "sensor"]).sum().to_numpy() == pytest.approx(
        result.totals.error.ravel()
    )
    assert run(network).traces is None


def test_traces_of_reconstruct():
    matrices, measurements, signals = problem()
    found = csnet.reconstruct(matrices, measurements, keep_traces=True)
    errors = np.square(found.traces - signals).mean(axis=(1, 2))
    assert len(errors) == found.rounds + 1
    assert errors[0] == np.square(signals).mean() > errors[2] > errors[-1]
    assert np.array_equal(found.traces[-1], found.signals)


def test_a_saved_scenario_has_what_was_chosen_and_nothing_idle():
    result = run(signal__file=waves(), fusion__decoder="omp")
    saved = tomllib.loads(scenario(result.scenario, signal__file="log.csv").to_toml())
    assert (saved["sensors"]["matrix"], saved["signal"]["window"], saved["link"]["mode"]) == (
        "gaussian",
        256,
        "upload",
    )
    assert saved["fusion"] == {"decoder": "omp"}
    assert not {"n", "sparsity", "drift"} & saved["signal"].keys()


def test_a_policy_that_needs_a_budget_is_told_so():
    with pytest.raises(csnet.InputError, match=r"allocation\.budget: is not set"):
        plan(allocation__rates=lambda problem: csnet.Allocation([problem.budget / 2] * 2))


def test_the_version(csnet_command):  # noqa: F811
    assert csnet_command("--version")[:2] == (0, "csnet 0.2.0\n")
