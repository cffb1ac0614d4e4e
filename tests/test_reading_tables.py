"""Text tables as people save them, and DataFrames."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from csnet.reading.inputs import read_recording
from sensors.errors import InputError

CLEAN = "time_s,a,b\n0,1.5,-4\n2,0.5,7\n4,3.5,\n6,2.5,5\n"
LONG = "time_s,sensor,value\n0,a,1.5\n0,b,-4\n2,a,0.5\n2,b,7\n4,a,3.5\n6,a,2.5\n6,b,5\n"
VALUES = np.array([[1.5, 0.5, 3.5, 2.5], [-4, 7, np.nan, 5]])


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "in.CSV").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_recording(tmp_path / "in.CSV", **options)

    return read


def timed(title, times):
    rows = [line.split(",", 1)[1] for line in CLEAN.splitlines()]
    return "".join(f"{time},{row}\n" for time, row in zip([title, *times], rows, strict=True))


def newest_first(text):
    header, *rows = text.splitlines(keepends=True)
    return header + "".join(rows[::-1])


@pytest.mark.parametrize("clean", [CLEAN, LONG], ids=["wide", "long"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: "# " + text.replace(",\n", ",NA\n").replace(",", "  "),
        lambda text: text.replace("\n", ",\n"),
        lambda text: text.replace("\n", "\n\n,,\n"),
        lambda text: "Lab 3\nExported,2024-01-31\n\n" + text,
        lambda text: text.replace("\n", "\ns,mV,mV\n", 1),
        lambda text: text.replace("time_s", "Time (S)").replace("-", "\u2212"),
        newest_first,
        lambda text: text.encode("utf-16"),
        lambda text: ("°C, Zürich\n" + text).encode("cp1252"),
        lambda text: gzip.compress(text.encode()),
        lambda text: "# made by a logger, version 2\n" + text.replace("\n4,", "\n# restart, 3 s\n4,"),
        lambda text: text.replace("\n4,", "\n3,Battery low\n" + text.splitlines()[0] + "\n4,"),
        lambda text: text + text.splitlines()[-1],
    ],
)
def test_spellings_give_the_same_recording(read, clean, change):
    recording = read(change(clean))
    np.testing.assert_array_equal(recording.values, VALUES)
    assert (recording.names, recording.sample_seconds) == (["a", "b"], 2)


@pytest.mark.parametrize(
    ("title", "times", "seconds"),
    [
        ("when", [f"{day}/01/2024" for day in (11, 12, 13, 14)], 86400),
        ("when", [f"1/{day}/24 1:00 PM" for day in (11, 12, 13, 14)], 86400),
        ("when", [f"0{day}.02.2024" for day in range(1, 5)], 86400),
        ("when", [f"{day} Feb 2024" for day in range(1, 5)], 86400),
        ("when", [f"2024-0{month}-01" for month in range(1, 5)], None),
        ("when", [f"2024-03-31T0{hour}:00+0{zone}:00" for hour, zone in ("01", "11", "32", "42")], 3600),
        ("Date,Time", ["2024-01-01,23:00", "2024-01-02,0:00", "2024-01-02,1:00", "2024-01-02,2:00"], 3600),
        ("year,month,day", ["2023,12,30", "2023,12,31", "2024,1,1", "2024,1,2"], 86400),
        ("clock", ["23:59:58", "23:59:59", "00:00:00", "00:00:01"], 1),
        (",t_ms", ["0,10", "1,20", "2,30", "3,40"], 0.01),
        ("", range(4), None),
        ("Nr", [10, 20, 30, 40], None),
        ("timestamp", [1, 2, 2.1, 3.6], None),
        ("timestamp", range(1721433600, 1721433840, 60), 60),
        ("time", [round(45493 + row / 48, 8) for row in range(4)], 1800),
        ("time", [45493 + row / 50 for row in range(4)], None),
        ("time", range(1721433600000, 1721433600400, 100), 0.1),
        ("when", ["24/07/30 12:00", "24/07/31 12:00", "24/08/01 12:00", "24/08/02 12:00"], 86400),
        ("when", [f"Sat Jul 20 0{hour}:00:00 UTC 2024" for hour in range(4)], 3600),
        ("when", [f"2024-10-27 0{at}" for at in ("1:00 CEST", "2:00 CEST", "2:00 CET", "3:00 CET")], 3600),
        ("when", [f"2024-03-10 0{at}" for at in ("0:00 EST", "1:00 EST", "3:00 EDT", "4:00 EDT")], 3600),
    ],
)
def test_time_is_never_a_sensor(read, title, times, seconds):
    recording = read(timed(title, times))
    np.testing.assert_array_equal(recording.values, VALUES)
    assert recording.sample_seconds == seconds


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.split("\n", 1)[1],
        LONG.split("\n", 1)[1],
        LONG.split("\n", 1)[1].replace("a", "1").replace("b", "2"),
        CLEAN.replace("a,b", "1,2"),
        "0,1\n1.5,-4.0\n0.5,7.0\n3.5,\n2.5,5.0\n",
    ],
)
def test_no_header_or_a_header_of_numbers(read, text):
    np.testing.assert_array_equal(read(text).values, VALUES)


def test_sensors_that_look_like_time(read):
    rising = read(timed("energy", [1, 2, 5, 5.5]))
    assert rising.names == ["energy", "a", "b"] and "only rises" in rising.notes[0]
    assert read(timed("T", [20.1, 20.4, 20.2, 21])).names == ["T", "a", "b"]
    assert "ramp" in read(timed("ramp", range(4))).notes[0]
    assert read(timed("ramp", range(4)), columns=["B ", "Ramp"]).names == ["b", "ramp"]


def test_missing_rows_become_gaps(read):
    recording = read(timed("time_s", [0, 1, 3, 4]))
    np.testing.assert_array_equal(recording.values, np.insert(VALUES, 2, np.nan, axis=1))
    assert recording.sample_seconds == 1 and "missing" in recording.notes[0]
    np.testing.assert_array_equal(read("a\n5\n\n3\n4\n").values, [[5, np.nan, 3, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("\n2,0.5", "\n\n2,about 0.5"), "line 4, column a: 'about 0.5'"),
        (CLEAN.replace("1.5", "#DIV/0!"), "line 2, column a: '#DIV/0!'"),
        (CLEAN.replace(".5", ".5 mV"), "line 2, column a: '1.5 mV'"),
        (CLEAN.replace("7", "inf"), "line 3, column b: 'inf' is not a plain, finite"),
        (CLEAN.replace("0.5", "0,5"), "line 3 has 4 fields"),
        (CLEAN.replace(",", " "), "line 4 has 2 fields"),
        (CLEAN.replace("a,b", "a,a"), "two columns are called 'a'"),
        (CLEAN + "Total,8,8\n", "line 6, column time_s: 'Total'"),
        (b"\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08\0\xff\xff\x81", "unknown format"),
        (CLEAN.replace("0.5", "x").replace("7", "7 V"), "column a: 'x'; line 3, column b: '7 V'"),
        ("a\n1,5\n2,5\n", "decimal comma"),
        ("a\tb\n1,234\t1\n2,345\t7\n", "line 2, column a: '1,234'"),
        ("time,a,b\n", "no rows"),
        (timed("time", [0, 1, 1, 2]), "line 4.*repeats the time of line 3"),
        (timed("time", [0, 1, 2, 10**9]), "line 5.*gap far longer"),
        (timed("date", [f"0{day}/02/2024" for day in range(1, 5)]), "day or the month first"),
        (LONG + "6,b,1\n", "line 9.*repeats the time of line 8"),
        (LONG.replace("2,a", "2,A"), "line 4: 'A' occurs only once"),
    ],
)
def test_refusals_name_the_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("text", [CLEAN, LONG, newest_first(CLEAN).replace(",", ";").replace(".", ",")])
def test_saving_keeps_the_layout(read, tmp_path, text):
    recording = read(text)
    form = {"sep": ";", "decimal": ","} if ";" in text else {}
    (path,) = recording.save(recording.values, tmp_path / "out")
    pd.testing.assert_frame_equal(
        *(pd.read_csv(p, **form) for p in (path, tmp_path / "in.CSV")), check_dtype=False
    )
    sources = read_recording(recording.save(VALUES[:1], tmp_path / "sources")[0])
    assert (sources.names, sources.sample_seconds) == (["source_1"], 2)
    np.testing.assert_array_equal(sources.values, VALUES[:1])


@pytest.mark.parametrize("text", [CLEAN, LONG])
def test_saved_names_are_no_formulas(read, tmp_path, text):
    recording = read(text.replace("b", "=B1"), columns=["=b1"])
    saved = recording.save(recording.values, tmp_path / "out")[0].read_text()
    assert ",'=B1" in saved and ",=" not in saved


@pytest.mark.parametrize(
    ("index", "seconds"),
    [
        (pd.date_range("2024", periods=4, freq="min", tz="UTC"), 60),
        (pd.timedelta_range(0, periods=4, freq="2s"), 2),
        (pd.Index([0, 0.5, 1, 1.5], name="time_s"), 0.5),
        (pd.RangeIndex(4), None),
        (pd.Index(list("wxyz")), None),
    ],
)
def test_frames_come_back_as_they_were(tmp_path, index, seconds):
    frame = pd.DataFrame(VALUES.T, index, [7, "b"])
    recording = read_recording(frame)
    np.testing.assert_array_equal(recording.values, VALUES)
    assert recording.sample_seconds == seconds
    pd.testing.assert_frame_equal(recording.like(2 * recording.values), 2 * frame)
    saved = pd.read_csv(recording.save(VALUES, tmp_path / "out")[0])
    np.testing.assert_array_equal(saved[["7", "b"]].T, VALUES)


def test_complex_frames_are_refused():
    with pytest.raises(InputError, match="sensor b: complex"):
        read_recording(pd.DataFrame({"a": [1, 2], "b": [1, 2j]}))


@given(st.permutations(range(12)), st.integers(1, 4), st.sampled_from(",;\t|"), st.booleans())
def test_any_row_order_and_layout(tmp_path_factory, order, count, separator, long):
    values = np.random.default_rng(order).normal(size=(count, 12))
    frame = pd.DataFrame(values.T, pd.date_range("2024", periods=12, freq="s", name="at")).iloc[order]
    path = tmp_path_factory.mktemp("table") / "in.txt"
    frame = frame.melt(var_name="mote", ignore_index=False) if long else frame
    frame.to_csv(path, sep=separator, decimal="," if separator == ";" else ".")
    recording = read_recording(path)
    np.testing.assert_allclose(recording.values, values, atol=1e-14)
    assert recording.sample_seconds == 1
