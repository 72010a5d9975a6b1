import pytest

from gdaserve.errors import ColumnsError, InputError, MalformedError
from tests.tables.reading import read, train
from tests.tables.test_formats import parquet, saved, workbook

pytestmark = pytest.mark.usefixtures("tiny_blocks")

WORDS = [
    ("Sì", "cp1252"),
    ("Größe", "cp1252"),
    ("Łódź", "cp1250"),
    ("опухоль", "cp1251"),
    ("良性", "shift_jis"),
]


@pytest.mark.parametrize(("word", "encoding"), [*WORDS, ("é", "utf-8"), ("é", "utf-16-be")])
@pytest.mark.parametrize("rows", [0, 200])
def test_text_is_decoded_as_the_caller_says(word, encoding, rows):
    data = ("id;a;y\n" + "p;1;B\n" * rows + f"{word};2;{word}\n").encode(encoding)
    table = read(data, ["a"], ["y"], encoding=encoding)
    assert (table.ids[-1], table.texts["y"][-1], table.notes) == (word, word, [])
    assert word in train(data, features=["a"], encoding=encoding).classes


@pytest.mark.parametrize("row", ["bénin,1,B", "p,bénin,B", "p,1,bénin"])
@pytest.mark.parametrize("rows", [0, 200])
def test_other_bytes_are_refused_where_they_are_needed(row, rows):
    data = ("id,a,y\n" + "p,1,B\n" * rows + row).encode("cp1252")
    with pytest.raises(InputError, match=rf"'b\\xe9nin' on line {rows + 2} .*encoding=cp1252") as refusal:
        read(data, ["a"], ["y"])
    assert "nin" not in refusal.value.without_data()


@pytest.mark.parametrize(("word", "encoding"), WORDS)
def test_other_bytes_do_no_harm_elsewhere(word, encoding):
    data = f'{word}\n{word},a,y\n{word},1.5,B\n"{word}",2.5,M\n'.encode(encoding)
    assert read(data, ["a"], ["y"]).rows == [[1.5], [2.5]]
    table = train(data)
    assert (table.features, list(table.left_out.values())) == (["a"], ["constant"])
    for text in [*table.notes, *table.left_out, *table.layout]:
        assert text.isprintable()
        assert "udc" not in text


def test_other_bytes_in_a_needed_name():
    data = "Größe,a,y\n1.5,2,B\n2.5,3,M\n".encode("cp1252")
    for attempt in (
        lambda: read(data, ["Größe"]),
        lambda: read(data, ["b"], renames={"Größe": "b"}),
        lambda: train(data),
        lambda: train(data, "Größe"),
        lambda: train(data, exclude=["Größe"]),
    ):
        with pytest.raises(InputError, match=r"'Gr\\xf6\\xdfe'.*encoding=cp1252"):
            attempt()
    with pytest.raises(ColumnsError) as refusal:
        read(data, ["Größe"])
    assert refusal.value.facts["columns"] == [r"Gr\xf6\xdfe", "a", "y"]


@pytest.mark.parametrize("cell", ["{}.5 µm", "1\u00a023{}", "€{}"])
def test_a_sign_in_a_code_page_does_not_make_a_text_column(cell):
    data = f"a,b,y\n1.5,{cell.format(1)},B\n2.5,{cell.format(2)},M\n".encode("cp1252")
    with pytest.raises(InputError, match="encoding=cp1252"):
        train(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("named", [None, "cp1251"])
def test_a_byte_order_mark_wins(encoding, named):
    assert read("\ufeffid,a\né,1\n".encode(encoding), ["a"], encoding=named).ids == ["é"]


def test_the_callers_word_is_not_checked():
    assert read("id,a\né,1\n", ["a"], encoding="cp1252").ids == ["Ã©"]


def test_utf_16_with_no_mark_is_not_guessed():
    with pytest.raises(MalformedError, match="encoding=utf-16-le"):
        read("a,b\n1,2\n".encode("utf-16-le"))


def test_workbooks_and_parquet_have_no_encoding():
    for data in (parquet(id=["é"], a=[1]), saved(workbook(data=[["id", "a"], ["é", 1]]))):
        assert read(data, ["a"], encoding="cp1251").ids == ["é"]


def test_a_stray_zero_byte_does_not_make_a_file_binary():
    assert read("a,b,note\n1,2,x\0y\n").rows == [[1, 2]]
