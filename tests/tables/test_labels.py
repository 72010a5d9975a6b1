import pytest

from gdaserve.errors import InputError
from gdaserve.tables.labels import LabelMatcher, class_name, class_order, label_key
from tests.tables.reading import ALIASES, train


@pytest.mark.parametrize(
    ("a", "b"), [("M", " m "), ("1", "1.0"), ("0", "-0.0"), ("100", "1e2"), ("é", "e\u0301"), ("1", "1,0")]
)
def test_spellings_share_a_key(a, b):
    assert label_key(a) == label_key(b)


@pytest.mark.parametrize(
    ("a", "b"), [("1", "-1"), ("A+", "A-"), ("1", "1,000"), ("9007199254740993", "9007199254740992")]
)
def test_different_labels_do_not(a, b):
    assert label_key(a) != label_key(b)


def test_codes_are_never_guessed():
    matcher = LabelMatcher(["B", "M"], ALIASES["labels"], {})
    assert [matcher.find(label) for label in ("Malignant", "b", "NA", "0", "")] == [1, 0, None, None, None]


def test_the_mapping_wins():
    matcher = LabelMatcher(["B", "M"], {}, {"B": "M", "M": "b", "0": "M", "NA": "B"})
    assert [matcher.find(label) for label in ("B", "m", "0.0", "na")] == [1, 0, 1, 0]


def test_a_class_may_look_like_a_missing_value():
    matcher = LabelMatcher(["EU", "NA"], {}, {})
    assert (matcher.find("NA"), matcher.find("?")) == (1, None)
    table = train("a,y\n1.5,EU\n2.5,NA\n3.5,?\n", aliases={"EU": [], "NA": []})
    assert (table.classes, table.skipped) == (["EU", "NA"], 1)


@pytest.mark.parametrize("mapping", [{"0": "X"}, {"1": "B", "1.0": "M"}])
def test_bad_mappings(mapping):
    with pytest.raises(InputError, match="option 'labels'"):
        LabelMatcher(["B", "M"], {}, mapping)


def test_order_and_names():
    assert class_order(["10", "2", "-1.5"]) == ["-1.5", "2", "10"]
    assert class_order(["b", "C", "10", "A", "2"]) == ["10", "2", "A", "b", "C"]
    assert class_name(["1.0"]) == "1"
    assert class_name(["yes", "Yes"]) == class_name(["Yes", "yes"]) == "Yes"
