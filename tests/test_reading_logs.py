"""Files as loggers write them, and what the user says of them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import waves
from PIL import Image
from scipy.io import savemat
from test_commands import csnet_command  # noqa: F401

import csnet
from csnet.reading.inputs import read_recording

VALUES = waves(3, 256).round(2)
FRAME = pd.DataFrame(
    VALUES.T, pd.date_range("2024-10-25", periods=256, freq="30min", name="time"), list("abc")
)


def same(recording, names="abc", values=VALUES):
    np.testing.assert_allclose(recording.values, values)
    assert (recording.names, recording.sample_seconds) == (list(names), 1800)


def late(frame, seed=0):
    return frame.set_axis(
        frame.index + pd.to_timedelta(np.random.default_rng(seed).integers(0, 120, len(frame)), "s")
    )


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_shared_files_give_the_clean_ones_values(data):
    clean = read_recording(data.parent / "files" / "clean.csv").values
    for path in sorted((data.parent / "files").iterdir()):
        recording = read_recording(path, quantity="temperature" if "unaligned" in path.name else None)
        values = np.roll(recording.values[-3:], "ids" in path.name, axis=0)  # in the order of their numbers
        assert len(recording.names) == 3 + ("rising" in path.name), path.name
        assert recording.sample_seconds == (None if "rising" in path.name else 1800), path.name
        assert np.isnan(values).any() == ("missing" in path.name), path.name
        assert np.array_equal(values[~np.isnan(values)], clean[~np.isnan(values)]), path.name


def test_workbooks_parquet_and_matlab():
    with pd.ExcelWriter("a.xlsx") as book:
        pd.DataFrame({"about": ["roof"]}).to_excel(book, sheet_name="notes")
        FRAME.to_excel(book, sheet_name="log", startrow=2, startcol=1)
    FRAME.to_parquet("a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        same(recording := read_recording(name))
        same(read_recording(recording.save(VALUES, Path("out"))[0]))
    savemat("a.mat", {"x": VALUES.T, "fs": 2.0, "t": np.arange(256), "site": "roof"})
    assert np.array_equal(read_recording("a.mat").values, VALUES)


def test_header_rows_a_counter_a_flag_empty_columns_and_row_names():
    rows = FRAME.assign(spare=np.nan, status="ok").reset_index()
    rows.insert(1, "RECORD", range(9000, 9256))
    lines = rows.to_csv(index=False).splitlines()
    Path("a.dat").write_text(
        "\n".join(['"TOA5","roof"', lines[0], "TS,RN,C,C,C,C,", ",,Avg,Avg,Avg,,", *lines[1:]])
    )
    same(recording := read_recording("a.dat"))
    assert [
        word for word in ("RECORD", "spare", "status", "1, 3, 4") if word not in str(recording.notes)
    ] == []
    FRAME.reset_index().rename(lambda row: row + 1).to_csv("r.txt", index_label=False)
    same(read_recording("r.txt"))


def test_the_autumn_clock_change_in_local_time():
    local = FRAME.tz_localize("UTC").tz_convert("Europe/Paris").tz_localize(None)
    for frame in (
        local,
        local[::-1],
        local.melt(var_name="node", ignore_index=False).iloc[np.arange(768).reshape(3, -1).T.ravel()],
    ):
        frame.to_csv("a.csv")
        same(read_recording("a.csv"))


def test_an_unaligned_log_of_two_quantities():
    log = late(FRAME.melt(var_name="node", value_name="heat", ignore_index=False)).sort_index()
    log.assign(damp=log["heat"] + 9).to_csv("a.csv")
    both = read_recording("a.csv")
    same(
        both,
        [f"{node} {what}" for node in "abc" for what in ("heat", "damp")],
        (VALUES[:, None] + [[0], [9]]).reshape(6, -1),
    )
    assert "onto one grid, of 1800 s" in both.notes[-1]
    same(read_recording(both.save(both.values, Path("out"))[0], quantity="Heat"))
    assert read_recording("a.csv", ["b", "c heat"], exclude=["damp"]).names == ["b heat", "c heat"]
    hourly = read_recording("a.csv", quantity="heat", resample_seconds=3600)
    np.testing.assert_allclose(hourly.values, VALUES.reshape(3, -1, 2).mean(axis=2))
    pd.read_csv("a.csv", names=["time", "node", "heat", "damp"], header=0).melt(["time", "node"]).to_csv(
        "b.csv", index=False
    )
    same(read_recording("b.csv", quantity="heat"))
    with pytest.raises(csnet.InputError, match="no 'wind', only heat, damp"):
        read_recording("a.csv", quantity="wind")


@pytest.mark.slow
def test_one_log_for_each_sensor_from_the_command_line(csnet_command):  # noqa: F811
    for seed, name in enumerate("abc"):
        late(FRAME[[name]].rename(columns={name: "heat"}), seed).assign(volts=3.1).to_csv(f"{name}.log")
    files, keys = ["a.log", "b.log", "c.log"], ["--set", "signal.exclude=volts"]
    same(read_recording(files, exclude=["volts"]))
    code, out, error = csnet_command(
        "run", *files, "--set", "signal.quantity=heat", "--backend", "local", "--json"
    )
    assert (code, error) == (0, "")
    assert json.loads(out)["nmse_db"] < -5
    assert "Read 3 sensors (a, b, c) of 256 samples, one every 1800 s." in json.loads(out)["notes"]
    assert csnet_command("fit", *files, *keys)[0] == 0
    code, out, _ = csnet_command("encode", "model.npz", *files)
    assert (code, "onto one grid" in out) == (0, True)


def test_codes_for_missing_values_and_columns_that_are_beyond_help():
    frame, expected = FRAME.astype(object).assign(junk="3 V"), VALUES.copy()
    frame.iloc[5, 0], frame.iloc[9, 1], expected[0, 5], expected[1, 9] = -999, "ERR", np.nan, np.nan
    frame.to_csv("a.csv")
    same(read_recording("a.csv", list("abc"), missing=[-999, "err"]), values=expected)
    same(recording := read_recording("a.csv", exclude=["b", "junk"]), "ac", expected[::2])
    assert "-999 was taken as missing in a (1)" in recording.notes[-1]
    assert read_recording("a.csv", ["a"], missing=[]).values.min() == -999
    assert not np.isnan(read_recording(np.array([985, 990, 999.0, 993])).values).any()


def test_time_by_name_and_an_assumed_interval_is_said_to_be():
    FRAME.assign(
        y=FRAME.index.year, m=FRAME.index.month, d=FRAME.index.day, h=FRAME.index.hour, mi=FRAME.index.minute
    ).to_csv("a.csv", index=False)
    same(read_recording("a.csv", time=["y", "m", "d", "h", "mi"]))
    for scenario in (VALUES, {"signal": {"n": 200}}):
        assert "assume one sample a second" in repr(csnet.run(scenario, backend="local"))


def test_pictures_are_read_whole_or_refused():
    ramp = np.arange(48, dtype=np.uint8).reshape(6, 8)
    Image.fromarray(np.dstack([0 * ramp] * 3 + [ramp])).save("alpha.png")
    Image.fromarray(ramp).convert("P").save("palette.png")
    assert np.array_equal(read_recording("alpha.png", ["alpha"]).values, [ramp])
    assert np.array_equal(read_recording("palette.png").values, [ramp])
    Image.fromarray(ramp).save("pages.tif", save_all=True, append_images=[Image.fromarray(ramp)])
    Path("deep.ppm").write_bytes(b"P6 2 2 65535\n" + bytes(range(24)))
    for name, cause in (("pages.tif", "2 pages"), ("deep.ppm", "too deep")):
        with pytest.raises(csnet.InputError, match=cause):
            read_recording(name)


@pytest.mark.slow
def test_names_beyond_the_terminal_the_font_and_the_spreadsheet():
    FRAME.set_axis(["温度", "+5V", "c"], axis=1).to_csv("a.csv")
    code = "import sys; sys.stdout.reconfigure(encoding='ascii'); from csnet.commands import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, *["run", "a.csv", "--backend", "local", "--out", "o"]],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr, "after an apostrophe: +5V" in done.stdout) == (0, "", True)
    assert read_recording("o/reconstruction.csv").names == ["温度", "+5V", "c"]
