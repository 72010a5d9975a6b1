import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gdaserve.errors import ColumnsError, GdaserveError, InputError, TooLargeError
from gdaserve.limits import Limits
from gdaserve.tables.frames import Frame
from gdaserve.tables.reader import open_table
from gdaserve.tables.wanted import Column, Wanted
from tests.tables.reading import columns, read, train

NUMBER_TYPES = ["float64", "float32", "Float64", "Int64", "UInt8", "double[pyarrow]", "int32[pyarrow]"]
TEXT_TYPES = ["str", "string[python]", "string[pyarrow]", pd.ArrowDtype(pa.string()), "category", object]


def frame(**values):
    return Frame(pd.DataFrame(values))


@pytest.mark.parametrize("kind", [*NUMBER_TYPES, "float16", "Sparse[float]", "category", object])
def test_numbers_of_any_type_and_a_row_for_each_row(kind):
    cells = pd.Series([None, 1, 200, None], dtype=object).astype(kind)
    table = read(frame(a=cells, b=[np.nan, 0.5, 1.5, np.nan], y=cells), texts=["y"])
    assert table.rows == [[None, None], [1, 0.5], [200, 1.5], [None, None]]
    assert [label and float(label) for label in table.texts["y"]] == [None, 1, 200, None]
    assert table.lines == [1, 2, 3, 4]


@pytest.mark.parametrize("kind", TEXT_TYPES, ids=str)
def test_text_of_any_type(kind):
    cells, gaps = pd.Series([" 007", None, "1,5", "NA"], dtype=kind), pd.Series([None] * 4, dtype=kind)
    table = read(frame(id=cells, a=cells, b=gaps, y=gaps), texts=["y"])
    assert table.rows == [[7, None], [None, None], [1.5, None], [None, None]]
    assert (table.ids, table.texts) == (["007", None, "1,5", "NA"], {"y": [None] * 4})


@pytest.mark.parametrize("kind", [None, "category", object])
def test_floats_keep_every_bit(kind):
    random = np.random.default_rng(0)
    wide = random.normal(size=500) * 10.0 ** random.integers(-300, 300, 500)
    narrow = random.normal(size=500).astype(np.float32)
    table = read(frame(a=pd.Series(list(wide), dtype=kind), b=pd.Series(list(narrow), dtype=kind)))
    assert np.array_equal(table.numbers, np.column_stack([wide, narrow]))


@pytest.mark.parametrize(
    "cells",
    [
        np.array([np.nan, 0.1], ">f8"),
        np.array([np.nan, 0.1], np.longdouble),
        pd.arrays.ArrowExtensionArray(pa.array([np.nan, 0.1])),
    ],
    ids=["big-endian", "long", "Arrow's NaN"],
)
def test_unusual_floats(cells):
    table = read(frame(a=cells, b=[1, 2], y=cells), texts=["y"])
    assert (table.rows, table.texts) == ([[None, 1], [0.1, 2]], {"y": [None, "0.1"]})


def test_a_column_of_mixed_objects():
    cells = [1, 2.5, "3.5", Decimal("4.5"), None, np.nan, pd.NA, pd.NaT]
    assert read(frame(a=cells), ["a"]).rows == [[1], [2.5], [3.5], [4.5], *[[None]] * 4]


@pytest.mark.parametrize(
    "cells",
    [
        [1.5, np.inf],
        pd.array([1.5, -np.inf], "Float64"),
        [1.5, "high"],
        [1.5, True],
        [1.5, [2]],
        [1.5, "\udce9"],
        pd.Categorical([None, True]),
        pd.to_datetime([None, "2024-02-01"]),
        pd.to_timedelta([None, 5]),
        pd.array([None, 5], "duration[s][pyarrow]"),
    ],
    ids=range(10),
)
def test_what_is_no_number_is_refused_with_its_row(cells):
    data = frame(a=[1, 2], b=cells)
    assert read(data, ["a"]).rows == [[1], [2]]
    with pytest.raises(InputError, match="on row 2 in column 'b'"):
        read(data)


@pytest.mark.parametrize("dtype", [bool, "boolean", "bool[pyarrow]"])
def test_a_column_of_booleans_is_0_and_1_where_a_number_is_needed(dtype):
    assert read(frame(a=[1, 2], b=pd.array([False, True], dtype))).rows == [[1, 0], [2, 1]]


def test_names_match_as_in_files():
    data = Frame(pd.DataFrame([[1, 2, 3, 4, 5]], columns=["Mean Radius", 0, "tex", "x", "x"]))
    wanted = ["radius_mean", "0", Column("texture", ("tex",))]
    assert read(data, wanted).rows == [[1, 2, 3]]
    assert read(data, ["a"], renames={"0": "a"}).rows == [[2]]
    with pytest.raises(ColumnsError, match="could each be 'x'"):
        read(data, ["x"])
    summed = pd.DataFrame({("radius", "mean"): [1]}, index=pd.Index([50], name="age"))
    assert read(Frame(summed), ["radius_mean", "age"]).rows == [[1, 50]]


def test_columns_numbered_from_0_are_not_taken_for_those_numbered_from_1():
    with pytest.raises(ColumnsError, match="numbered from 0"):
        read(Frame(pd.DataFrame(np.eye(3))), ["1", "2"], layout=("1", "2", "3"))


