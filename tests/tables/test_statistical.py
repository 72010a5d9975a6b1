"""SPSS, Stata and SAS files."""

import gzip
import struct
import sys
from datetime import date, datetime
from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import gdaserve
from gdaserve.errors import InputError, MalformedError, TooLargeError
from gdaserve.limits import Limits
from tests.tables.reading import read
from tests.tables.test_formats import converters
from tests.tables.test_process import assert_stops, stop  # noqa: F401

WRITERS = {
    "sav": pyreadstat.write_sav,
    "packed sav": partial(pyreadstat.write_sav, row_compress=True),
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "dta": pyreadstat.write_dta,
    "dta 13": partial(pyreadstat.write_dta, version=13),
    "dta 8": partial(pyreadstat.write_dta, version=8),
    "sas7bdat": pyreadstat.write_sas7bdat,
    "xpt": pyreadstat.write_xport,
    "xpt 5": partial(pyreadstat.write_xport, file_format_version=5),
}
LONG = {"a": np.arange(3000) / 7, "b": np.arange(3000.0)}
every_kind = pytest.mark.parametrize("kind", WRITERS)


@pytest.fixture
def saved(tmp_path):
    def save(kind, columns, **options):
        WRITERS[kind](pd.DataFrame(columns), tmp_path / "file", **options)
        return (tmp_path / "file").read_bytes()

    return save


@every_kind
def test_numbers_text_and_dates(saved, kind):
    days = [date(2024, 2, 1), None]
    times = [datetime(2024, 2, 1, 9, 30), None]
    table = {"id": [7.0, 8.0], "a": [1.234, None], "b": [0, -2], "y": ['é, "x"', ""], "d": days, "t": times}
    result = read(saved(kind, table), texts=["y", "d", "t"])
    assert (result.ids, result.rows) == (["7", "8"], [[1.234, 0], [None, -2]])
    assert result.texts == {
        "y": ['é, "x"', None],
        "d": ["2024-02-01", None],
        "t": ["2024-02-01T09:30:00", None],
    }


def test_gzip(saved):
    assert read(gzip.compress(saved("dta", LONG))).numbers[:, 0].tolist() == LONG["a"].tolist()


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_labels_stand_for_a_whole_column_or_for_none_of_it(saved, kind):
    table = {"a": [31, 999, 45], "b": [1, 2, 3], "y": [0, None, 1]}
    labels = {"a": {999: "refused"}, "b": {1: "never", 2: "2", 3: "always"}, "y": {0: "well", 1: "ill"}}
    result = read(saved(kind, table, variable_value_labels=labels), texts=["y"])
    assert (result.rows, result.texts) == ([[31, 1], [999, 2], [45, 3]], {"y": ["well", None, "ill"]})


def test_declared_missing_values(saved):
    table = {"a": [1, 999, -5], "y": [1, 9, 2], "s": ["x", "z", "x"]}
    missing = {"a": [999, {"lo": -9, "hi": -1}], "y": [9], "s": ["z"]}
    data = saved("sav", table, missing_ranges=missing, variable_value_labels={"y": {1: "well", 2: "ill"}})
    result = read(data, ["a"], ["y", "s"])
    assert result.rows == [[1], [None], [None]]
    assert result.texts == {"y": ["well", None, "ill"], "s": ["x", None, "x"]}


def test_special_missing_values(saved):
    stata = saved("dta", {"a": ["a", 1.5], "b": [1, 2]}, missing_user_values={"a": ["a"]})
    sas = saved("xpt", {"a": [None, 1.5], "b": [1, 2]})
    assert sas.count(b"." + bytes(7)) == 1
    for data in (stata, sas.replace(b"." + bytes(7), b"A" + bytes(7))):
        assert read(data).rows == [[None, 1], [1.5, 2]]


@pytest.mark.parametrize(
    ("kind", "shown", "value", "expected"),
    [
        ("dta", "%tdDD/NN/CCYY", 31, "1960-02-01"),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 60_000, "1960-01-01T00:01:00"),
        ("dta", "%tw", 53, "1961-01-08"),
        ("dta", "%tm", 0, "1960-01-01"),
        ("dta", "%tq", -1, "1959-10-01"),
        ("sav", "MOYR8", 18 * 86400, "1582-11-01"),
        ("xpt", "MONYY7.", 31, "1960-02-01"),
    ],
)
def test_less_common_date_formats(saved, kind, shown, value, expected):
    data = saved(kind, {"a": [1], "d": [float(value)]}, variable_format={"d": shown})
    assert read(data, ["a"], ["d"]).texts == {"d": [expected]}


