import numpy as np
import pytest

from gdaserve.metrics import bootstrap
from gdaserve.metrics.ranking import rank
from tests.metrics.cases import curve_of
from tests.operations.test_cancellation import assert_stops


def rows(count, share=0.3):
    random = np.random.default_rng(0)
    positive = random.random(count) < share
    return random.normal(size=count) + positive, positive


def widths(curve):
    band = curve["band"]
    middle = np.subtract(band["upper"], band["lower"])[5:60].mean()
    return [middle, *(each["upper"] - each["lower"] for each in curve["intervals"].values())]


def test_it_is_seeded_and_adds_only_its_own_keys():
    ranking = rank(*rows(200))
    curve = curve_of(ranking, bands=True)
    assert curve == curve_of(ranking, bands=True)
    assert all(each["lower"] < each["value"] < each["upper"] for each in curve.pop("intervals").values())
    assert curve.pop("band")["fpr"][::50] == [0, 0.5, 1]
    assert curve == curve_of(ranking)


@pytest.mark.parametrize("share", [0.3, 0.02])
def test_merging_scores_into_cells_keeps_the_widths(monkeypatch, share):
    ranking = rank(*rows(5000, share))
    merged = curve_of(ranking, bands=True)
    monkeypatch.setattr(bootstrap, "EVEN_CELLS", 5000)
    assert widths(merged) == pytest.approx(widths(curve_of(ranking, bands=True)), rel=0.1)


@pytest.mark.parametrize("people", [300, 4000])
def test_copies_of_a_subjects_row_add_nothing(people):
    scores, positive = rows(people)
    subjects = np.repeat(np.arange(people), 4)
    copied = curve_of(rank(scores[subjects], positive[subjects], subjects), bands=True)
    assert widths(copied) == pytest.approx(widths(curve_of(rank(scores, positive), bands=True)), rel=0.12)


def test_what_the_bootstrap_cannot_tell_has_a_reason():
    perfect = curve_of(rank(np.arange(6.0), np.arange(6) > 2), bands=True)["intervals"]
    assert "same value" in perfect["average_precision"]["reason"]
    assert perfect["sensitivity"]["lower"] < 0.3
    single = curve_of(rank(np.arange(6.0), np.arange(6) > 4), bands=True)
    assert "band" not in single
    assert "two positive" in single["intervals"]["partial_auc"]["reason"]


def test_it_stops():
    ranking = rank(*rows(100_000))
    assert_stops(lambda: curve_of(ranking, bands=True), 0.05)
