import subprocess
import sys
from itertools import product

import pytest

from gdaserve.errors import InputError, TooLargeError
from gdaserve.limits import Limits
from gdaserve.tables.wanted import Column
from tests.tables.reading import DATA, read, text_of, train

pytestmark = pytest.mark.usefixtures("tiny_blocks")

WHOLE = "1;2\n" * 200


def test_missing_values_and_blank_rows():
    table = read("a,b,c\n1,NA,x\n,,\n\n NaN ,2,x\nn/a,?,x\n,,x\n")
    assert table.rows == [[1, None], [None, None], [None, 2], [None, None], [None, None]]
    assert table.lines == [2, 3, 5, 6, 7]


def test_optional_columns():
    table = read("a,c\n1,2\n", ["a", Column("b", required=False)], [Column("y", required=False)])
    assert (table.rows, table.texts) == ([[1, None]], {})


@pytest.mark.parametrize(
    "cell", ["abc", "inf", "-Infinity", "1e999", "nil", "#DIV/0!", "TRUE", "0x10", "1_0", "1 2"]
)
def test_a_bad_cell_is_named_with_its_place(cell):
    with pytest.raises(InputError, match=f"'{cell}' on line 104 in column 'b'"):
        read('a,b,c\n1.5,2,"x\ny"\n' + "1,2,x\n" * 100 + f"1,{cell},x\n")


def test_the_first_of_many_faults_is_named_briefly():
    with pytest.raises(InputError, match="line 2 in column 'b'") as refusal:
        read("a,b\n" + f"1,{'x' * 300}\n" * 10_000 + '"')
    assert len(str(refusal.value)) < 500


@pytest.mark.parametrize("row", ["1", "1;2;3", "1;2;;3"])
def test_a_row_of_the_wrong_length(row):
    with pytest.raises(InputError, match="Line 202 has"):
        read(f"a;b\n{WHOLE}{row}\n{WHOLE}")


def test_trailing_separators_on_some_rows():
    assert read("a,b\n1,2\n3,4,\n5,6,,\n7,8\n").rows == [[1, 2], [3, 4], [5, 6], [7, 8]]


@pytest.mark.parametrize(
    "text", ["a,b,note\n1,2,\n1,5,2,\n3,4,\n", "a,b,\n1,2,\n3,\n4,5,\n", "a,b\n1,2,\n1,5,2\n3,4,\n"]
)
def test_a_shifted_row_does_not_pass_for_a_trailing_separator(text):
    with pytest.raises(InputError, match="Line 3 has"):
        read(text)


@pytest.mark.parametrize("later", ["x", 'x"', '"', '"x"'])
@pytest.mark.parametrize("gap", [0, 50])
def test_a_stray_quote_swallows_no_rows(later, gap):
    with pytest.raises(InputError, match="quote on line 3"):
        read('a,b,c\n1,2,x\n3,4,"x\n' + "5,6,x\n" * gap + f"7,8,{later}\n9,10,x\n")


def test_a_quote_inside_a_cell_is_a_character():
    table = read('a,b,c\n1,2,5" disk\n3,4,"x,\ny"\n5,6,3" disk\n', texts=["c"])
    assert table.texts["c"] == ['5" disk', "x,\ny", '3" disk']


@pytest.mark.parametrize(("early", "late"), [("1,234", "0,5"), ("0,5", "1,234"), ("1.234", "0.5")])
def test_the_decimal_mark_may_be_settled_anywhere(early, late):
    table = read(f"a;b\n{early};1\n{WHOLE}1;{late}\n")
    assert [table.rows[0][0], table.rows[-1][1]] == [float(cell.replace(",", ".")) for cell in (early, late)]