@pytest.mark.parametrize("kind", ["sav", "dta 13", "dta 8", "xpt"])
def test_encoding_applies_where_none_is_declared(saved, kind):
    data = saved(kind, {"a": [1], "y": ["bQnin"]}).replace(b"bQnin", b"b\xe9nin")
    data = data.replace(struct.pack("<i", 65001), struct.pack("<i", 2))  # as old versions of SPSS write
    assert read(data, ["a"], ["y"], encoding="cp1252").texts == {"y": ["bénin"]}
    assert read(data, ["a"]).rows == [[1]]
    with pytest.raises(InputError, match="not UTF-8"):
        read(data, ["a"], ["y"])


@pytest.mark.parametrize("kind", ["sav", "dta", "sas7bdat"])
def test_a_declared_encoding_wins(saved, kind):
    assert read(saved(kind, {"a": [1], "y": ["é"]}), ["a"], ["y"], encoding="cp1251").texts == {"y": ["é"]}


def test_an_infinity_is_not_missing(saved):
    data = saved("sav", {"a": [1.5], "b": [2]}).replace(struct.pack("<d", 1.5), struct.pack("<d", np.inf))
    with pytest.raises(InputError, match="inf"):
        read(data)


@every_kind
def test_a_file_that_is_cut_short(saved, kind):
    data = saved(kind, LONG)
    for end in (50, len(data) // 2 + 1):
        with pytest.raises(MalformedError, match="cut short or damaged"):
            read(data[:end])


def test_a_stata_file_that_is_cut_within_its_labels(saved):
    with pytest.raises(MalformedError, match="cut short or damaged"):
        read(saved("dta", {"a": [1], "b": [1]}, variable_value_labels={"b": {1: "ill"}})[:-45])


@pytest.mark.parametrize(
    ("kind", "limit", "message"),
    [
        ("sav", {"max_workbook_bytes": 10_000}, "SPSS file is larger"),
        ("zsav", {"max_workbook_bytes": 10_000}, "once unpacked"),
        ("dta", {"max_rows": 100}, "100 rows"),
        ("xpt", {"max_rows": 100}, "100 rows"),
        ("sas7bdat", {"max_columns": 1}, "2 columns"),
    ],
)
def test_limits(saved, kind, limit, message):
    with pytest.raises(TooLargeError, match=message):
        read(saved(kind, {"a": np.ones(3000), "b": np.ones(3000)}), limits=Limits(**limit))
    assert not converters()


def test_waiting_stops_and_ends_the_process(saved, stop, monkeypatch, tmp_path):  # noqa: F811
    program = tmp_path / "to_csv.py"
    program.write_text("import time; time.sleep(30)")
    monkeypatch.setattr("gdaserve.tables.statistical.table._PROGRAM", program)
    data = saved("sav", LONG)
    assert_stops(stop, lambda: read(data))
    assert not converters()


def test_without_the_extra(saved, monkeypatch):
    data = saved("dta", LONG)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(MalformedError, match=r"Stata files needs pyreadstat.*pip install"):
        read(data)


def test_later_files_follow_the_models_types(saved, tmp_path):
    labels = {"sex": {1: "Female", 2: "Male"}, "pain": {1: "none", 5: "worst"}}

    def file(**columns):
        saved("sav", columns, variable_value_labels=labels)
        return tmp_path / "file"

    random = np.random.default_rng(0)
    drawn = {name: random.integers(1, most, 80) * 1.0 for name, most in (("sex", 3), ("pain", 6), ("y", 3))}
    model = gdaserve.fit(file(**drawn), target="y", kind="lda")
    assert model.predict(file(sex=[2.0], pain=[5.0])).equals(model.predict({"sex": "Male", "pain": 5}))
    with pytest.raises(InputError, match="Line 4: 'sex' is '3'"):
        model.predict(file(sex=[1.0, 2.0, 3.0], pain=[1.0, 2.0, 3.0]))
