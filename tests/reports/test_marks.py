import math

import pytest

from gdaserve.reports import marks
from tests.reports.examples import of_model, of_score


@pytest.mark.parametrize(
    ("basis", "cut"),
    [
        ({}, 0),
        ({"threshold": 0.2}, math.log(1 / 4)),
        ({"threshold": 0.0}, -math.inf),
        ({"threshold": 1.0}, math.inf),
        ({"threshold_log_odds": 700.0}, 700),
        ({"costs": {"B": 1, "M": 5}}, math.log(1 / 5)),
    ],
)
def test_the_cut_of_a_model_is_in_log_odds(basis, cut):
    evaluation, (curve,) = of_model(**basis)
    assert marks.used(evaluation, curve).cut == pytest.approx(cut)


def test_a_score_keeps_its_units_and_the_point_is_the_tables():
    evaluation, (curve,) = of_score([1, 2, 3, 4, 5], [1, 0, 1, 0, 0], 2.5, "lower")
    assert marks.used(evaluation, curve) == marks.Mark(2.5, 1 / 3, 1 / 2, 1 / 2, is_set=True)


@pytest.mark.parametrize("positive", [None, "b"])
def test_no_one_cut_picks_the_most_probable_of_several_classes(positive):
    evaluation, curves = of_model(["a", "b", "c"], positive)
    mark = marks.used(evaluation, curves[1 if positive is None else 0])
    assert mark.cut is None
    assert mark.sensitivity == evaluation["by_class"]["b"]["sensitivity"]["value"]