@pytest.mark.parametrize(
    "cells",
    [("1,234", "7"), ("1.234", "7"), ("1,234", "0.5"), ("1.000", "0,5"), ("1.234,5", "0,5"), ("1 234", "7")],
)
@pytest.mark.parametrize("step", [1, -1])
def test_thousands_are_never_guessed(cells, step):
    early, late = cells[::step]
    with pytest.raises(InputError, match="thousands"):
        read(f"a;b\n{early};1\n{WHOLE}1;{late}\n")


@pytest.mark.parametrize(
    "text",
    [
        "s;y;ICD\n850;n;174.9\n900;n;250\n1.250;p;401\n2.100;p;401\n",
        's,y,ICD\n850,n,"1,4"\n900,n,2\n"1,250",p,3\n"2,100",p,1\n',
        "s\ty\tICD\n850\tn\t3.1\n1.250\tp\t4.1\n",
    ],
)
@pytest.mark.parametrize("needed", [["s"], ["s", "ICD"]])
def test_no_other_column_settles_what_looks_like_thousands(text, needed):
    with pytest.raises(InputError, match="thousands"):
        read(text, needed)
    with pytest.raises(InputError, match="thousands"):
        train(text)


def test_a_point_between_commas_is_decimal_whatever_stands_beside_it():
    assert read('s,codes\n850,"1,4"\n1.250,2\n', ["s"]).rows == [[850], [1.25]]
    assert read("s;t\n850;1\n1,250;1\n2,5;1\n", ["s"]).rows == [[850], [1.25], [2.5]]


@pytest.mark.parametrize("run", [1, 100])
def test_rows_of_empty_cells_keep_their_place_unless_they_are_last(run):
    table = read("id,a,b\n,,\nx,1,2\n\n" + ",\n" * run + 'y,3,4\n"","",""\nz,5,6\n' + ",,\n" * 100 + "\n")
    gap = [None, None]
    assert table.rows == [gap, [1, 2], *[gap] * run, [3, 4], gap, [5, 6]]
    assert table.ids == [None, "x", *[None] * run, "y", None, "z"]
    assert table.lines == [2, 3, *range(5, run + 8)]
    assert table.notes == [f"Ignored 100 empty rows at the end, from line {run + 8}."]


def test_empty_rows_without_a_header():
    rows = read(",\n1.5,2\n,\n3.5,4\n", layout=("a", "b")).rows
    assert rows == [[None, None], [1.5, 2], [None, None], [3.5, 4]]
    assert read("Lab export\n,\n1.5,2\n3.5,4\n", layout=("a", "b")).rows == [[1.5, 2], [3.5, 4]]


def test_a_blank_line_in_a_single_column_is_a_missing_value():
    assert read("a\n\n1.5\n\n2.5\n\n", ["a"]).rows == [[None], [1.5], [None], [2.5]]
    assert read("a\r\r\n1.5\r\r\n2.5\r\r\n", ["a"]).rows == [[1.5], [2.5]]


def test_short_empty_rows_count_at_the_tables_width():
    wide = "a,b" + ",c" * 98 + "\n" + ("1," * 99 + "1\n") * 20
    with pytest.raises(TooLargeError, match="blank rows"):
        read(wide + ",\n" * 2000 + "1," * 99 + "1\n", limits=Limits(max_file_bytes=100_000))


@pytest.mark.parametrize("gap", ["", "NA"])
@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("ids", [[], ["7"]])
def test_one_row_with_gaps_anywhere(gap, separator, ids):
    for row in list(product([1.5, None], repeat=3))[: 8 if gap or ids else 7]:
        text = text_of([["id"] * len(ids) + list("abc"), ids + [cell or gap for cell in row]], separator)
        assert read(text, "abc").rows == [list(row)]


