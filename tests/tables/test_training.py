import random

import numpy as np
import pytest

from gdaserve.errors import ColumnsError, FitError, InputError
from gdaserve.limits import Limits
from tests.tables.reading import ALIASES, WDBC, read, text_of, train

pytestmark = pytest.mark.usefixtures("tiny_blocks")

N = 60
A = [n + 0.5 for n in range(N)]
Y = ["B", "M"] * (N // 2)
SHUFFLED = random.Random(0).sample(range(1000), N)


def table_of(**columns):
    return text_of([list(columns), *zip(*columns.values(), strict=True)])


def test_the_lab_file():
    table = train(text_of(WDBC), "Diagnosis")
    assert (table.features, table.layout) == (WDBC[0][1:], ("Diagnosis", *WDBC[0][1:]))
    assert table.x.tolist() == [[float(cell) for cell in row[1:]] for row in WDBC[1:]]
    assert [table.classes[code] for code in table.y] == [row[0] for row in WDBC[1:]]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("id", SHUFFLED, "id"),
        ("PatientID", [n // 2 for n in SHUFFLED], "id"),
        ("sample_id", [*SHUFFLED[1:], "x9"], "id"),
        ("", SHUFFLED, "index"),
        ("Unnamed: 0.1", SHUFFLED, "index"),
        ("row.names", SHUFFLED, "index"),
        ("X", SHUFFLED, "index"),
        ("anything", range(1, N + 1), "index"),
        ("site", ["north"] * (N - 2) + [1, 2], "only rare values"),
        ("name", [f"Person {n}" for n in SHUFFLED], "names or free text"),
        ("seen", [f"{n % 28 + 1}/02/2024" for n in range(N)], "dates"),
        ("CLIENTNUM", [700_010_167 + 4001 * n for n in SHUFFLED], "id"),
        ("entered", [20200301 + n % 28 for n in range(N)], "dates"),
        ("month", ["Mar-20", "Apr-20"] * 30, "dates"),
        ("ticket", sorted(SHUFFLED), "id"),
        ("tag", [500 + n for n in random.Random(1).sample(range(70), N)], "id"),
        ("relapse", [1.5, "", 2.5, ""] * (N // 4), "never measured in one class"),
        ("late", [""] * (N - 1) + ["a note"], "constant"),
        ("flat", [3.5] * (N - 1) + [""], "constant"),
        ("none", ["NA"] * N, "empty"),
        ("rare", [1, 2] + [""] * (N - 2), "mostly missing"),
    ],
)
def test_columns_that_are_left_out(name, values, reason):
    table = train(table_of(**{name: values}, a=A, y=Y))
    assert table.left_out == {name or "column 1": reason}
    assert table.x.tolist() == [[value] for value in A]
    assert table.layout == (*([] if reason == "index" else [name]), "a", "y")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("X", A),
        ("pipe_id", A),
        ("lipid", SHUFFLED),
        ("ID3", SHUFFLED),
        ("age", range(20, 20 + N)),
        ("index", [1, 2, 3] * 20),
        ("price", sorted(100_003 + 811 * n for n in SHUFFLED)),
        ("platelets", [150_001 + 307 * n for n in SHUFFLED]),
        ("visitors", sorted(7 + n * n for n in SHUFFLED)),
    ],
)
def test_measurements_are_kept(name, values):
    assert train(table_of(**{name: values}, a=A, y=Y)).features == [name, "a"]


@pytest.mark.parametrize("row", [0, N - 1])
@pytest.mark.parametrize("typo", ["1.2.3", "<0.5", "inf"])
def test_a_typo_does_not_make_a_text_column(row, typo):
    values = [*A[:row], typo, *A[row + 1 :]]
    with pytest.raises(InputError, match=f"line {row + 2} in column 'b'"):
        train(table_of(a=A, b=values, y=Y))


def test_grouped_digits_do_not_make_a_text_column():
    with pytest.raises(InputError, match="thousands"):
        train(table_of(a=A, b=['"1,234.5"'] * N, y=Y))


def test_rows_that_are_not_used():
    table = train("a,b,y\n1.5,2,M\n\n2.5,?,B\n3.5,4,\n4.5,5,B\nNA,6,B\n5,,B\n6,7,NA\n.,NULL,M\n")
    np.testing.assert_array_equal(table.x, [[1.5, 2], [2.5, np.nan], [4.5, 5], [np.nan, 6], [5, np.nan]])
    assert (table.classes, table.y.tolist(), table.skipped) == (["B", "M"], [1, 0, 0, 0, 0], 3)
    assert table.notes == [
        "Left out 2 rows with no label: lines 5 and 9. Taken as no label: 'NA'.",
        "Left out 1 row with nothing measured: line 10.",
        "3 rows with missing values went into the fit. Most gaps are in 'b' and 'a'.",
    ]


def test_asked_features_keep_their_names_and_order():
    table = train("B,id,Mean A,y\n1,7,2,M\n1,8,3,B\n", features=["a_mean", "b"])
    assert (table.features, table.layout) == (["a_mean", "b"], ("b", "id", "a_mean", "y"))
    assert table.x.tolist() == [[2, 1], [3, 1]]


@pytest.mark.parametrize("step", [1, -1])
def test_spellings_are_one_class(step):
    labels = ["yes", " Yes", "1.0", "1", "malignant", "m"][::step]
    table = train(table_of(a=A[:6], y=labels), aliases=ALIASES["labels"])
    assert table.classes == ["1", "M", "Yes"]
    assert table.y.tolist() == [2, 2, 0, 0, 1, 1][::step]


@pytest.mark.parametrize("options", [{}, {"exclude": ["1"]}, {"features": ["2", "3"]}])
def test_a_model_of_a_headerless_file_reads_that_layout(options):
    rows = [[842_301 + 13 * code, n % 3 + 1, n % 5 + 1, 2 + 2 * (n % 2)] for n, code in enumerate(SHUFFLED)]
    table = train(text_of(rows), "4", **options)
    assert (table.features, table.classes, len(table.x)) == (["2", "3"], ["2", "4"], N)
    for kept in (slice(4), slice(1, 4), slice(3), slice(1, 3)):
        again = read(text_of(row[kept] for row in rows), table.features, layout=table.layout, target="4")
        assert np.array_equal(again.numbers, table.x)


def test_a_headerless_files_leading_price_is_a_feature():
    assert train(text_of(zip([200_000 + 500 * n for n in SHUFFLED], A, Y, strict=True)), "3").features == [
        "1",
        "2",
    ]


def test_a_label_is_no_name_for_the_target():
    with pytest.raises(ColumnsError, match="named by position"):
        train(text_of(zip(A, Y, strict=True)), "B")


@pytest.mark.parametrize("options", [{"target": "z"}, {"exclude": ["z"]}, {"features": ["z"]}])
def test_an_unknown_name_lists_the_columns(options):
    with pytest.raises(ColumnsError, match="'a' and 'y'"):
        train(table_of(a=A, y=Y), **options)


@pytest.mark.parametrize(
    ("text", "options", "problem"),
    [
        (table_of(a=A, y=A), {}, "continuous"),
        (table_of(a=A, y=SHUFFLED), {"limits": Limits(max_classes=5)}, "limit of 5 classes"),
        (table_of(a=A, b=A, y=Y), {"limits": Limits(max_features=1)}, "can have 1 features"),
        (table_of(a=["north"] * N, y=Y), {}, "no column of measurements"),
        (table_of(a=A, y=Y), {"features": ["a", "y"]}, "one role"),
        (table_of(a=A, y=Y), {"exclude": ["y"]}, "one role"),
        ("a,a,y\n1,2,M\n3,4,B\n", {}, "more than one column named 'a'"),
        (table_of(a=A, b=["2024-02-01", "2024-03-01"] * 30, y=Y), {"features": ["a", "b"]}, "dates"),
    ],
    ids=range(8),
)
def test_what_cannot_be_fitted(text, options, problem):
    with pytest.raises(FitError, match=problem):
        train(text, **options)


def test_units_in_cells_do_not_make_a_text_column():
    with pytest.raises(InputError, match=r"'0\.5 mm' on line 2"):
        train(table_of(a=A, b=[f"{value} mm" for value in A], y=Y))


def test_a_totals_row_is_not_a_class():
    with pytest.raises(InputError, match="summary"):
        train(table_of(a=[*A, sum(A)], y=[*Y, "Total"]))


def test_no_class_is_lost_to_gaps():
    with pytest.raises(FitError, match="labelled 'X' has anything measured"):
        train("a,b,y\n1.5,2,M\n2.5,3,B\n3.5,4,B\n,,X\n,,X\n")


def test_merged_spellings_are_named():
    [note] = train(table_of(a=A[:6], y=["RR", "Rr", "1.1", "1.10", "2", "2.0"])).notes
    assert "merged: ('RR' and 'Rr') and ('1.1' and '1.10'). To keep them apart" in note
    with pytest.raises(FitError, match=r"only one is left.*'AA', 'Aa' and 'aa'"):
        train(table_of(a=A[:3], y=["AA", "Aa", "aa"]))


@pytest.mark.parametrize("text", ["a,b\n1.5,M\n", "1.5,M\n2.5,B\n", "a,y,y\n1.5,M,M\n"])
def test_a_front_can_drop_the_options_that_it_lacks(text):
    with pytest.raises(ColumnsError) as refusal:
        train(text)
    refusal.value.remedies = [remedy for remedy in refusal.value.remedies if not remedy.option]
    assert refusal.value.remedies
    assert "option" not in str(refusal.value)


def test_features_may_be_named_by_numbers():
    assert train("y,400,402\nM,0.1,0.2\nB,0.3,0.4\n").features == ["400", "402"]


def test_an_empty_row_has_no_label_and_hides_no_counter():
    lines = table_of(n=range(1, N + 1), a=A, y=Y).splitlines(keepends=True)
    table = train("".join([lines[0], ",,\n", *lines[1:9], ",,\n", *lines[9:]]))
    assert (table.left_out, table.skipped, len(table.x)) == ({"n": "index"}, 2, N)


def test_a_named_feature_needs_a_value():
    with pytest.raises(InputError, match="no value at all under 'b'"):
        train("a,b,y\n1,,M\n2,,B\n", features=["a", "b"])


@pytest.mark.parametrize("separator", ",;\t")
def test_a_word_of_a_name_is_no_column(separator):
    rows = [["age in years", "marker level", "final outcome code"], [48, 5.86, 0], [53, 5.49, 1]]
    with pytest.raises(ColumnsError, match=r"no column for 'outcome' \(the nearest is 'final outcome code'"):
        train(text_of(rows, separator), "outcome")


def test_no_note_quotes_a_cell():
    rows = (
        "7.771\t7\tsecret\tM\n7.772\t\tsecret\tm\n\t\t\t\n7.773\t8\tsecret\tB\n7.774\t9\tsecret\tNA\n\t\t\t\n"
    )
    table = train("secret title\na\tb\tnote\tY\n" + rows)
    assert len(table.notes) == 7
    assert not [note for note in table.notes if "secret" in note or "77" in note]
