from functools import partial

import numpy as np
import pandas as pd
import pytest
from cases import run, scenario
from scipy import stats

import csnet

BASE = scenario(trials=8, signal__n=400, sensors__noise_variance=1e-3, allocation__budget=0.6)
GRID = {"allocation.budget": [0.5, 0.6, 0.7], "signal.correlation": [0, 0.9]}


def lopsided(problem):
    return csnet.Allocation([0.7 * problem.budget, 0.3 * problem.budget])


def test_a_comparison_is_paired_and_its_intervals_are_scipys():
    comparison = csnet.compare(BASE, ["equal", lopsided], backend="local")
    row = comparison.table.iloc[1]
    first, second = (trials["nmse_db"].to_numpy() for _, trials in comparison.trials.groupby("policy"))
    assert second == pytest.approx(10 * np.log10(run(BASE, allocation__rates=lopsided).trial_nmse))
    assert [row["difference_low"], row["difference_high"]] == pytest.approx(
        stats.ttest_rel(second, first).confidence_interval()
    )
    wilson = stats.binomtest(round(8 * row["success_rate"]), 8).proportion_ci(method="wilson")
    assert [row["success_low"], row["success_high"]] == pytest.approx(wilson, abs=1e-6)


@pytest.mark.slow
def test_without_a_budget_all_get_that_of_the_scenarios_plan():
    table = csnet.compare(scenario(trials=1), backend="local").table
    assert table["policy"].tolist() == ["optimal", "equal", "corner"]
    assert table["measurements"].tolist() == pytest.approx([csnet.plan({}).measurements.sum()] * 3, abs=1)


@pytest.mark.slow
def test_decoders_rank_as_theory_says():
    decoders = ["oracle", "joint", "individual", "lasso"]
    errors = csnet.compare(
        scenario(BASE, fusion__schedule="type2"), decoders=decoders, backend="local"
    ).table["mean_nmse_db"]
    assert errors.tolist() == sorted(errors)


class Killed(Exception):
    pass


@pytest.mark.slow
def test_a_killed_sweep_resumes_and_loses_no_trial(tmp_path):
    def kill(done, total):
        if done >= 10:
            raise Killed

    with pytest.raises(Killed):
        csnet.sweep(BASE, GRID, backend="local", out=tmp_path, progress=kill)
    journal = tmp_path / "trials.jsonl"
    finished = journal.read_text()
    journal.write_text(finished + '{"cell": "half a li')
    resumed = csnet.sweep(BASE, GRID, backend="local", out=tmp_path)
    assert journal.read_text().startswith(finished)
    assert len(journal.read_text().splitlines()) == 1 + 6 * 8
    whole = csnet.sweep(BASE, GRID, backend="local")
    pd.testing.assert_frame_equal(resumed.table.drop(columns="seconds"), whole.table.drop(columns="seconds"))
    pd.testing.assert_frame_equal(csnet.load(tmp_path).table, resumed.table)
    assert pd.read_csv(tmp_path / "table.csv")["mse"].tolist() == pytest.approx(whole.table["mse"].tolist())


def test_another_experiment_never_takes_these_trials_for_its_own(tmp_path):
    def share(first):
        return lambda problem: csnet.Allocation([first, 0.6 - first])

    def compare(base, policy, **options):
        return csnet.compare(
            scenario(base, trials=2), {"mine": policy}, backend="local", out=tmp_path, **options
        )

    compare(BASE, share(0.3))
    before = (tmp_path / "trials.jsonl").read_text()
    for base, policy in ((scenario(BASE, seed=1), share(0.3)), (BASE, share(0.4))):
        with pytest.raises(csnet.InputError, match="another experiment"):
            compare(base, policy)
    assert (tmp_path / "trials.jsonl").read_text() == before
    assert len(compare(BASE, share(0.4), overwrite=True).trials) == 2


def spikes(random, count, n, share):
    return random.standard_normal((count, n)) * (random.random(n) < share)


def test_partial_sources_are_not_taken_for_each_other():
    sources, base = [partial(spikes, share=share) for share in (0.05, 0.3)], scenario(BASE, trials=2)
    together = csnet.sweep(base, {"signal.source": sources}, backend="local").table["mse"].tolist()
    apart = [run(base, signal__source=source).mse.mean() for source in sources]
    assert together == pytest.approx(apart)
    assert apart[1] > 2 * apart[0]


def test_a_bad_cell_is_refused_before_any_work(tmp_path):
    with pytest.raises(csnet.InputError, match=r"signal\.sparsity"):
        csnet.sweep(BASE, {"signal.sparsity": [0.1, 2]}, out=tmp_path)
    assert not list(tmp_path.iterdir())
