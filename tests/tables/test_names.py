import pytest

from gdaserve.errors import ColumnsError
from gdaserve.tables.matching.by_name import match_names
from gdaserve.tables.wanted import Column
from tests.tables.reading import ALIASES, WDBC, columns, read

BUILT_IN = [Column(name, tuple(ALIASES["columns"][name])) for name in WDBC[0]]


@pytest.mark.parametrize(
    "name",
    [
        "Mean Radius",
        "radius.mean",
        "meanRadius",
        "RADIUSMEAN",
        " radius-mean ",
        "radius (mean)",
        "\uff52adius_mean",
    ],
)
def test_spellings_of_a_name(name):
    assert match_names(["x", name], columns(["radius_mean"])) == {"radius_mean": 1}


def test_accents_match_however_they_are_composed():
    assert match_names(["Gro\u0308ße"], columns(["größe"])) == {"größe": 0}


@pytest.mark.parametrize(
    ("name", "other"),
    [("x1.2", "x2.1"), ("x1.2", "x12"), ("a+", "a-"), ("a-", "a"), ("a/b", "b/a"), ("a_per_b", "b_per_a"),
     ("fat %", "fat"), ("x1_y2", "y1_x2"), ("1.5", "15"), ("lag_-1", "lag_1"), ("कि", "की")],
)  # fmt: skip
def test_names_that_differ_in_meaning_stay_apart(name, other):
    assert match_names([other, name], columns([name, other])) == {name: 1, other: 0}
    with pytest.raises(ColumnsError):
        match_names([other], columns([name]))


def test_a_name_beats_a_like_name_which_beats_an_alias():
    wanted = [Column("radius_mean", ("radius",))]
    assert match_names(["radius", "Mean Radius", "radius_mean"], wanted) == {"radius_mean": 2}
    assert match_names(["radius", "Mean Radius"], wanted) == {"radius_mean": 1}
    assert match_names(["Radius"], wanted) == {"radius_mean": 0}


@pytest.mark.parametrize("present", [["a_b", "a_b"], ["A b", "b.a"]])
def test_equal_claims_are_refused(present):
    with pytest.raises(ColumnsError, match=r"column 1.*column 2"):
        match_names(present, columns(["a_b"]))


@pytest.mark.parametrize("present", ["a_b", "A B"])
def test_one_column_does_not_serve_two_features(present):
    with pytest.raises(ColumnsError):
        match_names([present], columns(["a_b", "b_a"]))
    with pytest.raises(ColumnsError):
        read(f"{present},c\n1,2\n", ["a_b", "b_a"], layout=("a_b", "b_a"))


def test_another_column_of_the_training_file_is_no_stand_in():
    with pytest.raises(ColumnsError):
        read("b_a,c\n1,2\n", ["a_b"], layout=("a_b", "b_a", "c"))


@pytest.mark.parametrize("layout", [None, ("radius_mean", "y")])
def test_a_score_may_share_a_column_with_a_feature(layout):
    assert read("Mean Radius,y\n1,M\n", ["radius_mean", "Mean Radius"], layout=layout).rows == [[1, 1]]
    renamed = read("V1,y\n1,M\n", ["radius_mean", "V1"], layout=layout, renames={"V1": "radius_mean"})
    assert renamed.rows == [[1, 1]]


def test_renames_win():
    assert match_names(["a", "b"], columns("ab"), {"a": "b", "b": "a"}) == {"a": 1, "b": 0}
    assert match_names(["a", "v1"], columns("a"), {"V1": "a"}) == {"a": 1}


@pytest.mark.parametrize("renames", [{"z": "a"}, {"a": "z"}, {"a": "a", "c": "a"}, {"a": "b"}])
def test_a_rename_is_never_ignored(renames):
    with pytest.raises(ColumnsError):
        match_names(["a", "b", "c"], columns("ab"), renames)


def test_a_missing_column_comes_with_the_nearest_name_and_bounded_facts():
    present = [f"gene {n}" for n in range(19_999)] + ["radus_mean"]
    with pytest.raises(ColumnsError, match="nearest is 'radus_mean'") as refusal:
        match_names(present, columns(["radius_mean", *(f"other_{n}" for n in range(1999))]))
    assert [len(names) for names in refusal.value.facts.values()] == [200, 200]
    assert len(str(refusal.value)) < 1000


@pytest.mark.parametrize(
    "blocks",
    [("{}", "{}.sd", "{}.max"), ("mean {}", "{} error", "worst {}"), ("{}1", "{}2", "{}3"),
     ("{}.m", "{}.se", "{}.w"), ("{}_mean", "{}_sd_error", "{}_largest"), ("{}_mean", "{}_SE", "{}_extreme")],
)  # fmt: skip
def test_public_spellings(blocks):
    measures = [name.removesuffix("_mean") for name in WDBC[0][1:11]]
    present = ["Diagnosis", *(block.format(measure) for block in blocks for measure in measures)]
    assert match_names(present, BUILT_IN) == {name: at for at, name in enumerate(WDBC[0])}


def test_each_alias_belongs_to_one_column():
    for column in BUILT_IN:
        for alias in column.aliases:
            optional = [Column(other.name, other.aliases, required=False) for other in BUILT_IN]
            assert match_names([alias, "Class", "target"], optional) == {column.name: 0}