@pytest.mark.parametrize("rows", [0, 1, 3, 300])
@pytest.mark.parametrize("spelled", ["{}", '"{}"'])
@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("header", ["400,410,y", "id,400,410,y", "400,410,420", "y,400,410.5"])
def test_a_repeated_header_of_numbers(header, start, spelled, rows):
    names = header.split(",")
    body = [["BM"[n % 2] if name == "y" else n + 0.5 for name in names] for n in range(300)]
    again = start + ",".join(map(spelled.format, names))
    text = text_of([names, *body[:rows], [again], *body[:5]])
    numbers = [name for name in names if name[0] == "4"]
    with pytest.raises(InputError, match=f"Line {rows + 2} repeats the header"):
        read(text, numbers, layout=(*numbers, "y"), target="y")
    if "y" in names:
        with pytest.raises(InputError, match=f"Line {rows + 2} repeats the header"):
            train(text)


def test_a_row_may_equal_the_names_that_are_numbers():
    assert read("id,5\np,4\nq,5\n", ["5"], layout=("5", "y")).rows == [[4], [5]]
    assert train("1,2,3,y\n1,2,3,M\n3,1,2,B\n").x.tolist() == [[1, 2, 3], [3, 1, 2]]
    assert read("400,410\n1,2\n400,-410\n400.0,410\n", ["400", "410"], layout=("400", "410", "y")).lines == [
        2,
        3,
        4,
    ]


@pytest.mark.parametrize("run", [1, 100])
def test_empty_quotes_in_a_single_column_are_missing_values(run):
    table = read("a\n1.5\n" + '""\n' * run + '2.5\n""\n', ["a"])
    assert table.rows == [[1.5], *[[None]] * run, [2.5]]
    assert table.lines == list(range(2, run + 4))


@pytest.mark.parametrize("name", ["id", "y", "name"])
@pytest.mark.parametrize("word", ["Total", "MEAN", "Sum:"])
def test_a_summary_row_is_no_case(name, word):
    text = f"{name},a,b\np,1,2\nq,3,4\nr,5,6\n{word},9,12\n"
    for options in ({"target": "y"}, {"texts": [name]}):
        with pytest.raises(InputError, match=r"Line 5.*summary"):
            read(text, **options)


@pytest.mark.parametrize("name", ["id", "y", "site"])
@pytest.mark.parametrize(
    ("cells", "line"),
    [
        ("p,q,p,q,Mean,SD", 6),
        ("p,q,p,q,Average,,SD,Min,Max", 6),
        ("Total,p,q,p,q", 2),
        ("p,p,Subtotal,q,q,Subtotal,r,r", 4),
        ("p,p,p,Total,q,q,q,Total,Total", 5),
        ("p,p,Mean,SD,q,q,Mean,SD", 4),
        ("p,p,p Total,q,q,q Total", 4),
        ("p,q," * 100 + "Total (n=200)" + ",p,q" * 100, 202),
    ],
    ids=range(8),
)
def test_a_summary_row_is_refused_on_any_line(name, cells, line):
    text = text_of(
        [[name, "a", "b", "z"], *([cell, n + 0.5, 2, "BM"[n % 2]] for n, cell in enumerate(cells.split(",")))]
    )
    with pytest.raises(InputError, match=f"(?i)line {line} .*summary"):
        read(text, target="y")
    with pytest.raises(InputError, match=f"(?i)line {line} .*summary"):
        train(text, "y" if name == "y" else "z")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("rating", "Good,Average,Poor,Good"),
        ("rating", "Good,Average,Poor,Good,Poor,Good,Below Average,Good,Average"),
        ("surgery", "Partial," * 9 + "Total,Total,Total"),
        ("surgery", "Partial,Total,Partial,Total"),
        ("id", "Rex,Total Recall,SD,Max"),
    ],
)
def test_a_word_of_summaries_may_describe_cases(name, cells):
    cells = cells.split(",")
    assert len(read(text_of([[name, "a", "b"], *([cell, 1, 2] for cell in cells)])).rows) == len(cells)


