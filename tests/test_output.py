import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from cases import plan, run, scenario, waves
from matplotlib.figure import Figure

import csnet

HOSTILE = '=<script>alert("$x^$")</script>[/bold]'
NETWORK = scenario(
    signal__n=300,
    sensors__classes=[{"name": HOSTILE, "count": 2}, {"name": "b", "count": 1, "snr_db": 30}],
    sensors__noise_variance=1e-4,
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return csnet.run(NETWORK, backend="local", out=folder), folder


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_a_result_loads_back_whole(saved):
    result, folder = saved
    loaded = csnet.load(folder)
    assert repr(loaded).replace(loaded.scenario.name, "") == repr(result).replace(result.scenario.name, "")
    assert np.array_equal(loaded.estimates, result.estimates)
    assert loaded.scenario.to_dict() == result.scenario.to_dict()
    record = json.loads((folder / "results.json").read_text())
    assert (record["format"], record["seed"], list(record["classes"])) == (5, 0, [HOSTILE, "b"])


def test_the_saved_scenario_repeats_the_run(saved):
    result, folder = saved
    assert run(folder / "scenario.toml").mse.tolist() == result.mse.tolist()


def test_nothing_is_overwritten_unasked(tmp_path):
    made = plan()
    made.save(tmp_path)
    (tmp_path / "mine.txt").write_text("kept")
    with pytest.raises(csnet.InputError, match="already holds"):
        csnet.run(NETWORK, out=tmp_path)
    assert csnet.load(tmp_path).measurements.tolist() == made.measurements.tolist()
    plan(sensors__count=3).save(tmp_path, overwrite=True)
    assert len(csnet.load(tmp_path).rates) == 3
    assert (tmp_path / "mine.txt").read_text() == "kept"


def test_a_newer_or_damaged_result_is_refused(tmp_path):
    for text, cause in (('{"format": 6}', "its format is 6"), ("{", "cannot be loaded")):
        (tmp_path / "results.json").write_text(text)
        with pytest.raises(csnet.InputError, match=cause):
            csnet.load(tmp_path)


def test_the_report_stands_alone_and_escapes_users_text(saved):
    result, folder = saved
    page = (folder / "report.html").read_text()
    for html in (page, result._repr_html_(), result.plan._repr_html_()):
        assert "&lt;script&gt;" in html
        assert not {"script", "link", "iframe"} & {tag for tag, _ in tags(html)}
    pictures = [attributes["src"] for tag, attributes in tags(page) if tag == "img"]
    assert len(pictures) == 4
    assert all(source.startswith("data:image/png") for source in pictures)
    assert not re.search("https?://", page)
    assert page.index("Measured NMSE") < page.index("<table") < page.index("To repeat it")
    assert HOSTILE in repr(result)


def test_users_text_stays_text_in_spreadsheets_and_plots(tmp_path):
    csnet.compare(scenario(trials=1), {HOSTILE: "equal"}, backend="local", out=tmp_path)
    assert (tmp_path / "table.csv").read_text().splitlines()[1].startswith("\"'=<script>")
    assert "<script>" not in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_plots_draw_on_the_axes_given(saved):
    plots = csnet.plots
    draws = [
        lambda axes, plot=plot: plot(saved[0], axes)
        for plot in (plots.allocation, plots.convergence, plots.signals, plots.network)
    ]
    draws += [
        lambda axes: plots.thresholds(sparsities=[0.1, 0.3], axes=axes),
        lambda axes: plots.rate_region(axes=axes),
        lambda axes: plots.noise_sensitivity([[0.3, 0.2], [0.4, 0.2]], 1e-3, axes=axes),
        lambda axes: plots.minimax_transitions([1], axes=axes),
    ]
    for draw in draws:
        axes = Figure().subplots()
        assert draw(axes) is axes
        assert axes.has_data()


def test_overwriting_spares_what_csnet_did_not_write_and_its_own_input(tmp_path):
    recording = scenario(signal__file=waves(), allocation__mean_rate=0.2)
    csnet.run(recording, backend="local", out=tmp_path)
    with pytest.raises(csnet.InputError, match="replace this input"):
        csnet.run(scenario(recording, signal__prior=tmp_path / "prior.npz"), out=tmp_path, overwrite=True)
    (tmp_path / "reconstruction.py").write_text("mine")
    with pytest.raises(csnet.InputError, match="not csnet's"):
        csnet.run(recording, out=tmp_path, overwrite=True)
    assert (tmp_path / "reconstruction.py").read_text() == "mine"