def test_the_index_is_read_only_for_a_needed_name():
    data = pd.DataFrame({"id": [7, 7], "age": [1.5, 2.5], "Y": ["B", "M"], "a": [0.5, 0.25]})
    indexed = data.set_index(["id", "age", "Y"])
    before = indexed.copy()
    table = read(Frame(indexed), ["a", "age"], ["y"])
    assert (table.rows, table.texts, table.ids) == ([[0.5, 1.5], [0.25, 2.5]], {"y": ["B", "M"]}, None)
    fitted = train(Frame(indexed))
    assert (fitted.features, fitted.left_out) == (["a"], {"id": "id"})
    assert read(Frame(data.set_index("age", drop=False)), ["age"]).rows == [[1.5], [2.5]]
    pd.testing.assert_frame_equal(indexed, before)


def test_ids():
    assert read(frame(patient_id=[12345678900, None], a=[1, 2]), ["a"]).ids == ["12345678900", None]
    assert read(frame(id=[2**63 - 1], a=[1]), ["a"]).ids == [str(2**63 - 1)]
    assert read(frame(sample_no=[0.5], a=[1]), ["a"]).ids is None


def test_an_empty_frame_and_the_limits():
    with pytest.raises(InputError, match="is empty"):
        read(frame())
    with pytest.raises(InputError, match="no rows"):
        read(frame(a=[], b=[]))
    for limits in (Limits(max_rows=1), Limits(max_columns=1)):
        with pytest.raises(TooLargeError):
            read(frame(a=[1, 2], b=[3, 4]), limits=limits)


@pytest.mark.parametrize("rows", [1, 70_000])
def test_blocks_do_not_share_the_callers_memory(rows):
    data = pd.DataFrame(np.ones((rows, 2)), columns=["a", "b"])
    with open_table(Frame(data), Wanted(columns("ab")), Limits(), 2) as table:
        list(table.map(lambda block: block.numbers.fill(0)))
    assert data.eq(1).all(axis=None)


def test_a_long_frame():
    rows = np.arange(70_000)
    data = pd.DataFrame({"id": [f"P{n}" for n in rows], "a": rows, "b": rows.astype(str)})
    table = read(Frame(pd.concat([data[:10], data[10:]])))
    assert np.array_equal(table.numbers.T, [rows, rows])
    assert (table.ids, table.lines) == (data["id"].tolist(), (rows + 1).tolist())


def random_frame(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([6, 25, 60]))

    def one_of(*choices):
        return choices[random.integers(len(choices))]

    def drawn(*values):
        return pd.Series([one_of(*values) for _ in range(rows)])

    def gappy(cells):
        return cells.mask(random.random(rows) < one_of(0, 0, 0, 0.1, 0.1, 0.7))

    whole = pd.Series(random.integers(0, 200, rows))
    others = {
        "typed": whole.astype(one_of(*NUMBER_TYPES, object)),
        "Spelled": (whole / 8).astype(str).astype(one_of(str, object)),
        one_of("id", "patient_id", "Unnamed: 0", "X", 7): pd.Series(np.arange(rows) + one_of(0, 1, 5000)),
        "sample_no": "S" + whole.astype(str),
        "site": drawn("north", "south, east").astype(one_of(*TEXT_TYPES)),
        "flag": drawn(True, False).astype(one_of(bool, "boolean", "category")),
        "day": pd.Timestamp("2024-02-01") + pd.to_timedelta(whole, "D"),
        "wait": pd.to_timedelta(whole, one_of("ns", "D")),
        "same": drawn(2.5),
        "nothing": drawn(one_of(None, np.nan)),
        "typo": drawn(*[1.5, 2.5] * 30, one_of("n.d.", np.inf, "NA")),
    }
    labels = one_of(
        drawn(0, 1).astype(one_of(*NUMBER_TYPES, int, "category")),
        drawn(0.5, 1.0, 2.0),
        drawn(True, False).astype(one_of(bool, "boolean", "bool[pyarrow]", "category")),
        drawn("ill", " Ill", "well", "NA").astype(one_of(*TEXT_TYPES)),
        pd.to_datetime(drawn(datetime.date(2024, 2, 1), datetime.date(2024, 3, 1))),
    )
    chosen = {name: gappy(cells) for name, cells in others.items() if random.random() < 0.5}
    data = pd.DataFrame({"a": random.normal(size=rows), "y": gappy(labels), **chosen})
    return data.iloc[:, random.permutation(data.shape[1])].set_axis(random.permutation(rows))


@pytest.mark.parametrize("seed", range(150))
def test_a_frame_is_fitted_as_its_csv_is(seed):
    def outcome(source):
        try:
            table = train(source)
        except GdaserveError as error:
            return type(error), error.place.column
        return (
            table.features,
            table.left_out,
            table.classes,
            table.layout,
            repr(table.x.tolist()),
            table.y.tolist(),
        )

    data = random_frame(seed)
    before = data.copy()
    assert outcome(Frame(data)) == outcome(data.to_csv(index=False))
    pd.testing.assert_frame_equal(data, before)


def test_the_digest_follows_names_and_values_only():
    data = pd.DataFrame({"a": [0.5, np.nan], "n": [1, 2], "y": ["ab", "c"]})
    digest = Frame(data).digest()
    assert digest == "18cb50da3f3d3c0178a2bcf57a6e598baa1e0acaf8b3fabc37598f81547c7025"
    same = [
        data.astype({"a": "Float64", "n": "Int8", "y": "category"}),
        data.astype({"y": object}).set_axis([5, 6]),
        data.assign(a=[0.5, -np.nan]),
        pd.concat([data, data])[2:],
    ]
    assert {Frame(each).digest() for each in same} == {digest}
    others = [
        data.rename(columns={"a": "b"}),
        data.assign(y=["a", "bc"]),
        data.assign(a=[np.nextafter(0.5, 1), np.nan]),
        data.rename_axis("visit"),
        data[::-1],
        data[:0],
    ]
    assert len({digest, *(Frame(each).digest() for each in others)}) == len(others) + 1