def test_a_class_is_no_summary():
    assert len(read("y,a,b\nGood,1,2\nAverage,3,4\n", texts=["y"], classes=("Average",)).rows) == 2
    assert len(read("y,a,b\nAverage,1,2\nGood,1,2\nAverage,3,4\n", target="y").rows) == 3


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('"a" "b" "c"\n"1" 1 2 "5\\" disk"\n"2" 3 4 "x"\n', "qmethod"),
        ('"a","b","c"\n1,2,"say \\"hi\\""\n', "qmethod"),
        ('"a" "b" "c"\n"1" 1 2 "a \\"b c\\" d"\n', "qmethod"),
        ('a,b,c\n"1,2,3\n' + "1,2,3\n" * 50_000, "quote on line 2 is never closed"),
        ("a b c\n" + "1 2 x\n" * 50 + '1 2 "5\\" disk"\n', "line 52.*qmethod"),
        ("a,b\n1,2\na,b\n3,4\n", "repeats the header"),
        ("a|b\n1|2\n3|4\n(2 rows)\n", r"'\(2 rows\)'.*remove it"),
        ("a,b\n95.6%,2\n", "Remove the unit or the sign"),
        ("a,b\n$13.98,2\n", "Remove the unit or the sign"),
    ],
    ids=range(9),
)
def test_the_cause_is_named(text, advice):
    with pytest.raises(InputError, match=advice):
        read(text)


def test_a_missing_label_column_points_to_the_option_target():
    with pytest.raises(InputError, match="option 'target'"):
        read("a,b\n1,2\n", texts=["y"])


@pytest.mark.parametrize("end", ["\x1a", "\r\n\x1a"])
def test_a_final_ctrl_z(end):
    assert read("a,b\r\n1,2" + end).rows == [[1, 2]]


def test_other_columns_raise_doubts_but_settle_none():
    with pytest.raises(InputError, match="thousands"):
        read("a;b\n1,234;0,5\n", ["a"])
    with pytest.raises(InputError, match="thousands"):
        read("a\tb\n3.750\t0,5\n", ["a"])


def test_a_point_is_decimal_between_commas_and_said_to_be_between_tabs():
    assert read("a,b\n1.234,2\n").notes == []
    assert "decimal point" in read("a\tb\n1.234\t2\n").notes[0]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "empty"),
        ("\n,\n", "empty|no column"),
        ("a,b\n\n", "no rows"),
    ],
)
def test_nothing_to_read(text, problem):
    with pytest.raises(InputError, match=problem):
        read(text)


def test_heavy_libraries_load_only_when_needed():
    script = """
import sys
import gdaserve.tables.labels, gdaserve.tables.names, gdaserve.tables.wanted
assert "pyarrow" not in sys.modules
import gdaserve.tables.parquet.table, gdaserve.tables.workbook.table
from tests.tables.reading import read, train
read("id;a;b\\n1;0,5; ?\\n2;1;2")
train("a,b,y\\n1.5,x,M\\n2,z,B")
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=DATA.parent, check=True)


@pytest.mark.parametrize("late", ["1,250", "1,000"])
@pytest.mark.parametrize("rows", [2, 400])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(("separator", "mark"), [";,", "\t.", ";."])
def test_what_looks_like_thousands_is_refused_on_any_line(late, rows, step, separator, mark):
    areas = [603, *[7] * rows, late][::step]
    text = text_of(
        [["a", "b", "y"], *(["0,5", area, "BM"[n % 2]] for n, area in enumerate(areas))], separator
    )
    for reader in (read, lambda text: train(text, features=["a", "b"]), train):
        with pytest.raises(InputError, match=f"line {areas.index(late) + 2} in column 'b'.*thousands"):
            reader(text.replace(",", mark))


def test_whole_numbers_count_though_their_block_has_no_mark():
    with pytest.raises(InputError, match="also has whole numbers"):
        read(f"a;b\n{WHOLE * 4}1;850\n{WHOLE * 4}0,5;1,250\n")


def test_three_decimals_throughout_are_no_whole_numbers():
    assert read("a;b\n" + "0,5;12,000\n0,5;13,250\n" * 200).rows[-1] == [0.5, 13.25]
